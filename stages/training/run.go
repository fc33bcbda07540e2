package training

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
)

// Run trains with the step's checkpoints and progress, and stores the history.
func Run(ctx context.Context, job *pipeline.Job, device *trainer.Device, t *trainer.Training) (*trainer.Result, error) {
	t.Hooks = Hooks(job, t.Images())
	noteSettings(job, t)
	result, err := device.Train(ctx, t)
	if err != nil {
		return nil, err
	}
	return result, artifact.WriteHistory(job, result)
}

func noteSettings(job *pipeline.Job, t *trainer.Training) {
	for name, value := range t.Settings() {
		job.Note(name, value)
	}
}

// Hooks ties a training of so many images to the step's checkpoints and progress.
func Hooks(job *pipeline.Job, total int) trainer.Hooks {
	return trainer.Hooks{Save: job.SaveCheckpoint, Resume: job.Checkpoint(), Progress: Progress(job, total)}
}

// Progress is the [trainer.Hooks.Progress] that shows a training of so many images as the step's progress.
func Progress(job *pipeline.Job, total int) func(images int, loss float64) {
	progress, done := job.Progress(int64(total), "images"), 0
	var speed throughput
	return func(images int, loss float64) {
		if math.IsNaN(loss) {
			progress.Skip(int64(images - done))
			speed.images += images - done
		} else {
			progress.Add(int64(images - done))
			progress.Statusf("loss %.3g", loss)
			speed.note(job, images)
		}
		done = images
	}
}

// A throughput records a training's speed in its provenance, from the first
// report on, which leaves out compilation and the first step.
type throughput struct {
	since  time.Time
	images int
}

func (p *throughput) note(job *pipeline.Job, images int) {
	if p.since.IsZero() {
		p.since, p.images = time.Now(), images
		return
	}
	job.Note("images/s", strconv.FormatFloat(float64(images-p.images)/time.Since(p.since).Seconds(), 'f', 2, 64))
}

// OpenDevice opens the run's backend for one step. Close the result.
func OpenDevice(job *pipeline.Job) (*trainer.Device, error) {
	device, err := trainer.Open(job.Backend(), job.Threads)
	if err != nil {
		return nil, err
	}
	if err := job.CheckMemory(); err != nil && !device.IsGPU() {
		device.Close()
		return nil, fmt.Errorf("%w, or choose a smaller `width`, `batch` or model, or smaller images", err)
	}
	job.Note("backend", device.String())
	return device, nil
}
