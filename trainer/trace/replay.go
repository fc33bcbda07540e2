package trace

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/nn"
)

var unaryOps = map[Kind]func(*nn.Node) *nn.Node{
	"Abs": graph.Abs, "Neg": graph.Neg, "Sign": graph.Sign, "Sqrt": graph.Sqrt, "Reciprocal": graph.Reciprocal, "Exp": graph.Exp,
	"Log": graph.Log, "Tanh": graph.Tanh, "Sigmoid": graph.Logistic, "Erf": graph.Erf, "Not": graph.LogicalNot,
}

var binaryOps = map[Kind]func(a, b *nn.Node) *nn.Node{
	"Add": graph.Add, "Sub": graph.Sub, "Mul": graph.Mul, "Div": graph.Div, "Max": graph.Max, "Min": graph.Min,
	"Greater": graph.GreaterThan, "GreaterOrEqual": graph.GreaterOrEqual, "Less": graph.LessThan, "LessOrEqual": graph.LessOrEqual,
	"Equal": graph.Equal, "And": graph.LogicalAnd, "Or": graph.LogicalOr, "Xor": graph.LogicalXor,
}

func isElementwise(kind Kind) bool {
	return unaryOps[kind] != nil || binaryOps[kind] != nil || kind == Where
}

// Rectifies reports whether an op is a ReLU, and of which of its inputs.
func (p Program) Rectifies(op Op) (input int, ok bool) {
	if op.Kind != "Max" {
		return 0, false
	}
	for i, in := range op.In {
		for p[in].Kind == Broadcast {
			in = p[in].In[0]
		}
		if other := op.In[1-i]; p[in].Kind == Scalar && p[in].Value == 0 && slices.Equal(p[other].Dims, op.Dims) {
			return other, true
		}
	}
	return 0, false
}

// A Tensor is an op's values for each image of a batch. Its axes are moved only when an op
// needs that, so a network that was written with its channels first runs with them last.
type Tensor struct {
	// node has an axis for the batch, of length 1 if no image has a say, and then the op's axes in this order.
	node        *nn.Node
	dims, order []int
}

func inOrder(node *nn.Node, dims, order []int) Tensor {
	return Tensor{graph.Reshape(node, append([]int{nn.BatchSize(node)}, seq.Pick(dims, order)...)...), dims, order}
}

func rowMajor(node *nn.Node, dims []int) Tensor { return inOrder(node, dims, seq.UpTo(len(dims))) }

// long leaves out the axes of length 1, which are free to move.
func long(dims, axes []int) []int {
	return slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return dims[axis] == 1 })
}

// Arranged has the op's axes in the given order.
func (t Tensor) Arranged(order []int) Tensor {
	if slices.Equal(long(t.dims, order), long(t.dims, t.order)) {
		return inOrder(t.node, t.dims, order)
	}
	return Tensor{graph.TransposeAllAxes(t.node, append([]int{0}, t.places(order)...)...), t.dims, order}
}

// Shaped gives each image's values a shape. It also returns the same tensor, computed by way of that node.
func (t Tensor) Shaped(dims ...int) (*nn.Node, Tensor) {
	node := graph.Reshape(t.node, append([]int{t.rows()}, dims...)...)
	return node, inOrder(node, t.dims, t.order)
}

func (t Tensor) rows() int { return nn.BatchSize(t.node) }

// places tells where the op's axes are in the node.
func (t Tensor) places(axes []int) (places []int) {
	for _, axis := range axes {
		places = append(places, 1+slices.Index(t.order, axis))
	}
	return places
}

func (t Tensor) rowMajor() *nn.Node { return t.Arranged(seq.UpTo(len(t.dims))).node }

// merged makes one axis of the batch and the op's first axis.
func (t Tensor) merged() *nn.Node {
	return graph.Reshape(t.rowMajor(), append([]int{t.rows() * t.dims[0]}, t.dims[1:]...)...)
}

func (t Tensor) forRows(rows int) Tensor {
	t.node = graph.BroadcastToDims(t.node, append([]int{rows}, seq.Pick(t.dims, t.order)...)...)
	return t
}

func (t Tensor) reshape(dims []int) Tensor {
	from, to := long(t.dims, seq.UpTo(len(t.dims))), long(dims, seq.UpTo(len(dims)))
	if !slices.Equal(seq.Pick(t.dims, from), seq.Pick(dims, to)) {
		return rowMajor(t.rowMajor(), dims)
	}
	order := seq.UpTo(len(dims))
	for i, axis := range long(t.dims, t.order) {
		order[to[i]] = to[slices.Index(from, axis)]
	}
	return inOrder(t.node, dims, order)
}

// Replay builds the ops that the results need, for a batch of inputs, from a program that was recorded
// on one. So no image can affect another's values. visit may replace each op's tensor by an equal one.
func (p Program) Replay(s nn.Scope, x *nn.Node, results []int, visit func(op int, t Tensor) Tensor) {
	tensors := make([]Tensor, len(p))
	for i, needed := range p.Needed(results...) {
		if !needed {
			continue
		}
		switch op := p[i]; op.Kind {
		case Input:
			tensors[i] = rowMajor(x, op.Dims)
		case Scalar:
			tensors[i] = rowMajor(graph.Const(s.Graph(), []float32{float32(op.Value)}), op.Dims)
		case Weight:
			tensors[i] = rowMajor(graph.Reshape(s.Given(WeightName(i), op.Fixed, op.Dims...), 1, op.Size()), op.Dims)
		default:
			if in, ok := p.Rectifies(op); ok {
				tensors[i] = inOrder(nn.ReLU.Apply(tensors[in].node), op.Dims, tensors[in].order)
			} else {
				tensors[i] = op.build(s, seq.Pick(tensors, op.In))
			}
		}
		tensors[i] = visit(i, tensors[i])
	}
}

func (op Op) build(s nn.Scope, in []Tensor) Tensor {
	x, rows := in[0], 1
	for _, t := range in {
		rows = max(rows, t.rows())
	}
	like := func(node *nn.Node) Tensor { return inOrder(node, op.Dims, x.order) }
	split := func(node *nn.Node) Tensor { return rowMajor(graph.Reshape(node, rows, op.Size()), op.Dims) }
	switch op.Kind {
	case Reshape:
		return x.reshape(op.Dims)
	case Transpose:
		return Tensor{x.node, op.Dims, seq.Pick(inverse(op.Axes), x.order)}
	case Broadcast:
		return Tensor{x.node, op.Dims, x.order}.forRows(rows)
	case Slice:
		ranges := []graph.SliceAxisSpec{graph.AxisRange()}
		for _, axis := range x.order {
			ranges = append(ranges, graph.AxisRange(op.Starts[axis], op.Limit(axis)).Stride(op.Strides[axis]))
		}
		return like(graph.Slice(x.node, ranges...))
	case Pad:
		pads := []compute.PadAxis{{}}
		for _, pad := range seq.Pick(op.Pads, x.order) {
			pads = append(pads, compute.PadAxis{Start: pad[0], End: pad[1]})
		}
		return like(graph.Pad(x.node, graph.Scalar(s.Graph(), dtypes.Float32, float64(op.Value)), pads...))
	case ReduceSum:
		return like(graph.ReduceSum(x.node, x.places(op.Axes)...))
	case ReduceMax:
		return like(graph.ReduceMax(x.node, x.places(op.Axes)...))
	case Concat:
		x = largest(in)
		parts := make([]*nn.Node, len(in))
		for i, t := range in {
			parts[i] = t.Arranged(x.order).forRows(rows).node
		}
		return like(graph.Concatenate(parts, x.places(op.Axes)[0]))
	case MatMul:
		if len(op.Dims) == 2 && in[1].rows() == 1 {
			return split(s.MatMul(x.merged(), in[1].merged()))
		}
		stack := func(t Tensor) *nn.Node {
			return graph.Reshape(t.forRows(rows).rowMajor(), -1, t.dims[len(t.dims)-2], t.dims[len(t.dims)-1])
		}
		return split(s.MatMul(stack(x), stack(in[1])))
	case Conv:
		return split(s.Convolve(x.merged(), in[1].merged(), op.Strides, op.Dilations, op.Pads, op.Groups))
	case MaxPool:
		return split(graph.MaxPool(x.merged()).WindowPerAxis(op.Window...).StridePerAxis(op.Strides...).PaddingPerDim(op.Pads).Done())
	}
	return op.elementwise(in, rows)
}

// Limit is the place after the last that a slice takes along an axis.
func (op Op) Limit(axis int) int { return op.Starts[axis] + (op.Dims[axis]-1)*op.Strides[axis] + 1 }

// largest is the tensor whose order the others take.
func largest(in []Tensor) Tensor {
	return slices.MaxFunc(in, func(a, b Tensor) int { return array.Len(a.dims) + len(a.dims) - array.Len(b.dims) - len(b.dims) })
}

func (op Op) elementwise(in []Tensor, rows int) Tensor {
	order, nodes := largest(in).order, make([]*nn.Node, len(in))
	for i, t := range in {
		if len(t.dims) == 0 {
			t = t.reshape(ones(len(order)))
		}
		if t = t.Arranged(order); op.Kind == Where {
			t = Tensor{t.node, op.Dims, order}.forRows(rows)
		}
		nodes[i] = t.node
	}
	switch {
	case op.Kind == Where:
		return inOrder(graph.Where(nodes[0], nodes[1], nodes[2]), op.Dims, order)
	case unaryOps[op.Kind] != nil:
		return inOrder(unaryOps[op.Kind](nodes[0]), op.Dims, order)
	case binaryOps[op.Kind] != nil:
		return inOrder(binaryOps[op.Kind](nodes[0], nodes[1]), op.Dims, order)
	}
	panic(fmt.Errorf("the network has the op %q, which this dcid lacks; use a newer dcid", op.Kind))
}
