package trainer

import (
	"github.com/gomlx/gomlx/core/graph"
)

// A Centring is how a matrix of distances is centred.
type Centring int

const (
	// DoubleCentred gives dCor², the paper's penalty. It is biased upward in a
	// small batch, and a network can lower it by concentrating its variance.
	DoubleCentred Centring = iota
	// UCentred gives R*, which is near 0 for independent variables in a batch of
	// any size, and is 0 for fewer than 4 rows.
	UCentred
)

// DistanceCorrelation is the cosine of the centred distance matrices of x and
// y, which have the same rows. It is 0 if either is constant, and its gradient
// is finite also where rows coincide.
func DistanceCorrelation(x, y *Node, c Centring) *Node { return inner(c.unit(x), c.unit(y)) }

// semiPartial is R* of x and y, once the part along z is taken from x. Its gradient takes the denominator for a constant.
func semiPartial(x, y, z *Node) *Node {
	a, c := distances(x), UCentred.unit(z)
	centred := UCentred.centre(a)
	rest := graph.Sub(centred, graph.Mul(c, inner(centred, c)))
	return graph.Mul(inner(rest, UCentred.unit(y)), graph.StopGradient(inverseNorm(rest, a)))
}

// unit is the centred distances between the rows of x, scaled to a norm of 1.
func (c Centring) unit(x *Node) *Node {
	a := distances(x)
	centred := c.centre(a)
	return graph.Mul(centred, inverseNorm(centred, a))
}

func (c Centring) centre(a *Node) *Node {
	n := float64(rowCount(a))
	rows, all, kept := n, n*n, graph.OnesLike(a)
	if c == UCentred {
		if n < 4 {
			return graph.MulScalar(a, 0)
		}
		rows, all, kept = n-2, (n-1)*(n-2), graph.OneMinus(eye(a))
	}
	sums := graph.ReduceSum(a, 0)
	shift := graph.Sub(graph.MulScalar(sums, 1/rows), graph.MulScalar(graph.ReduceAllSum(sums), 0.5/all))
	return graph.Mul(graph.Sub(a, outerSum(shift)), kept)
}

// inverseNorm is 1/‖a‖, or 0 if a is only what rounding has left of its source.
func inverseNorm(a, source *Node) *Node {
	const rounding, tiny = 1e-10, 1e-20
	square := inner(a, a)
	return safely(graph.Rsqrt, square, graph.GreaterThan(square, graph.AddScalar(graph.MulScalar(inner(source, source), rounding), tiny)))
}

// safely is f(x) where ok and 0 elsewhere. Neither f nor its gradient meets the other values.
func safely(f func(*Node) *Node, x, ok *Node) *Node {
	return graph.Where(ok, f(graph.Where(ok, x, graph.OnesLike(x))), graph.ZerosLike(x))
}

// distances is the Euclidean distance between every two rows.
//
// Squares come from inner products, and so are uncertain by a share of the
// rows' own. Rows that are closer than that count as one, with a gradient of 0.
func distances(x *Node) *Node {
	const rounding = 1e-6
	// Distances do not depend on the centre, but their rounding does.
	x = graph.Sub(x, graph.StopGradient(perChannel(graph.ReduceMean(x, 0), x)))
	products := graph.DotGeneral(x, []int{1}, nil, x, []int{1}, nil)
	own := outerSum(graph.ReduceSum(graph.Mul(products, eye(products)), 0))
	squares := graph.Sub(own, graph.MulScalar(products, 2))
	return safely(graph.Sqrt, squares, graph.GreaterThan(squares, graph.MulScalar(own, rounding)))
}

// outerSum is the matrix of v[k] + v[l].
func outerSum(v *Node) *Node { return graph.Add(graph.Reshape(v, -1, 1), graph.Reshape(v, 1, -1)) }

// eye is the identity matrix of a square matrix's shape.
func eye(a *Node) *Node {
	numbers := graph.Iota(a.Graph(), batchOf(a.DType(), rowCount(a), nil), 0)
	return graph.ConvertDType(graph.Equal(graph.Reshape(numbers, -1, 1), graph.Reshape(numbers, 1, -1)), a.DType())
}
