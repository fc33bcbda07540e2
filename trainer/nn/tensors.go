package nn

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

// Channels is the length of the last axis.
func Channels(x *Node) int { return x.Shape().Dimensions[x.Rank()-1] }

// BatchSize is the length of the first axis.
func BatchSize(x *Node) int { return x.Shape().Dimensions[0] }

// SpatialDims is the lengths of the axes between the batch and the channels.
func SpatialDims(x *Node) []int { return x.Shape().Dimensions[1 : x.Rank()-1] }

// PerChannel lines a vector up with the last axis of x, for broadcasting.
func PerChannel(vector, x *Node) *Node { return graph.ExpandLeftToRank(vector, x.Rank()) }

// Flatten makes a matrix with a row for each image.
func Flatten(x *Node) *Node { return graph.Reshape(x, BatchSize(x), -1) }

// Columns is a matrix's columns from to to−1.
func Columns(x *Node, from, to int) *Node { return graph.SliceAxis(x, 1, graph.AxisRange(from, to)) }

// SideBySide joins the columns of matrices.
func SideBySide(matrices ...*Node) *Node { return graph.Concatenate(matrices, 1) }

// EndToEnd joins the values of tensors in one vector.
func EndToEnd(tensors []*Node) *Node {
	flat := make([]*Node, len(tensors))
	for i, t := range tensors {
		flat[i] = graph.Reshape(t, -1)
	}
	return graph.Concatenate(flat, 0)
}

// Inner is the sum of the products of two tensors' values.
func Inner(a, b *Node) *Node { return graph.ReduceAllSum(graph.Mul(a, b)) }

// OneHot makes indicators of a column of class numbers.
func OneHot(class *Node, classes int) *Node {
	numbers := graph.Iota(class.Graph(), BatchShape(class.DType(), BatchSize(class), []int{classes}), 1)
	return graph.ConvertDType(graph.Equal(numbers, class), class.DType())
}

// BatchShape is the shape of n tensors of the given dimensions.
func BatchShape(dtype dtypes.DType, n int, dims []int) shapes.Shape {
	return shapes.Make(dtype, append([]int{n}, dims...)...)
}
