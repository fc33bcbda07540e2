package losses

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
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
func DistanceCorrelation(x, y *nn.Node, c Centring) *nn.Node { return nn.Inner(c.unit(x), c.unit(y)) }

// Partial is R* of x and y, once the part along z is taken from both. It nears 0 where z accounts for all of either.
func Partial(x, y, z *nn.Node) *nn.Node {
	const floor = 1e-3
	a, b, c := UCentred.unit(x), UCentred.unit(y), UCentred.unit(z)
	xz, yz := nn.Inner(a, c), nn.Inner(b, c)
	left := func(r *nn.Node) *nn.Node { return graph.AddScalar(graph.OneMinus(graph.Square(r)), floor) }
	return graph.Mul(graph.Sub(nn.Inner(a, b), graph.Mul(xz, yz)), graph.Rsqrt(graph.Mul(left(xz), left(yz))))
}

// SemiPartial is R* of x and y, once the part along z is taken from x. Its gradient treats the denominator as a constant.
func SemiPartial(x, y, z *nn.Node) *nn.Node {
	a, c := distances(x), UCentred.unit(z)
	centred := UCentred.centre(a)
	rest := graph.Sub(centred, graph.Mul(c, nn.Inner(centred, c)))
	return graph.Mul(nn.Inner(rest, UCentred.unit(y)), graph.StopGradient(inverseNorm(rest, a)))
}

// unit is the centred distances between the rows of x, scaled to a norm of 1.
func (c Centring) unit(x *nn.Node) *nn.Node {
	a := distances(x)
	centred := c.centre(a)
	return graph.Mul(centred, inverseNorm(centred, a))
}

func (c Centring) centre(a *nn.Node) *nn.Node {
	n := float64(nn.BatchSize(a))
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

// inverseNorm is 1/‖a‖, or 0 if a is no larger than the rounding error of its source.
func inverseNorm(a, source *nn.Node) *nn.Node {
	const rounding, tiny = 1e-10, 1e-20
	square := nn.Inner(a, a)
	return masked(graph.Rsqrt, square, graph.GreaterThan(square, graph.AddScalar(graph.MulScalar(nn.Inner(source, source), rounding), tiny)))
}

// masked is f(x) where ok and 0 elsewhere. Neither f nor its gradient meets the other values.
func masked(f func(*nn.Node) *nn.Node, x, ok *nn.Node) *nn.Node {
	return graph.Where(ok, f(graph.Where(ok, x, graph.OnesLike(x))), graph.ZerosLike(x))
}

// distances is the Euclidean distance between every two rows.
//
// Squared distances come from inner products, so their rounding error is relative
// to the rows' squared norms. Rows closer than that have a distance and a gradient of 0.
func distances(x *nn.Node) *nn.Node {
	const rounding = 1e-6
	// Distances do not depend on the centre, but their rounding does.
	x = graph.Sub(x, graph.StopGradient(nn.PerChannel(graph.ReduceMean(x, 0), x)))
	products := graph.DotGeneral(x, []int{1}, nil, x, []int{1}, nil)
	own := outerSum(graph.ReduceSum(graph.Mul(products, eye(products)), 0))
	squares := graph.Sub(own, graph.MulScalar(products, 2))
	return masked(graph.Sqrt, squares, graph.GreaterThan(squares, graph.MulScalar(own, rounding)))
}

// outerSum is the matrix of v[k] + v[l].
func outerSum(v *nn.Node) *nn.Node {
	return graph.Add(graph.Reshape(v, -1, 1), graph.Reshape(v, 1, -1))
}

// eye is the identity matrix of a square matrix's shape.
func eye(a *nn.Node) *nn.Node {
	numbers := graph.Iota(a.Graph(), nn.BatchShape(a.DType(), nn.BatchSize(a), nil), 0)
	return graph.ConvertDType(graph.Equal(graph.Reshape(numbers, -1, 1), graph.Reshape(numbers, 1, -1)), a.DType())
}
