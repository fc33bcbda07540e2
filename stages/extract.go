package stages

import (
	"context"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
)

var extractKind = pipeline.Kind{
	Name: "extract", Version: 1, Settings: &extract{},
	Help:  "Runs a trained network on images and keeps one layer's values, as the columns f1, f2, … in float32.",
	Makes: []string{"features"}, Exports: []string{featuresFile}, Heavy: true,
}

// tapFile holds the [arch.Tap] that the features were taken at.
const tapFile = "tap.json"

// mostFeatures bounds a table's columns. A layer that is larger needs pooling.
const mostFeatures = 1 << 16

type extract struct {
	Network pipeline.Input `yaml:"network" accepts:"network" refer:"true" help:"the trained network"`
	Data    pipeline.Input `yaml:"data" accepts:"images" reads:"ids,images" refer:"true" help:"the images, which need not be those that it was trained on"`
	HeldOut pipeline.Input `yaml:"held_out" accepts:"split" optional:"true" help:"a split, to run only its validation and test rows, which is all that a cca fitted on the validation rows reads"`
	Layer   string         `yaml:"layer" default:"features" help:"features, the layer before the head; output; or an inner layer such as conv2 or stage3"`
	Pool    bool           `yaml:"pool" default:"false" help:"average an inner layer over its pixels, which leaves a column for each channel"`
}

func (s *extract) Check(c *pipeline.Check) error {
	spec, err := checkNetwork("data", &s.Network, &s.Data)
	if err != nil {
		return err
	}
	c.Output.Rows = s.Data.Description().Rows
	if s.Layer == arch.FeaturesLayer {
		c.Output.Columns = featureNames("f", spec.Features)
		return nil
	}
	_, err = s.columns(spec)
	return err
}

func (s *extract) tap() arch.Tap { return arch.Tap{Layer: s.Layer, Pool: s.Pool} }

// columns is the number of values that the layer gives for one image.
func (s *extract) columns(spec arch.Spec) (int, error) {
	n, err := tapColumns(spec, s.tap())
	if n > mostFeatures {
		return 0, pipeline.Errorf("layer", "%s has %d values an image, and a table takes %d; set `pool: true`", s.Layer, n, mostFeatures)
	}
	return n, err
}

func (s *extract) Run(ctx context.Context, job *pipeline.Job) error {
	network, err := readNetwork(ctx, s.Network.Artifact())
	if err != nil {
		return err
	}
	columns, err := s.columns(network.Spec)
	if err != nil {
		return err
	}
	set, err := openImages(s.Data.Artifact())
	if err != nil {
		return err
	}
	defer set.Close()
	device, err := openDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()
	if err := job.WriteJSON(tapFile, s.tap()); err != nil {
		return err
	}
	rows, err := s.rows(set.IDs)
	if err != nil {
		return err
	}
	return writeFeatures(job, seq.Pick(set.IDs, rows), "f", columns, func(emit func([]float32) error) error {
		return device.Extract(ctx, &network.Network, s.tap(), set, rows, emit)
	})
}

// rows lists the images to run, in their own order.
func (s *extract) rows(ids []string) ([]int, error) {
	if !s.HeldOut.Given() {
		return seq.UpTo(len(ids)), nil
	}
	parts, err := readSplit(s.HeldOut.Artifact())
	if err != nil {
		return nil, err
	}
	rows := append(parts.rowsIn(partValidation, ids), parts.rowsIn(partTest, ids)...)
	if len(rows) == 0 {
		return nil, pipeline.Errorf("held_out", "none of the images is a validation or test row; give a split of these images")
	}
	slices.Sort(rows)
	return rows, nil
}
