package training

import (
	"context"
	"slices"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer/arch"
)

// tunedNote is in the provenance of a training that starts from a network.
const tunedNote = "fine-tuned"

// checkInit takes the architecture from the network that the training starts from, if there is one.
func (o *Options) checkInit() error {
	if !o.Init.Given() {
		if o.Freeze != "" {
			return pipeline.Errorf("freeze", "needs `init`, a network to start from")
		}
		return nil
	}
	if i := slices.Index([]bool{o.Model != "", o.Features != 0, o.Width != 1}, true); i >= 0 {
		return pipeline.Errorf([]string{"model", "features", "width"}[i], "follows from the network in `init`; leave it out")
	}
	spec, err := o.Init.CheckImages("init", o.Data)
	if err != nil {
		return err
	}
	if spec.Model == arch.Linear {
		return pipeline.Errorf("init", "is a linear model, which has no layers to fine-tune; leave it out")
	}
	o.Init.DeclareMemorized()
	o.start = new((&arch.Network{Spec: spec}).Tuned(o.Freeze))
	if o.Freeze == "" {
		return nil
	}
	layers, err := (&arch.Network{Spec: spec}).Tuned("").Layers()
	if err != nil {
		return err
	}
	_, err = FindLayer("freeze", slices.DeleteFunc(layers, func(l arch.Layer) bool { return l.Name == arch.OutputLayer }), o.Freeze)
	return err
}

// readInit gives that architecture its weights, and tells the examples what those have memorised.
func (o *Options) readInit(ctx context.Context, job *pipeline.Job, e *Examples) error {
	if !o.Init.Given() {
		return nil
	}
	network, err := o.Init.ReadFor(ctx, e.ImageSet)
	if err != nil {
		return err
	}
	if err := network.Spec.Takes(e.Shape()); err != nil {
		return pipeline.Errorf("init", "%w", err)
	}
	o.start = new(network.Tuned(o.Freeze))
	job.Note(tunedNote, network.Spec.Model)
	e.inherited, err = o.Init.Memorized()
	return err
}

// withInherited adds the rows that the training's first weights had memorised. No fold has held those out.
func (e *Examples) withInherited(m *artifact.Memorized) *artifact.Memorized {
	if e.inherited == nil {
		return m
	}
	if m == nil {
		m = &artifact.Memorized{}
	}
	m.IDs = append(m.IDs, artifact.IDsMissing(e.inherited.IDs, m.IDs)...)
	inherited := make(map[string]bool, len(e.inherited.IDs))
	for _, id := range e.inherited.IDs {
		inherited[id] = true
	}
	m.OutOfFold = slices.DeleteFunc(m.OutOfFold, func(row artifact.OutOfFoldRow) bool { return inherited[row.ID] })
	return m
}
