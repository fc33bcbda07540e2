package stages

import (
	"context"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// checkNetwork refuses a network that cannot take the images. It returns the network as far as it is known.
func checkNetwork(setting string, network, data *pipeline.Input) (arch.Spec, error) {
	network.Reads(networkFile, weightsFile)
	spec := network.Description().Detail.(arch.Spec)
	shape, err := imageShape("data", data)
	if err != nil {
		return spec, err
	}
	unknown := slices.Contains(shape, 0) || slices.Contains(spec.Input, 0)
	if len(shape) != len(spec.Input) || !unknown && !slices.Equal(shape, spec.Input) {
		return spec, pipeline.Errorf(setting, "the network takes images of shape %v, and these have %v", spec.Input, shape)
	}
	return buildable(spec), nil
}

// buildable sets each axis that is not known yet to 1.
func buildable(spec arch.Spec) arch.Spec {
	spec.Input = slices.Clone(spec.Input)
	for axis, dim := range spec.Input {
		spec.Input[axis] = max(1, dim)
	}
	return spec
}

// findLayer offers the nearest name for one that is not among the layers.
func findLayer(setting string, layers []arch.Layer, name string) (arch.Layer, error) {
	var names []string
	for _, layer := range layers {
		if layer.Name == name {
			return layer, nil
		}
		names = append(names, layer.Name)
	}
	return arch.Layer{}, pipeline.Unknown(setting, "layer", name, names)
}

// tapColumns is the number of values that the setting `layer` gives for one image.
func tapColumns(spec arch.Spec, tap arch.Tap) (int, error) {
	layers, err := spec.Layers()
	if err != nil {
		return 0, err
	}
	if _, err := findLayer("layer", layers, tap.Layer); err != nil {
		return 0, err
	}
	return spec.Columns(tap)
}

// layerValues holds a layer's values for the rows, one row after another. progress may be nil.
func (n *storedNetwork) layerValues(ctx context.Context, device *trainer.Device, tap arch.Tap, set images.Set, rows []int, progress *pipeline.Progress) ([]float32, error) {
	columns, err := tapColumns(n.Spec, tap)
	if err != nil {
		return nil, err
	}
	all := make([]float32, 0, len(rows)*columns)
	err = device.Extract(ctx, &n.Network, tap, set, rows, func(values []float32) error {
		if all = append(all, values...); progress != nil {
			progress.Add(int64(len(values) / columns))
		}
		return nil
	})
	return all, err
}
