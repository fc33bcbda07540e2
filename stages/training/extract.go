package training

import (
	"context"
	"errors"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer/arch"
)

// Extract is the kind extract.
var Extract = pipeline.Kind{
	Name: "extract", Version: 2, Settings: &extract{},
	Help:    "Runs a trained network on images and keeps one layer's values, as the columns f1, f2, … in float32.",
	Makes:   []string{artifact.SortFeatures},
	Exports: []string{artifact.FeaturesFile}, Heavy: true,
}

// mostFeatures bounds a table's columns. A layer that is larger needs pooling.
const mostFeatures = 1 << 16

type extract struct {
	Network   artifact.Network `yaml:"network" refer:"true" help:"the trained network"`
	Data      artifact.Images  `yaml:"data" refer:"true" help:"the images, which need not be those that it was trained on"`
	HeldOut   artifact.Split   `yaml:"held_out" optional:"true" help:"a split, to run only its validation and test rows, which is all that a cca fitted on the validation rows reads"`
	Layer     string           `yaml:"layer" default:"features" help:"features, the layer before the head; output; or an inner layer such as conv2 or stage3, or the name of a value in an ONNX file"`
	Pool      bool             `yaml:"pool" default:"false" help:"average an inner layer over its pixels, which leaves a column for each channel"`
	Precision string           `yaml:"precision" default:"fp32" enum:"fp32,bf16" help:"bf16 multiplies in bfloat16 where the hardware can, which is faster and changes values by about a hundredth of their spread"`
}

func (s *extract) Check(c *pipeline.Check) error {
	spec, err := s.Network.CheckImages("data", s.Data)
	if err != nil {
		return err
	}
	s.Network.DeclareMemorized()
	rows := s.Data.Table().Rows()
	if s.Layer == arch.FeaturesLayer {
		artifact.DescribeTable(c, artifact.FeatureNames(artifact.FeaturePrefix, spec.Features), rows)
		return nil
	}
	artifact.DescribeTable(c, nil, rows)
	_, err = s.columns(spec)
	return err
}

func (s *extract) tap() arch.Tap { return arch.Tap{Layer: s.Layer, Pool: s.Pool} }

// columns is the number of values that the layer gives for one image.
func (s *extract) columns(spec arch.Spec) (int, error) {
	n, err := TapColumns(spec, s.tap())
	if n > mostFeatures {
		return 0, pipeline.Errorf("layer", "%s has %d values an image, and a table takes %d; set `pool: true`", s.Layer, n, mostFeatures)
	}
	return n, err
}

func (s *extract) Run(ctx context.Context, job *pipeline.Job) error {
	if !s.HeldOut.Given() {
		return s.Data.Pass(job, func(set *artifact.ImageSet) error { return s.run(ctx, job, set) })
	}
	set, err := s.Data.Open()
	if err != nil {
		return err
	}
	defer set.Close()
	return s.run(ctx, job, set)
}

func (s *extract) run(ctx context.Context, job *pipeline.Job, set *artifact.ImageSet) error {
	network, err := s.Network.ReadFor(ctx, set)
	if err != nil {
		return err
	}
	columns, err := s.columns(network.Spec)
	if err != nil {
		return err
	}
	device, err := OpenDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()
	if s.Precision == "bf16" {
		device.ApplyInBF16()
	}
	if err := errors.Join(artifact.WriteTap(job, s.tap(), network.Spec), s.writeMemorized(job, set)); err != nil {
		return err
	}
	rows, err := s.rows(set.IDs)
	if err != nil {
		return err
	}
	return artifact.StreamFeatures(job, seq.Pick(set.IDs, rows), artifact.FeaturePrefix, columns, func(emit func([]float32) error) error {
		return device.Extract(ctx, &network.Network, s.tap(), set, rows, emit)
	})
}

func (s *extract) writeMemorized(job *pipeline.Job, set *artifact.ImageSet) error {
	memorized, err := s.Network.Memorized()
	if err != nil {
		return err
	}
	if memorized, err = memorized.At(s.Layer, set); err != nil {
		return err
	}
	return memorized.Write(job)
}

// rows lists the images to run, in their own order.
func (s *extract) rows(ids []string) ([]int, error) {
	if !s.HeldOut.Given() {
		return seq.UpTo(len(ids)), nil
	}
	parts, err := s.HeldOut.Read()
	if err != nil {
		return nil, err
	}
	rows := append(parts.RowsIn(artifact.Validation, ids), parts.RowsIn(artifact.Test, ids)...)
	if len(rows) == 0 {
		return nil, pipeline.Errorf("held_out", "none of the images is a validation or test row; give a split of these images")
	}
	slices.Sort(rows)
	return rows, nil
}
