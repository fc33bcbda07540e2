// Package trace records a GoMLX graph as a short list of plain ops, which can be stored,
// written in another format, or built again for any batch size with its channels last.
package trace

import (
	"slices"
	"strconv"

	"github.com/dcid/dcid/io/array"
)

// A Program is a function of one input, which is its first op. An op comes after its inputs.
type Program []Op

// A Kind says what an op computes. The kinds that act value by value are the keys
// of unaryOps and binaryOps, and have the names of ONNX's operators.
type Kind string

// The kinds with a form of their own.
const (
	Input Kind = "Input"
	// Weight is the tensor that [WeightName] names, and Scalar has Value everywhere.
	Weight Kind = "Weight"
	Scalar Kind = "Scalar"
	// Reshape and Broadcast give their input the op's Dims. Broadcast keeps its rank.
	Reshape   Kind = "Reshape"
	Broadcast Kind = "Broadcast"
	// Transpose makes its axis i of the input's Axes[i].
	Transpose Kind = "Transpose"
	// Slice has Starts and Strides, and Pad has Pads and Value, for every axis.
	Slice Kind = "Slice"
	Pad   Kind = "Pad"
	// Concat joins along its one axis. The reductions leave their Axes with length 1.
	Concat    Kind = "Concat"
	ReduceSum Kind = "ReduceSum"
	ReduceMax Kind = "ReduceMax"
	Where     Kind = "Where"
	// MatMul multiplies two matrices, or two stacks of them.
	MatMul Kind = "MatMul"
	// Conv and MaxPool take (batch, spatial axes…, channels), and have Window, Strides and Pads
	// for the spatial axes. Conv also has Dilations, Groups and a kernel of (spatial axes…, in, out).
	Conv    Kind = "Conv"
	MaxPool Kind = "MaxPool"
)

// An Op is one step of a Program. Its values are float32, or the truth values of a comparison.
type Op struct {
	Kind Kind  `json:"kind"`
	In   []int `json:"in,omitempty"`
	Dims []int `json:"dims,omitempty"`

	Axes      []int    `json:"axes,omitempty"`
	Starts    []int    `json:"starts,omitempty"`
	Window    []int    `json:"window,omitempty"`
	Strides   []int    `json:"strides,omitempty"`
	Dilations []int    `json:"dilations,omitempty"`
	Pads      [][2]int `json:"pads,omitempty"`
	Groups    int      `json:"groups,omitempty"`
	Value     Number   `json:"value,omitempty"`
	// Fixed marks a weight that training must leave alone, such as batch norm's mean.
	Fixed bool `json:"fixed,omitempty"`
}

// Size is the number of the op's values.
func (op Op) Size() int { return array.Len(op.Dims) }

// WeightName is the name of the tensor of the op at a place in a program.
func WeightName(op int) string { return "op" + strconv.Itoa(op) }

// A Number is stored as text, since JSON has no infinity.
type Number float32

// MarshalText implements [encoding.TextMarshaler].
func (n Number) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(n), 'g', -1, 32), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Number) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 32)
	*n = Number(x)
	return err
}

// Needed marks the given ops, and all that they are computed from.
func (p Program) Needed(results ...int) []bool {
	needed := make([]bool, len(p))
	for _, result := range results {
		needed[result] = true
	}
	for i, op := range slices.Backward(p) {
		for _, in := range op.In {
			needed[in] = needed[in] || needed[i]
		}
	}
	return needed
}

// Varying marks the ops that depend on the input.
func (p Program) Varying() []bool {
	varying := make([]bool, len(p))
	for i, op := range p {
		varying[i] = op.Kind == Input || slices.ContainsFunc(op.In, func(in int) bool { return varying[in] })
	}
	return varying
}

// Placement says where a layer's pixels lie along a spatial axis of the input: the centre of the first
// one's receptive field, and the distance to the next.
func (p Program) Placement(layer, axis int) (first, stride float64) {
	type place struct {
		first, stride float64
		windows       int // on the way here, plus 1; 0 for what does not depend on the input
	}
	places := make([]place, layer+1)
	places[0] = place{0, 1, 1}
	for i, op := range p[:layer+1] {
		at := &places[i]
		for _, in := range op.In {
			// Of two branches, the one with more convolutions counts. A smaller one only scales the channels.
			if places[in].windows > at.windows && (!isElementwise(op.Kind) || p[in].Size() == op.Size()) {
				*at = places[in]
			}
		}
		if at.windows > 0 && axis < len(op.Window) {
			reach := op.Window[axis] - 1
			if op.Kind == Conv {
				reach *= op.Dilations[axis]
			}
			*at = place{at.first + at.stride*(float64(reach)/2-float64(op.Pads[axis][0])), at.stride * float64(op.Strides[axis]), at.windows + 1}
		}
	}
	return places[layer].first, places[layer].stride
}
