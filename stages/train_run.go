package stages

import (
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

const (
	historyFile = "history.parquet"
	// curveFile has the training loss within the epochs too, for the report.
	curveFile = "curve.parquet"
)

// runTraining trains with the step's checkpoints and progress, and stores the history.
func runTraining(ctx context.Context, job *pipeline.Job, device *trainer.Device, t *trainer.Training) (*trainer.Result, error) {
	progress, done := job.Progress(int64(t.Epochs*len(t.Rows)), "images"), 0
	var pace steadyPace
	for name, value := range t.Settings() {
		job.Note(name, value)
	}
	t.Save, t.Resume = job.SaveCheckpoint, job.Checkpoint()
	t.Progress = func(images int, loss float64) {
		if math.IsNaN(loss) {
			progress.Skip(int64(images))
		} else {
			progress.Add(int64(images - done))
			progress.Statusf("loss %.3g", loss)
			pace.note(job, images)
		}
		done = images
	}
	result, err := device.Train(ctx, t)
	if err != nil {
		return nil, err
	}
	return result, errors.Join(historyOf(result).WriteParquet(job.Path(historyFile)), curveOf(result).WriteParquet(job.Path(curveFile)))
}

// A steadyPace records a training's speed in its provenance, from the first
// report on, which leaves out compilation and the first step.
type steadyPace struct {
	since  time.Time
	images int
}

func (p *steadyPace) note(job *pipeline.Job, images int) {
	if p.since.IsZero() {
		p.since, p.images = time.Now(), images
		return
	}
	job.Note("images/s", strconv.FormatFloat(float64(images-p.images)/time.Since(p.since).Seconds(), 'f', 2, 64))
}

func curveOf(result *trainer.Result) *table.Table {
	var epochs, loss []float64
	for _, p := range result.Curve {
		epochs, loss = append(epochs, p.Epochs), append(loss, p.Loss)
	}
	return table.New(table.Float64("epoch", epochs), table.Float64("loss", loss))
}

func historyOf(result *trainer.Result) *table.Table {
	n := len(result.History)
	epochs, kept := make([]int, n), make([]bool, n)
	loss, validation, rate := make([]float64, n), make([]float64, n), make([]float64, n)
	for i, e := range result.History {
		epochs[i], kept[i], loss[i], validation[i], rate[i] = i+1, i+1 == result.Kept, e.Loss, e.Validation, e.Rate
	}
	return table.New(table.Int("epoch", epochs), table.Float64("loss", loss), table.Float64("validation_loss", validation),
		table.Float64("rate", rate), table.Bool("kept", kept))
}
