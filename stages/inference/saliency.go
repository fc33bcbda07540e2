package inference

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/gallery"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer/attribution"
)

// Saliency is the kind saliency.
var Saliency = pipeline.Kind{
	Name: "saliency", Version: 2, Settings: &saliency{},
	Help: "Shows where in the images a shared signal is read, by the gradient of ψ1, ψ2 or a component of Ẑ. " +
		"Scans get NIfTI maps that overlay them, and a cohort mean that overlays their template.",
	Makes:   []string{artifact.SortMaps},
	Exports: []string{saliencyPicture, mapsFile, "*.npy", "*.nii.gz"}, Heavy: true,
}

type saliency struct {
	Shared artifact.Shared `yaml:"shared" help:"the fit, whose features must come from extract stages"`
	Data   artifact.Cohort `yaml:"data" help:"the images, as the networks took them"`
	Of     string          `yaml:"of" default:"psi1" help:"psi1, psi2, or a component of Ẑ such as z1"`
	IDs    []string        `yaml:"ids" optional:"true" length:"1-1000" help:"the rows that get a map of their own; by default 8 test rows"`
	Count  int             `yaml:"count" default:"1000" min:"1" help:"the most test rows in the mean map, spread evenly over them"`
	Method string          `yaml:"method" default:"integrated" enum:"integrated,plain" help:"integrated sums the gradient along paths from other test images; plain takes it at the image alone, which is quicker and much noisier"`
	Paths  int             `yaml:"paths" default:"32" min:"1" max:"10000" help:"the paths behind one integrated map, of 32 gradients each; the mean has 8 times as many paths, or one a row, of 8 gradients each"`
}

var saliencyOf = regexp.MustCompile(`^(psi[12]|z[1-9]\d{0,5})$`)

func (s *saliency) Check(*pipeline.Check) error {
	if !saliencyOf.MatchString(s.Of) {
		return pipeline.Errorf("of", "is %q; give psi1, psi2, or a component of Ẑ such as z1", s.Of)
	}
	for side, features := range s.Shared.Pairs().Features() {
		if s.Of == analysis.PsiName(1-side) {
			continue
		}
		if !features.Network().Given() {
			return pipeline.Errorf("shared", "its features %s are not extracted, and a map needs those of a network; use an extract stage", []string{"a", "b"}[side])
		}
		if _, err := features.Network().CheckImages("data", s.Data.Images()); err != nil {
			return err
		}
	}
	return nil
}

func (s *saliency) Run(ctx context.Context, job *pipeline.Job) error {
	z, err := s.readSignal(ctx, job)
	if err != nil {
		return err
	}
	set, err := s.Data.Images().Open()
	if err != nil {
		return err
	}
	defer set.Close()
	m := &saliencyMaps{set: set, plain: s.Method == "plain"}
	var references []int
	if m.rows, references, err = s.chooseRows(set); err != nil {
		return err
	}
	scans, err := s.Data.Resampling()
	if err != nil {
		return err
	}
	m.averaged = references
	if z.Device, err = training.OpenDevice(job); err != nil {
		return err
	}
	defer z.Device.Close()
	z.Images = set
	if m.plain {
		err = m.differentiate(ctx, job, z)
	} else {
		err = m.integrate(ctx, job, z, references, s.Paths)
	}
	if err != nil {
		return err
	}
	job.Summarize("of", s.Of, "maps", len(m.rows), "averaged", len(m.averaged))
	if scans != nil {
		return errors.Join(m.draw(job), m.writeScans(job, scans))
	}
	return errors.Join(m.draw(job), m.writeArrays(job))
}

func countGradients(job *pipeline.Job, z *attribution.Signal, total int) {
	progress := job.Progress(int64(total), "gradients")
	z.Progress = func(gradients int) { progress.Add(int64(gradients)) }
}

// differentiate makes plain maps, and their mean magnitude.
func (m *saliencyMaps) differentiate(ctx context.Context, job *pipeline.Job, z *attribution.Signal) error {
	countGradients(job, z, len(m.rows)+len(m.averaged))
	err := z.Gradients(ctx, m.rows, func(pixels []float32) { m.maps = append(m.maps, pixels) })
	if err != nil {
		return err
	}
	m.mean, err = z.MeanMagnitude(ctx, m.averaged)
	return err
}

// integrate makes maps that sum to each row's departure from the references, and one of shares of variance.
func (m *saliencyMaps) integrate(ctx context.Context, job *pipeline.Job, z *attribution.Signal, references []int, paths int) (err error) {
	forMean := max(8*paths, len(m.averaged))
	countGradients(job, z, len(m.rows)*paths*attribution.AttributePoints+forMean*attribution.SharePoints)
	m.maps = make([][]float32, len(m.rows))
	for i, row := range m.rows {
		if m.maps[i], err = z.Attribute(ctx, row, references, paths); err != nil {
			return err
		}
	}
	m.mean, err = z.VarianceShares(ctx, m.averaged, forMean)
	return err
}

func (s *saliency) readSignal(ctx context.Context, job *pipeline.Job) (*attribution.Signal, error) {
	sides, err := s.linearWeights()
	if err != nil {
		return nil, err
	}
	verdict, err := s.Shared.Verdict()
	if err != nil {
		return nil, err
	}
	if !verdict.Found {
		job.Warnf("this fit found no shared signal, so the maps of %s show no finding", s.Of)
	}
	z := &attribution.Signal{}
	for side, weights := range sides {
		if weights == nil {
			continue
		}
		readout, err := s.Shared.Pairs().Features()[side].Readout(ctx)
		if err != nil {
			return nil, err
		}
		z.Readouts, z.Weights = append(z.Readouts, readout), append(z.Weights, analysis.ToFloat32(analysis.FromColumns(weights)))
	}
	return z, nil
}

// linearWeights are those of the features a and b, or nil for a side that has no part in the signal.
func (s *saliency) linearWeights() (sides [2][]float64, err error) {
	fit, err := s.Shared.Read()
	if err != nil {
		return sides, err
	}
	switch s.Of {
	case "psi1":
		return [2][]float64{fit.Psi1.Map.Weights[0], nil}, nil
	case "psi2":
		return [2][]float64{nil, fit.Psi2.Map.Weights[0]}, nil
	}
	if k, _ := strconv.Atoi(s.Of[1:]); k <= fit.FromA.Outputs() {
		return [2][]float64{fit.FromA.Weights[k-1], fit.FromB.Weights[k-1]}, nil
	}
	return sides, pipeline.Errorf("of", "is %s, and Ẑ has %d components; give one of those, or psi1", s.Of, fit.FromA.Outputs())
}

// chooseRows gives the rows that get a map of their own, and the test rows that they are set against.
func (s *saliency) chooseRows(set *artifact.ImageSet) (own, references []int, err error) {
	split, err := s.Shared.Pairs().Split().Read()
	if err != nil {
		return nil, nil, err
	}
	if references = seq.Thin(split.RowsIn(artifact.Test, set.IDs), s.Count); len(references) == 0 {
		return nil, nil, pipeline.Errorf("data", "has no image of a test row; give the study's own images")
	}
	if s.IDs == nil {
		return seq.Thin(references, gallery.Size), references, nil
	}
	own, err = set.Find("ids", s.IDs)
	return own, references, err
}
