// Package trainer has dcid's networks and losses as GoMLX graphs, and the one
// loop that trains them on any backend.
package trainer

import (
	"fmt"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"
)

// The layers that every network has.
const (
	FeaturesLayer = "features"
	OutputLayer   = "output"
)

// A Spec says what a network is, apart from its weights.
type Spec struct {
	// Model is encoder2d, resnet2d, cnn3d, mobilenet3d or resnet3d.
	Model string `json:"model"`
	// Input is one image's spatial axes, then its channels.
	Input []int `json:"input"`
	// Width scales every number of channels but the features'.
	Width    float64 `json:"width"`
	Features int     `json:"features"`
	// Outputs is the size of the linear head.
	Outputs int `json:"outputs"`
}

// A Network is a feature extractor with a linear head.
type Network struct {
	Spec    Spec    `json:"spec"`
	Weights Weights `json:"weights"`
}

// Check refuses a model that does not exist or does not take images of the input's rank.
func (spec Spec) Check() error {
	m, ok := models[spec.Model]
	if !ok {
		return fmt.Errorf("there is no model %q", spec.Model)
	}
	if len(spec.Input) != m.axes+1 {
		return fmt.Errorf("%s takes %dD images, and these are %dD", spec.Model, m.axes, len(spec.Input)-1)
	}
	return nil
}

// Forward builds the network on a batch of images. The spec must have passed Check.
func (spec Spec) Forward(s Scope, x *Node) (features, outputs *Node) {
	features = s.mark(FeaturesLayer, models[spec.Model].build(s, x, spec))
	return features, s.mark(OutputLayer, s.In("head").Linear(features, spec.Outputs))
}

// A Layer is a place in a network whose values can be extracted.
type Layer struct {
	Name string
	// Dims is the shape for one image.
	Dims []int
}

// Layers lists the network's layers from the input on.
func (spec Spec) Layers() (layers []Layer, err error) {
	err = spec.inspect(func(s Scope) {
		for _, l := range s.layers {
			layers = append(layers, Layer{l.name, l.output.Shape().Dimensions[1:]})
		}
	})
	return layers, err
}

// initialize makes the weights that build asks for, in a graph that is never
// run. With no source of random numbers it finds only their shapes.
func initialize(random *rand.Rand, build func(Scope)) (*Weights, error) {
	w := &Weights{}
	return w, catch(func() {
		s := bind(graph.NewGraph(planner(), "initialize"), w, nil, nil)
		s.declaring, s.random = true, random
		build(s)
	})
}
