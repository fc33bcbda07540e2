package stages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

var extractKind = pipeline.Kind{
	Name: "extract", Version: 1, Settings: &extract{},
	Help:  "Runs a trained network on images and keeps one layer's values, as the columns f1, f2, … in float32.",
	Makes: []string{"features"}, Exports: []string{featuresFile}, Heavy: true,
}

const (
	// mostFeatures bounds a table's columns. A layer that is larger needs pooling.
	mostFeatures = 1 << 16
	// recordValues is the size of one Arrow record batch, and so of what is held in memory.
	recordValues = 1 << 22
)

type extract struct {
	Network pipeline.Input `yaml:"network" accepts:"network" reads:"network.json,weights.npy" refer:"true" help:"the trained network"`
	Data    pipeline.Input `yaml:"data" accepts:"images" reads:"ids,images" help:"the images, which need not be those that it was trained on"`
	Layer   string         `yaml:"layer" default:"features" help:"features, the layer before the head; output; or an inner layer such as conv2 or stage3"`
	Pool    bool           `yaml:"pool" default:"false" help:"average an inner layer over its pixels, which leaves a column for each channel"`
}

func (s *extract) Check(c *pipeline.Check) error {
	shape, err := imageShape("data", &s.Data)
	if err != nil {
		return err
	}
	spec := s.Network.Description().Detail.(trainer.Spec)
	if !slices.Equal(shape, spec.Input) && !slices.Contains(shape, 0) && !slices.Contains(spec.Input, 0) {
		return pipeline.Errorf("data", "the network takes images of shape %v, and these have %v", spec.Input, shape)
	}
	c.Output.Rows = s.Data.Description().Rows
	if s.Layer == trainer.FeaturesLayer {
		c.Output.Columns = table.New(table.FromRows(nil, spec.Features, "f", table.Float32)...).Prepend(table.Text(table.ID, nil)).Names()
		return nil
	}
	spec.Input = slices.Clone(spec.Input)
	for axis, dim := range spec.Input {
		spec.Input[axis] = max(1, dim)
	}
	_, err = s.columns(spec)
	return err
}

// columns is the number of values that the layer gives for one image.
func (s *extract) columns(spec trainer.Spec) (int, error) {
	layers, err := spec.Layers()
	if err != nil {
		return 0, err
	}
	var names []string
	for _, layer := range layers {
		names = append(names, layer.Name)
		switch n := array.Len(layer.Dims); {
		case layer.Name != s.Layer:
		case s.Pool:
			return layer.Dims[len(layer.Dims)-1], nil
		case n > mostFeatures:
			return 0, pipeline.Errorf("layer", "%s has %d values an image, and a table takes %d; set `pool: true`", s.Layer, n, mostFeatures)
		default:
			return n, nil
		}
	}
	return 0, pipeline.Unknown("layer", "layer", s.Layer, names)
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
	file, err := os.Create(job.Path(featuresFile))
	if err != nil {
		return err
	}
	w, progress := newFeatureWriter(file, set.IDs, columns), job.Progress(int64(set.Len()), "images")
	err = device.Extract(ctx, &network.Network, trainer.Tap{Layer: s.Layer, Pool: s.Pool}, set, allRows(set.Len()), func(values []float32) error {
		progress.Add(int64(len(values) / columns))
		return w.add(values)
	})
	if err == nil {
		err = w.parquet.Close()
	}
	return errors.Join(err, file.Close())
}

// A featureWriter gathers rows into record batches of one size, whatever size they come in.
type featureWriter struct {
	parquet *table.ParquetWriter
	ids     []string // of the rows that are not written yet
	columns int
	pending []float32
}

func newFeatureWriter(w io.Writer, ids []string, columns int) *featureWriter {
	return &featureWriter{parquet: table.NewParquetWriter(w), ids: ids, columns: columns}
}

func (w *featureWriter) add(values []float32) error {
	if at := slices.IndexFunc(values, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }); at >= 0 {
		return fmt.Errorf("the network gives %v for the image %s: check that it is finite and scaled like the training images",
			values[at], w.ids[(len(w.pending)+at)/w.columns])
	}
	w.pending = append(w.pending, values...)
	for {
		rows := min(len(w.ids), max(1024, recordValues/w.columns))
		if rows == 0 || len(w.pending) < rows*w.columns {
			return nil
		}
		record := table.New(table.FromRows(w.pending[:rows*w.columns], w.columns, "f", table.Float32)...)
		if err := w.parquet.Write(record.Prepend(table.Text(table.ID, w.ids[:rows]))); err != nil {
			return err
		}
		w.ids, w.pending = w.ids[rows:], slices.Delete(w.pending, 0, rows*w.columns)
	}
}
