// Package nn has the layers that networks are built from, as GoMLX graphs, and
// their weights. Tensors are channels-last: (batch, spatial axes…, channels).
package nn

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/dcid/dcid/trainer/cpu"
)

// Node is a value in a GoMLX graph.
type Node = graph.Node

// A Function builds a graph on a batch of images and their values, which are
// nil if the data has none.
type Function func(s Scope, x, values *Node) *Node

// A Scope gives layers their weights, by name, while a graph is built. Like
// GoMLX's own graph functions, its methods panic on a mistake, and the
// functions that build graphs return that as an error.
type Scope struct {
	*binding
	prefix string
	tuning *tuning // nil unless the weights start from a network's
}

// A binding ties one set of weights to one graph.
type binding struct {
	graph            *graph.Graph
	trained, running boundVector
	// products is the type in which convolutions and dense layers multiply.
	products dtypes.DType
	// momentum is the share of a batch in the running statistics; nil unless training.
	momentum *Node
	// While declaring, weights that do not exist yet are added, with values if random is set.
	declaring bool
	random    *rand.Rand
	layers    []NamedLayer
	// known, if set, makes each tensor from its values.
	known func(values []float32, dims ...int) *Node
	// fixed keeps every gradient from the weights.
	fixed bool
}

type boundVector struct {
	*Vector
	flat  *Node
	nodes map[string]*Node
}

// A NamedLayer is a value that [Scope.Mark] has named.
type NamedLayer struct {
	Name   string
	Output *Node
}

// Bind makes a scope for inference, over weights whose two vectors are the given nodes.
func Bind(g *graph.Graph, w *Weights, trained, running *Node) Scope {
	return Scope{binding: &binding{
		graph: g, products: dtypes.Float32,
		trained: boundVector{&w.Trained, trained, map[string]*Node{}},
		running: boundVector{&w.Running, running, map[string]*Node{}},
	}}
}

// BindValues is [Bind] for a graph that holds the weights itself, each as known makes it.
func BindValues(g *graph.Graph, w *Weights, known func(values []float32, dims ...int) *Node) Scope {
	s := Bind(g, w, nil, nil)
	s.known = known
	return s
}

// ForTraining makes batch norm use each batch's own statistics, which enter the
// running ones with the given momentum. Layers multiply in the given type.
func (s Scope) ForTraining(momentum *Node, products dtypes.DType) Scope {
	s.momentum = momentum
	return s.Multiplying(products)
}

// Multiplying makes layers multiply in the given type.
func (s Scope) Multiplying(products dtypes.DType) Scope {
	s.products = products
	return s
}

// Again is the scope of a further pass through the same weights, with named layers of its own.
// Its batch norm uses the running statistics, and leaves them as they are.
func (s Scope) Again() Scope {
	s.binding = new(*s.binding)
	s.momentum, s.layers = nil, nil
	return s
}

// Fixed is [Scope.Again] for a pass from which the weights do not learn.
func (s Scope) Fixed() Scope {
	s = s.Again()
	s.fixed = true
	return s
}

// Declare calls build on a graph that is never run, and returns the weights that it
// asks for. If random is nil they have shapes but no values.
func Declare(random *rand.Rand, build func(Scope)) (*Weights, error) {
	backend, err := cpu.New("", func() int { return 1 })
	if err != nil {
		return nil, err
	}
	w := &Weights{}
	s := Bind(graph.NewGraph(backend, "declare"), w, nil, nil)
	s.declaring, s.random = true, random
	if err := exceptions.TryCatch[error](func() { build(s) }); err != nil {
		return nil, errors.New(err.Error()) // without GoMLX's stack trace
	}
	return w, nil
}

// Graph is the graph that is being built.
func (s Scope) Graph() *graph.Graph { return s.graph }

// In is the scope of a part of the network.
func (s Scope) In(name string) Scope { return Scope{s.binding, s.prefix + name + "/", s.tuning} }

// Training says whether batch norm uses the batch's own statistics.
func (s Scope) Training() bool { return s.momentum != nil && !s.tuning.freezes() }

// Mark names x as the output of a layer that can be extracted.
func (s Scope) Mark(name string, x *Node) *Node {
	s.layers = append(s.layers, NamedLayer{s.prefix + name, x})
	s.tuning.passed(s.prefix + name)
	return x
}

// Layer is the output of a layer that has been built in this scope.
func (s Scope) Layer(name string) *Node {
	i := slices.IndexFunc(s.layers, func(l NamedLayer) bool { return l.Name == s.prefix+name })
	if i < 0 {
		panic(fmt.Errorf("the network has no layer %q", name))
	}
	return s.layers[i].Output
}

// Layers lists the named layers in the order in which they were built.
func (s Scope) Layers() []NamedLayer { return s.layers }

// TakeLayers removes the layers that were named in this scope, and returns them with their names within it.
func (s Scope) TakeLayers() (taken []NamedLayer) {
	s.layers = slices.DeleteFunc(s.layers, func(l NamedLayer) bool {
		name, inside := strings.CutPrefix(l.Name, s.prefix)
		if inside {
			taken = append(taken, NamedLayer{name, l.Output})
		}
		return inside
	})
	return taken
}

// Weight is a trainable tensor. Asking twice for one name gives the same tensor.
func (s Scope) Weight(name string, draw Initializer, dims ...int) *Node {
	if s.tuning.freezes() {
		return s.tensor(s.running, name, draw, dims)
	}
	return s.tensor(s.trained, name, draw, dims)
}

func (s Scope) tensor(v boundVector, name string, draw Initializer, dims []int) *Node {
	name = s.prefix + name
	if v.nodes[name] == nil {
		s.bind(v, name, draw, dims)
	}
	if s.fixed {
		return graph.StopGradient(v.nodes[name])
	}
	return v.nodes[name]
}

// bind makes the node of the tensor with a full name.
func (s Scope) bind(v boundVector, name string, draw Initializer, dims []int) {
	switch i := v.find(name); {
	case i < 0 && s.declaring:
		if first := s.tuning.first(name, dims); first != nil && s.random != nil {
			v.Append(name, dims, first)
			v.Tensors[len(v.Tensors)-1].Pretrained = true
		} else {
			v.add(name, dims, draw, s.random)
		}
		v.nodes[name] = graph.Parameter(s.graph, name, shapes.Make(dtypes.Float32, dims...))
	case i < 0 || !slices.Equal(v.Tensors[i].Dims, dims):
		panic(fmt.Errorf("the weights have no tensor %q of shape %v", name, dims))
	case s.known != nil:
		v.nodes[name] = s.known(v.Values[v.Tensors[i].Offset:][:v.Tensors[i].Size()], dims...)
	default:
		t := v.Tensors[i]
		v.nodes[name] = graph.Reshape(graph.Slice(v.flat, graph.AxisRange(t.Offset, t.Offset+t.Size())), dims...)
	}
}

// Trained lists the trainable tensors whose names have the prefix, in their vector's order.
func (s Scope) Trained(prefix string) []*Node { return s.trained.inOrder(prefix) }

// Running lists the running statistics whose names have the prefix, as this batch has updated them.
func (s Scope) Running(prefix string) []*Node { return s.running.inOrder(prefix) }

func (v boundVector) inOrder(prefix string) []*Node {
	tensors, _, _ := v.under(prefix)
	nodes := make([]*Node, len(tensors))
	for i, t := range tensors {
		nodes[i] = v.nodes[t.Name]
	}
	return nodes
}
