package uses

import (
	"context"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/nn"
)

const (
	// mostJudged bounds the images that are edited to score an attribute.
	mostJudged = 2000
	// judgeShare is how many images the judge's training sees for each that the model's does, within its epochs.
	judgeShare = 0.5
)

// A judge is a second network, which learns the attributes from the real images alone. The
// generator never meets it, and so cannot learn to please it as it might its own encoder.
type judge struct {
	*disentangleRun
	weights *nn.Weights
}

func (d *disentangleRun) trainJudge(ctx context.Context, job *pipeline.Job, model *trainer.Training) (judge, error) {
	var rows []int
	for _, a := range d.attributes {
		rows = append(rows, a.labelled...)
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	o := trainer.Options{
		Epochs: int(math.Ceil(judgeShare * float64(model.Images()) / float64(len(rows)))), BF16: model.BF16, Seed: int64(model.Seed),
	}
	if o.Epochs = min(o.Epochs, model.Epochs); d.model.Spec.Start != nil {
		o.Init = &d.model.Spec
	}
	t := o.Training(d.Data, rows, nil)
	t.Loss, t.Progress = d.model.graphs().JudgeLoss, training.Progress(job, t.Images())
	result, err := d.device.Train(ctx, t)
	if err != nil {
		return judge{}, err
	}
	return judge{d, &result.Weights}, nil
}

// choices are the values that an attribute is judged among: its classes, or a few numbers from all along it.
func (a attribute) choices() (values []float64) {
	for class := range a.Classes {
		values = append(values, float64(class))
	}
	if values == nil {
		return a.Examples
	}
	return values
}

// nearest is the position of the choice that is nearest to a value.
func nearest(choices []float64, value float64) (best int) {
	for i, choice := range choices {
		if math.Abs(choice-value) < math.Abs(choices[best]-value) {
			best = i
		}
	}
	return best
}

// score gives each row's image another of an attribute's choices than its own. It returns the share of those edits
// that the judge takes for the choice that was asked for, and the share of the real images that it takes for their own.
func (j judge) score(ctx context.Context, index int, rows []int) (edits, unedited float64, err error) {
	a := j.attributes[index]
	choices := a.choices()
	if rows = seq.Thin(rows, mostJudged); len(rows) == 0 || len(choices) < 2 {
		return math.NaN(), math.NaN(), nil
	}
	own, asked := make([]int, len(rows)), make([]int, len(rows))
	for i, row := range rows {
		own[i] = nearest(choices, a.values[row])
		asked[i] = (own[i] + 1 + i%(len(choices)-1)) % len(choices)
	}
	right, err := j.recognised(ctx, index, images.Take(j.ImageSet, rows), own)
	if err != nil {
		return 0, 0, err
	}
	var working int
	for chunk := range slices.Chunk(seq.UpTo(len(rows)), images.Holdable(j.ImageSet)) {
		var labels []float32
		for _, i := range chunk {
			labels = append(labels, j.model.edit(index, choices[asked[i]]).labels...)
		}
		drawn, err := j.model.redrawEach(ctx, j.device, images.Take(j.ImageSet, seq.Pick(rows, chunk)), labels)
		if err != nil {
			return 0, 0, err
		}
		count, err := j.recognised(ctx, index, drawn, seq.Pick(asked, chunk))
		if err != nil {
			return 0, 0, err
		}
		working += count
	}
	return float64(working) / float64(len(rows)), float64(right) / float64(len(rows)), nil
}

// recognised counts the images in which the judge sees the wanted one of an attribute's choices.
func (j judge) recognised(ctx context.Context, index int, set images.Set, wanted []int) (count int, err error) {
	var outputs []float32
	err = j.device.Apply(ctx, j.weights, trainer.Data{Images: set}, seq.UpTo(set.Len()), j.model.graphs().Judge(index), trainer.Collect(&outputs))
	a := j.attributes[index]
	read, _ := a.Predict(outputs)
	choices := a.choices()
	for i, value := range read {
		if nearest(choices, value) == wanted[i] {
			count++
		}
	}
	return count, err
}
