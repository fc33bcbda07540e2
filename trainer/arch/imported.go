package arch

import (
	"errors"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/trace"
)

// ImportedModel is the Model of a [Spec] that is [Imported].
const ImportedModel = "onnx"

// Imported is an architecture that came from a file, and is stored with its network.
type Imported struct {
	// Program takes one image, with its channels last.
	Program trace.Program `json:"program"`
	// UnitPixels says that it wants pixels from 0 to 1. Shift is added to the images: see [Spec.ForImages].
	UnitPixels bool    `json:"unit_pixels,omitempty"`
	Shift      float64 `json:"shift,omitempty"`

	Layers   []ImportedLayer `json:"layers"`
	Features ImportedLayer   `json:"features"`
	// Output is nil once the network has a new head.
	Output *ImportedLayer `json:"output,omitempty"`
}

// An ImportedLayer is a named op of the program.
type ImportedLayer struct {
	Name string `json:"name"`
	Op   int    `json:"op"`
	// Axes puts the op's channels last. It is nil for a layer without pixels.
	Axes  []int `json:"axes,omitempty"`
	Minor bool  `json:"minor,omitempty"`
}

// ForImages is the spec for images of a type, which an imported network must be told: networks see pixels centred on 0.
func (spec Spec) ForImages(values images.Type) Spec {
	if spec.Imported != nil && spec.Imported.UnitPixels && values == images.Uint8 {
		spec.Imported = new(*spec.Imported)
		spec.Imported.Shift = -images.Black
	}
	return spec
}

// shaped is the layer's values with their channels last: pixels, tokens or a vector for each image.
func (im *Imported) shaped(layer ImportedLayer, t trace.Tensor) (*nn.Node, trace.Tensor) {
	dims := im.Program[layer.Op].Dims
	if layer.Axes != nil {
		return t.Arranged(layer.Axes).Shaped(seq.Pick(dims, layer.Axes)[1:]...)
	}
	shape := []int{array.Len(dims)}
	if long := slices.DeleteFunc(slices.Clone(dims), func(dim int) bool { return dim == 1 }); len(long) > 1 {
		shape = []int{shape[0] / long[len(long)-1], long[len(long)-1]}
	}
	node, _ := t.Arranged(seq.UpTo(len(dims))).Shaped(shape...)
	return node, t
}

// build gives no outputs if the network has a new head.
func (im *Imported) build(s nn.Scope, x *nn.Node) (features, outputs *nn.Node) {
	results, named := []int{im.Features.Op}, map[int][]ImportedLayer{}
	if im.Output != nil {
		results = append(results, im.Output.Op)
	}
	for _, layer := range im.Layers {
		named[layer.Op] = append(named[layer.Op], layer)
	}
	im.Program.Replay(s, graph.AddScalar(x, im.Shift), results, func(op int, t trace.Tensor) trace.Tensor {
		var node *nn.Node
		for _, layer := range named[op] {
			node, t = im.shaped(layer, t)
			s.Mark(layer.Name, node)
		}
		if op == im.Features.Op {
			if features, _ = im.shaped(im.Features, t); features.Rank() > 2 {
				features = nn.AveragePool(features)
			}
		}
		if im.Output != nil && op == im.Output.Op {
			node, _ = im.shaped(*im.Output, t)
			outputs = nn.Flatten(node)
		}
		return t
	})
	return features, outputs
}

// Sizes gives the numbers of features and of outputs, for images of a shape.
func (im *Imported) Sizes(shape []int) (features, outputs int, err error) {
	if im.Output == nil {
		return 0, 0, errors.New("the network has no output of its own")
	}
	err = declare(shape, func(s nn.Scope, x *nn.Node) {
		f, o := im.build(s, x)
		features, outputs = nn.Channels(f), nn.Channels(o)
	})
	return features, outputs, err
}

// layer is the zero layer for a name that the program does not have, and for a network of our own.
func (im *Imported) layer(name string) ImportedLayer {
	if im != nil {
		if i := slices.IndexFunc(im.Layers, func(l ImportedLayer) bool { return l.Name == name }); i >= 0 {
			return im.Layers[i]
		}
	}
	return ImportedLayer{}
}
