package training

import (
	"context"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// FindLayer offers the nearest name for one that is not among the layers.
func FindLayer(setting string, layers []arch.Layer, name string) (arch.Layer, error) {
	var names []string
	for _, layer := range layers {
		if layer.Name == name {
			return layer, nil
		}
		names = append(names, layer.Name)
	}
	return arch.Layer{}, pipeline.Unknown(setting, "layer", name, names)
}

// TapColumns is the number of values that the setting `layer` gives for one image.
func TapColumns(spec arch.Spec, tap arch.Tap) (int, error) {
	layers, err := spec.Layers()
	if err != nil {
		return 0, err
	}
	if _, err := FindLayer("layer", layers, tap.Layer); err != nil {
		return 0, err
	}
	return spec.Columns(tap)
}

// LayerValues holds a layer's values for the rows, one row after another. progress may be nil.
func LayerValues(ctx context.Context, device *trainer.Device, n *arch.Network, tap arch.Tap, set images.Set, rows []int, progress *pipeline.Progress) ([]float32, error) {
	columns, err := TapColumns(n.Spec, tap)
	if err != nil {
		return nil, err
	}
	all := make([]float32, 0, len(rows)*columns)
	err = device.Extract(ctx, n, tap, set, rows, func(values []float32) error {
		if all = append(all, values...); progress != nil {
			progress.Add(int64(len(values) / columns))
		}
		return nil
	})
	return all, err
}
