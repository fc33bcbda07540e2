package trainer

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

// Tensors are channels-last: (batch, spatial axes…, channels).

func channels(x *Node) int { return x.Shape().Dimensions[x.Rank()-1] }

func rowCount(x *Node) int { return x.Shape().Dimensions[0] }

func spatialDims(x *Node) []int { return x.Shape().Dimensions[1 : x.Rank()-1] }

// perChannel lines a vector up with the last axis of x.
func perChannel(vector, x *Node) *Node { return graph.ExpandLeftToRank(vector, x.Rank()) }

func columnsOf(x *Node, from, to int) *Node { return graph.SliceAxis(x, 1, graph.AxisRange(from, to)) }

func sideBySide(columns ...*Node) *Node { return graph.Concatenate(columns, 1) }

func inner(a, b *Node) *Node { return graph.ReduceAllSum(graph.Mul(a, b)) }

func batchOf(dtype dtypes.DType, n int, dims []int) shapes.Shape {
	return shapes.Make(dtype, append([]int{n}, dims...)...)
}
