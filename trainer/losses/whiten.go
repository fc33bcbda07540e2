package losses

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// whitenedTogether is the most columns that are decorrelated as one group, whose cost grows with their cube.
const whitenedTogether = 128

// Whiten gives every direction of a batch the same variance, by the running covariance of the training batches.
//
// Distances are ruled by the directions of most variance, so a network can lower a distance correlation
// by moving what it knows into faint ones, where a probe still reads it. Whitened, no direction is faint.
func Whiten(s nn.Scope, x *nn.Node) *nn.Node {
	var groups []*nn.Node
	for from := 0; from < nn.Channels(x); from += whitenedTogether {
		group := centered(nn.Columns(x, from, min(from+whitenedTogether, nn.Channels(x))))
		covariance := graph.MulScalar(graph.DotGeneral(group, []int{0}, nil, group, []int{0}, nil), 1/float64(nn.BatchSize(x)))
		groups = append(groups, graph.DotProduct(group, whitening(s.Tracked(fmt.Sprint("covariance", len(groups)+1), covariance))))
	}
	return nn.SideBySide(groups...)
}

// whitening is the matrix that standardises columns of this covariance, and then
// multiplies them by the inverse square root of their correlation matrix.
func whitening(covariance *nn.Node) *nn.Node {
	const (
		// A column with less than this share of the mean variance counts as constant.
		negligible, tiny = 1e-4, 1e-12
		// The ridge is a share of the correlation matrix's norm, and covers the rounding of TF32 products.
		ridge = 5e-4
		// Each step of the Newton–Schulz iteration multiplies a small eigenvalue by 9/4, until it is 1.
		steps = 12
	)
	identity := eye(covariance)
	variances := graph.ReduceSum(graph.Mul(covariance, identity), 0)
	perSD := graph.Rsqrt(graph.Add(graph.AddScalar(variances, tiny), graph.MulScalar(graph.ReduceAllMean(variances), negligible)))
	rows := graph.Reshape(perSD, -1, 1)
	correlation := graph.Mul(graph.Mul(covariance, rows), graph.Reshape(perSD, 1, -1))
	perNorm := graph.Rsqrt(graph.AddScalar(nn.Inner(correlation, correlation), 1))
	root, inverse := graph.Add(graph.Mul(correlation, perNorm), graph.MulScalar(identity, ridge)), identity
	for range steps {
		step := graph.Sub(graph.MulScalar(identity, 1.5), graph.MulScalar(graph.DotProduct(inverse, root), 0.5))
		root, inverse = graph.DotProduct(root, step), graph.DotProduct(step, inverse)
	}
	return graph.Mul(inverse, graph.Mul(rows, graph.Sqrt(perNorm)))
}
