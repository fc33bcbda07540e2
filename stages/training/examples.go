package training

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/supervised"
)

// Examples are images with their targets, by part.
type Examples struct {
	*artifact.ImageSet
	Targets []*artifact.Trait
	// Data has a column for each target, standardised on the training rows.
	Data trainer.Data
	// Values has each target's values by row of the images, in their own units.
	Values [][]float64
	// Parts lists the rows of the images that have every target.
	Parts map[string][]int
	// Groups has each image's group in the split.
	Groups []string

	inherited *artifact.Memorized // by the network that a training starts from
}

// Task is the prediction of one of the targets.
func (e *Examples) Task(target int) supervised.Task {
	values := make([]float32, e.Len())
	for row := range values {
		values[row] = e.Data.Values[row*e.Data.Columns+target]
	}
	return supervised.Task{
		Data: trainer.Data{Images: e.ImageSet, Values: values, Columns: 1}, Classes: len(e.Targets[target].Classes),
		Rows: e.Parts[artifact.Train], Validation: e.Parts[artifact.Validation], Groups: e.Groups,
	}
}

// Memorized lists the rows of a training, or is nil if it sees each only once.
func (e *Examples) Memorized(t *trainer.Training) *artifact.Memorized {
	if t.Epochs == 1 {
		return e.withInherited(nil)
	}
	return e.withInherited(&artifact.Memorized{IDs: seq.Pick(e.IDs, t.Rows)})
}

// A Learner is the part of a training kind that needs its examples and its device open.
type Learner func(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *Examples) error

// WithExamples runs a learner on the examples that have the targets. The training
// and validation rows become the lineage of all that it makes.
func (o *Options) WithExamples(ctx context.Context, job *pipeline.Job, learn Learner, targets ...artifact.Target) error {
	e, err := openExamples(job, o.Data, o.Split, targets, func(set *artifact.ImageSet) error { return set.Learn(ctx, job, o.Split) })
	if err != nil {
		return err
	}
	defer e.Close()
	if n := len(e.Parts[artifact.Train]); n < 2 {
		return fmt.Errorf("%d training rows have both an image and a target, and training needs at least 2", n)
	}
	if err := o.readInit(ctx, job, e); err != nil {
		return err
	}
	device, err := OpenDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()
	return learn(ctx, job, device, e)
}

// OpenExamples matches the images, the split and the targets by id. Close the result.
func OpenExamples(job *pipeline.Job, data artifact.Images, split artifact.Split, targets ...artifact.Target) (*Examples, error) {
	return openExamples(job, data, split, targets, func(*artifact.ImageSet) error { return nil })
}

// openExamples calls opened before it reads the split.
func openExamples(job *pipeline.Job, data artifact.Images, split artifact.Split, targets []artifact.Target, opened func(*artifact.ImageSet) error) (*Examples, error) {
	set, err := data.Open()
	if err != nil {
		return nil, err
	}
	e := &Examples{ImageSet: set, Parts: map[string][]int{}, Data: trainer.Data{
		Images: set, Columns: len(targets), Values: make([]float32, set.Len()*len(targets)),
	}}
	if err = opened(set); err == nil {
		err = e.match(job, split, targets)
	}
	if err != nil {
		set.Close()
		return nil, err
	}
	return e, nil
}

func (e *Examples) match(job *pipeline.Job, split artifact.Split, targets []artifact.Target) error {
	lacking := make([]bool, e.Len())
	for _, target := range targets {
		y, err := target.Read("split", split)
		if err != nil {
			return err
		}
		if err := e.addTarget(job, y, lacking); err != nil {
			return err
		}
	}
	parts, err := split.Read()
	if err != nil {
		return err
	}
	e.Groups = table.Text("", parts.Groups).Take(table.Lookup(e.IDs, parts.IDs)).Strings()
	for _, part := range artifact.Parts {
		e.Parts[part] = slices.DeleteFunc(parts.RowsIn(part, e.IDs), func(row int) bool { return lacking[row] })
	}
	return nil
}

// addTarget fills the next column, and marks the rows that it lacks.
func (e *Examples) addTarget(job *pipeline.Job, y *artifact.Trait, lacking []bool) error {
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
		e.Data.Values[row*e.Data.Columns+len(e.Targets)] = y.Standardize(y.Values[at])
	}
	artifact.WarnLeftOut(job, artifact.IDsMissing(y.IDs, e.IDs), "no image")
	e.Targets, e.Values = append(e.Targets, y), append(e.Values, own)
	return nil
}
