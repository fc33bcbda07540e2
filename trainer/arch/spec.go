// Package arch has the network architectures, and lets a program [Register] its own.
package arch

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// The layers that every network has.
const (
	FeaturesLayer = "features"
	OutputLayer   = "output"
)

// A Spec says what a network is, apart from its weights.
type Spec struct {
	// Model names an [Architecture].
	Model string `json:"model"`
	// Version is that of the architecture which the weights belong to. 0 accepts any.
	Version int `json:"version,omitempty"`
	// Input is one image's spatial axes, then its channels.
	Input []int `json:"input"`
	// Width scales every number of channels but the features'.
	Width    float64 `json:"width"`
	Features int     `json:"features"`
	// Outputs is the size of the linear head.
	Outputs int `json:"outputs"`
	// Blend is nil for a single network.
	Blend *Blend `json:"blend,omitempty"`
	// Imported is nil unless the Model is [ImportedModel].
	Imported *Imported `json:"imported,omitempty"`
	// Frozen names the last layer that did not learn, in a network that is [Network.Tuned].
	Frozen string `json:"frozen,omitempty"`
	// Start has the weights that such a network's training starts from.
	Start *nn.Weights `json:"-"`
}

// A Network is a feature extractor with a linear head.
type Network struct {
	Spec    Spec       `json:"spec"`
	Weights nn.Weights `json:"weights"`
}

// Check refuses an architecture that is not registered, has another version, or does not take images of the input's rank.
func (spec Spec) Check() error {
	a, err := spec.lookup()
	switch axes := len(spec.Input) - 1; {
	case err != nil:
		return err
	case spec.Version != 0 && spec.Version != a.Version:
		return fmt.Errorf("the network is of version %d of %s, and this program has version %d; train it again", spec.Version, spec.Model, a.Version)
	case spec.Blend != nil && (spec.Blend.Members > maxMembers || spec.Blend.Members < 1 && !spec.Blend.Linear):
		return fmt.Errorf("a blend cannot have %d members", spec.Blend.Members)
	case a.Axes != 0 && axes != a.Axes:
		return fmt.Errorf("%s takes %dD images, and these are %dD", spec.Model, a.Axes, axes)
	}
	return nil
}

// Takes is Check, and also refuses images of another shape than the network's.
func (spec Spec) Takes(shape []int) error {
	if !slices.Equal(shape, spec.Input) {
		return fmt.Errorf("the network takes images of shape %v, and these have %v", spec.Input, shape)
	}
	return spec.Check()
}

// Scaled applies the width to a number of channels.
func (spec Spec) Scaled(count int) int { return max(1, int(float64(count)*spec.Width)) }

func (spec Spec) lookup() (Architecture, error) {
	if spec.Imported == nil {
		return Lookup(spec.Model)
	}
	return Architecture{Name: ImportedModel, Build: func(s nn.Scope, x *nn.Node, _ Spec) *nn.Node {
		features, _ := spec.Imported.build(s, x)
		return features
	}}, nil
}

func (spec Spec) architecture() Architecture {
	a, err := spec.lookup()
	if err != nil {
		panic(err)
	}
	return a
}

// Encode builds the network without its head. The spec must have passed Check.
func (spec Spec) Encode(s nn.Scope, x *nn.Node) *nn.Node {
	features := spec.architecture().Build(s.Tuned(spec.Start, spec.Frozen), x, spec)
	if want := []int{nn.BatchSize(x), spec.Features}; !slices.Equal(features.Shape().Dimensions, want) {
		panic(fmt.Errorf("%s must give features of shape %v, and gives %v", spec.Model, want, features.Shape().Dimensions))
	}
	return features
}

// Forward builds the network on a batch of images. The spec must have passed Check.
func (spec Spec) Forward(s nn.Scope, x *nn.Node) (features, outputs *nn.Node) {
	if spec.Blend != nil {
		return spec.forwardBlend(s, x)
	}
	if spec.Imported != nil && spec.Imported.Output != nil {
		features, outputs = spec.Imported.build(s, x)
		return s.Mark(FeaturesLayer, features), s.Mark(OutputLayer, outputs)
	}
	features = s.Mark(FeaturesLayer, spec.Encode(s, x))
	return features, s.Mark(OutputLayer, s.In(HeadScope).Linear(features, spec.Outputs))
}

// A Layer is a place in a network whose values can be extracted.
type Layer struct {
	Name string
	// Dims is the shape for one image.
	Dims []int
}

// Layers lists the network's layers from the input on.
func (spec Spec) Layers() (layers []Layer, err error) {
	err = spec.inspect(func(s nn.Scope) {
		for _, l := range s.Layers() {
			layers = append(layers, Layer{l.Name, l.Output.Shape().Dimensions[1:]})
		}
	})
	return layers, err
}

// IsMinor is true for most of an imported network's hundreds of layers, which are used only when they are named.
func (spec Spec) IsMinor(l Layer) bool { return spec.Imported.layer(l.Name).Minor }

// MainLayers is Layers without the minor ones.
func (spec Spec) MainLayers() ([]Layer, error) {
	layers, err := spec.Layers()
	return slices.DeleteFunc(layers, spec.IsMinor), err
}

// inspect builds the network on one image, in a graph that is never run.
func (spec Spec) inspect(look func(nn.Scope)) error {
	if err := spec.Check(); err != nil {
		return err
	}
	return declare(spec.Input, func(s nn.Scope, x *nn.Node) {
		spec.Forward(s, x)
		look(s)
	})
}

func declare(shape []int, build func(s nn.Scope, x *nn.Node)) error {
	_, err := nn.Declare(nil, func(s nn.Scope) {
		build(s, graph.Parameter(s.Graph(), "images", nn.BatchShape(dtypes.Float32, 1, shape)))
	})
	return err
}
