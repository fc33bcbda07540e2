package trainer

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

// Node is a value in a GoMLX graph.
type Node = graph.Node

// A Scope gives layers their weights, by name, while a graph is built. Like
// GoMLX's own graph functions, its methods panic on a mistake, and the
// functions of this package that build graphs return that as an error.
type Scope struct {
	*binding
	prefix string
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
	layers    []layer
}

type boundVector struct {
	*Vector
	flat  *Node
	nodes map[string]*Node
}

type layer struct {
	name   string
	output *Node
}

// bind makes a scope over weights whose two vectors are the given nodes.
func bind(g *graph.Graph, w *Weights, trained, running *Node) Scope {
	return Scope{binding: &binding{
		graph: g, products: dtypes.Float32,
		trained: boundVector{&w.Trained, trained, map[string]*Node{}},
		running: boundVector{&w.Running, running, map[string]*Node{}},
	}}
}

// In is the scope of a part of the network.
func (s Scope) In(name string) Scope { return Scope{s.binding, s.prefix + name + "/"} }

// Training says whether batch norm uses the batch's own statistics.
func (s Scope) Training() bool { return s.momentum != nil }

// mark names x as the output of a layer that can be extracted.
func (s Scope) mark(name string, x *Node) *Node {
	s.layers = append(s.layers, layer{s.prefix + name, x})
	return x
}

// Layer is the output of a layer that has been built in this scope.
func (s Scope) Layer(name string) *Node {
	i := slices.IndexFunc(s.layers, func(l layer) bool { return l.name == s.prefix+name })
	if i < 0 {
		panic(fmt.Errorf("the network has no layer %q", name))
	}
	return s.layers[i].output
}

func (s Scope) weight(name string, draw initializer, dims ...int) *Node {
	return s.tensor(s.trained, name, draw, dims)
}

func (s Scope) tensor(v boundVector, name string, draw initializer, dims []int) *Node {
	name = s.prefix + name
	if node, ok := v.nodes[name]; ok {
		return node
	}
	switch i := v.find(name); {
	case i < 0 && s.declaring:
		v.add(name, dims, draw, s.random)
		v.nodes[name] = graph.Parameter(s.graph, name, shapes.Make(dtypes.Float32, dims...))
	case i < 0 || !slices.Equal(v.Tensors[i].Dims, dims):
		panic(fmt.Errorf("the weights have no tensor %q of shape %v", name, dims))
	default:
		t := v.Tensors[i]
		v.nodes[name] = graph.Reshape(graph.Slice(v.flat, graph.AxisRange(t.Offset, t.Offset+t.Size())), dims...)
	}
	return v.nodes[name]
}

// inOrder lists the tensors whose names have the prefix, as they stand now.
func (v boundVector) inOrder(prefix string) []*Node {
	tensors, _, _ := v.under(prefix)
	nodes := make([]*Node, len(tensors))
	for i, t := range tensors {
		nodes[i] = v.nodes[t.Name]
	}
	return nodes
}

// own is the part of a vector like v that belongs to the tensors with the prefix.
func (v boundVector) own(prefix string, vector *Node) *Node {
	if _, from, to := v.under(prefix); to-from < v.Size() {
		return graph.Slice(vector, graph.AxisRange(from, to))
	}
	return vector
}

// replace puts new values in that part.
func (v boundVector) replace(prefix string, vector, values *Node) *Node {
	_, from, to := v.under(prefix)
	if from > 0 {
		values = flatten([]*Node{graph.Slice(vector, graph.AxisRange(0, from)), values})
	}
	if to < v.Size() {
		values = flatten([]*Node{values, graph.Slice(vector, graph.AxisRange(to))})
	}
	return values
}

// flatten puts tensors end to end.
func flatten(tensors []*Node) *Node {
	flat := make([]*Node, len(tensors))
	for i, t := range tensors {
		flat[i] = graph.Reshape(t, -1)
	}
	return graph.Concatenate(flat, 0)
}
