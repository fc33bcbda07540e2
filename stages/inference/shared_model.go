package inference

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
)

// Export writes the model file, if both sides' features were extracted from the same images.
func (*shared) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	fit := artifact.Shared{Input: a.Input()}
	if !hasImages(fit.Pairs()) {
		return nil
	}
	m, err := modelOf(ctx, fit)
	if err != nil {
		return err
	}
	return writeModel(m, imagesOf(fit.Pairs()), dir)
}

func writeModel(m *model.Model, data artifact.Images, dir string) error {
	if err := describeInput(m, artifact.Cohort(data)); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, model.File))
	if err != nil {
		return err
	}
	return errors.Join(m.Write(file), file.Close())
}

// modelOf is one fit's model, without what it takes as input.
func modelOf(ctx context.Context, shared artifact.Shared) (*model.Model, error) {
	fit, err := shared.Read()
	if err != nil {
		return nil, err
	}
	verdict, err := shared.Verdict()
	if err != nil {
		return nil, err
	}
	m := &model.Model{
		Found: verdict.Found, Reason: verdict.Reason, Undetermined: verdict.Undetermined,
		Sides: [2]model.Side{
			{Trait: fit.Traits[0].Name(), Z: fit.FromA, Psi: fit.Psi1.Map, Readout: fit.Readout1},
			{Trait: fit.Traits[1].Name(), Z: fit.FromB, Psi: fit.Psi2.Map, Readout: fit.Readout2},
		},
	}
	features := shared.Pairs().Features()
	for i, extracted := range features {
		readout, err := extracted.Readout(ctx)
		if err != nil {
			return nil, err
		}
		m.Sides[i].Network, m.Sides[i].Tap = *readout.Network, readout.Tap
		learned, err := extracted.Learned()
		if err != nil {
			return nil, err
		}
		m.Sides[i].Classes, m.Sides[i].Scores = learned.Classes, fit.Traits[i].Scores
	}
	if m.Readers, err = shared.Readers(ctx); err != nil {
		return nil, err
	}
	m.Study, err = studyOf(ctx, shared)
	return m, err
}

// describeInput follows the images back through their downsample stages, to scans, picture files or arrays.
func describeInput(m *model.Model, data artifact.Cohort) error {
	p, err := data.Preprocessing()
	switch {
	case err != nil:
		return err
	case p.Arrays != nil:
		m.Resizings = slices.Insert(m.Resizings, 0, *p.Arrays)
		return describeInput(m, data.Source())
	case p.Scans != nil:
		r, err := data.Resampling()
		if err == nil {
			m.Scans = model.NewScans(r.Recipe, artifact.Lattices(r.Scans))
		}
		return err
	}
	set, err := data.Images().Open()
	if err != nil {
		return err
	}
	m.Arrays = &model.Arrays{Layout: set.Layout, Shape: set.Shape(), Pixels: set.Type() == images.Uint8, Pictures: p.Pictures}
	return set.Close()
}
