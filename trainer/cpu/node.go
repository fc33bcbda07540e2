package cpu

import (
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A kind is one of the few forms to which GoMLX's ops are lowered.
type kind int

const (
	parameter   kind = iota
	constant         // memory holds the values
	view             // consecutive values of the input, from window.offset
	repeat           // the input again and again: a broadcast along leading axes
	elementwise      // op on one or two inputs; abi.Load copies or converts
	columnSum        // the sum of the input's consecutive pieces of this size
	strided          // the values in a window on the input
	routine          // an op with code of its own, whose inputs are in memory
	product          // a convolution, one of its gradients, or a matrix product
)

// A node is a flat array of values. It has no shape, so reshaping costs nothing.
type node struct {
	kind   kind
	dtype  dtypes.DType
	size   int
	inputs []*node
	origin origin

	op      abi.Op
	memory  []byte
	window  window
	routine func(*frame) func(*team) // compiles it
	conv    *convolution

	// Set by schedule.
	lazy bool  // computed by whatever reads it
	step *step // that computes it; nil if it is lazy or needs no computing

	data unsafe.Pointer // set for each execution, if it is in memory
}

// width is the number of bytes in a stored value. A truth value is a mask as wide as a float32.
func width(dtype dtypes.DType) int {
	if dtype == dtypes.Bool {
		return 4
	}
	return dtype.Size()
}

func (n *node) bytes() int { return n.size * width(n.dtype) }

func (n *node) floats() []float32 { return unsafe.Slice((*float32)(n.data), n.size) }

// at is the address of a float32 value.
func (n *node) at(i int) unsafe.Pointer { return unsafe.Add(n.data, 4*i) }

// streams says whether n takes its i-th input value by value, so that the input need not be in memory.
func (n *node) streams(i int) bool {
	switch n.kind {
	case elementwise, columnSum:
		return true
	case product:
		return i == 0 || n.conv.direction == toWeights
	default:
		return false
	}
}

// owner is the node whose memory n uses.
func (n *node) owner() *node {
	for n.kind == view {
		n = n.inputs[0]
	}
	return n
}

// uniform returns the one value of a constant scalar or its broadcast.
func (n *node) uniform() (float32, bool) {
	for n.kind == repeat || n.kind == elementwise && n.op == abi.Load {
		n = n.inputs[0]
	}
	if n.kind != constant || n.size != 1 {
		return 0, false
	}
	return *(*float32)(start(n.memory)), true
}

// A value is a node with a shape: what GoMLX holds as a compute.Value.
type value struct {
	*node
	shape shapes.Shape
}

func valueOf(v compute.Value) value { return v.(value) }

func (v value) dims() []int { return v.shape.Dimensions }

func (v value) reshape(dims ...int) value { return value{v.node, shapes.Make(v.dtype, dims...)} }
