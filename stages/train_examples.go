package stages

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

// examples are images with their targets, by part.
type examples struct {
	*imageSet
	targets []*storedTarget
	// data has a column for each target, standardised on the training rows.
	data trainer.Data
	// own has each target's values by row of the images, in their own units.
	own [][]float64
	// parts lists the rows of the images that have every target.
	parts map[string][]int
}

// A learner is the part of a training kind that needs its examples and its device open.
type learner func(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error

// withExamples runs a learner on the examples that have the targets.
func (o *trainOptions) withExamples(ctx context.Context, job *pipeline.Job, learn learner, targets ...*pipeline.Input) error {
	e, err := o.openExamples(job, targets...)
	if err != nil {
		return err
	}
	defer e.Close()
	device, err := openDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()
	return learn(ctx, job, device, e)
}

// openExamples is the function of that name for a training, which needs rows to learn from.
func (o *trainOptions) openExamples(job *pipeline.Job, targets ...*pipeline.Input) (*examples, error) {
	e, err := openExamples(job, &o.Data, &o.Split, targets...)
	if err != nil {
		return nil, err
	}
	if n := len(e.parts[partTrain]); n < 2 {
		e.Close()
		return nil, fmt.Errorf("%d training rows have both an image and a target, and training needs at least 2", n)
	}
	return e, nil
}

// openExamples matches the images, the split and the targets by id. Close the result.
func openExamples(job *pipeline.Job, data, split *pipeline.Input, targets ...*pipeline.Input) (*examples, error) {
	set, err := openImages(data.Artifact())
	if err != nil {
		return nil, err
	}
	e := &examples{imageSet: set, parts: map[string][]int{}, data: trainer.Data{
		Images: set, Columns: len(targets), Values: make([]float32, set.Len()*len(targets)),
	}}
	if err := e.match(job, split.Artifact(), targets); err != nil {
		set.Close()
		return nil, err
	}
	return e, nil
}

func (e *examples) match(job *pipeline.Job, splitArtifact *pipeline.Artifact, targets []*pipeline.Input) error {
	lacking := make([]bool, e.Len())
	for _, input := range targets {
		y, err := readTarget(input.Artifact())
		if err != nil {
			return err
		}
		if err := y.checkSplit("split", splitArtifact); err != nil {
			return err
		}
		if err := e.addTarget(job, y, lacking); err != nil {
			return err
		}
	}
	split, err := readSplit(splitArtifact)
	if err != nil {
		return err
	}
	for _, part := range []string{partTrain, partValidation, partTest} {
		e.parts[part] = slices.DeleteFunc(split.rowsIn(part, e.IDs), func(row int) bool { return lacking[row] })
	}
	return nil
}

// addTarget fills the next column, and marks the rows that it lacks.
func (e *examples) addTarget(job *pipeline.Job, y *storedTarget, lacking []bool) error {
	if _, err := table.Common(e.IDs, y.IDs); err != nil {
		return fmt.Errorf("matching the images with %s: %w", y.Label, err)
	}
	own := make([]float64, e.Len())
	for row, at := range table.Lookup(e.IDs, y.IDs) {
		if at < 0 {
			lacking[row] = true
			continue
		}
		own[row] = y.Values[at]
		e.data.Values[row*e.data.Columns+len(e.targets)] = y.standardize(y.Values[at])
	}
	warnLeftOut(job, idsMissing(y.IDs, e.IDs), "no image")
	e.targets, e.own = append(e.targets, y), append(e.own, own)
	return nil
}
