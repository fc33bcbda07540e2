// Package adversary makes adversarial examples for a classifier.
package adversary

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// An Attack changes each value of an image by at most Epsilon, so as to raise a
// classifier's cross-entropy. It is projected gradient descent (PGD) along the
// gradient's sign; one step of Epsilon from the image is the fast gradient
// method (FGM). Sizes are in the units that the network sees.
type Attack struct {
	Epsilon, Step float64
	Steps         int
	// Low and High bound the values of an image.
	Low, High float64
	// RandomStart begins at a point drawn uniformly within Epsilon, from Seed and the row.
	RandomStart bool
	Seed        uint64
}

// FGM is the fast gradient method. epsilon is a share of the range from low to high.
func FGM(epsilon, low, high float64) Attack {
	size := epsilon * (high - low)
	return Attack{Epsilon: size, Step: size, Steps: 1, Low: low, High: high}
}

// PGD takes so many steps, each a share of epsilon, which is a share of the range from low to high.
func PGD(epsilon, low, high, step float64, steps int) Attack {
	a := FGM(epsilon, low, high)
	a.Step, a.Steps = step*a.Epsilon, steps
	return a
}

// ValueRange is the values that count as black and white, as a network sees them:
// those of pixels, or else the lowest and the highest in the rows' images.
func ValueRange(set images.Set, rows []int) (low, high float64, err error) {
	if set.Type() == images.Uint8 {
		return images.Black, images.White, nil
	}
	low, high = math.Inf(1), math.Inf(-1)
	for chunk := range slices.Chunk(rows, images.Holdable(set)) {
		loaded, err := images.Load(set, chunk)
		if err != nil {
			return 0, 0, err
		}
		low, high = min(low, float64(slices.Min(loaded.Values))), max(high, float64(slices.Max(loaded.Values)))
	}
	return low, high, nil
}

// Perturb makes an adversarial example of each row. A row's one value is its class.
func (a Attack) Perturb(ctx context.Context, d *trainer.Device, n *arch.Network, data trainer.Data, rows []int) (*images.Floats, error) {
	if err := n.Spec.Takes(data.Images.Shape()); err != nil {
		return nil, err
	}
	values, err := d.Iterate(ctx, &n.Weights, data, rows, trainer.Iteration{
		Steps: a.Steps, Constants: []float32{float32(a.Epsilon), float32(a.Step)},
		Start: func(rows []int) []float32 { return a.start(rows, array.Len(n.Spec.Input)) },
		Step: func(s nn.Scope, x, class, sizes, change *nn.Node) (next, example *nn.Node) {
			epsilon, step := graph.Reshape(graph.Slice(sizes, graph.AxisElem(0))), graph.Reshape(graph.Slice(sizes, graph.AxisElem(1)))
			project := func(change *nn.Node) *nn.Node {
				return graph.ClipScalar(graph.Add(x, graph.Min(graph.Max(change, graph.Neg(epsilon)), epsilon)), a.Low, a.High)
			}
			at := project(change)
			_, logits := n.Spec.Forward(s, at)
			ascent := graph.Sign(autodiff.Gradient(graph.ReduceAllSum(logOddsAgainst(logits, class)), at)[0])
			example = project(graph.Add(graph.Sub(at, x), graph.Mul(ascent, step)))
			return graph.Sub(example, x), example
		},
	})
	return &images.Floats{Dims: n.Spec.Input, Values: values}, err
}

// logOddsAgainst is log((1 − p) / p) for the class's probability p. Its gradient
// points the same way as the cross-entropy's, which rounding destroys when p is near 1.
func logOddsAgainst(logits, class *nn.Node) *nn.Node {
	const excluded = -1e30
	own := nn.OneHot(class, nn.Channels(logits))
	others := graph.Add(logits, graph.MulScalar(own, excluded))
	highest := graph.StopGradient(graph.ReduceAndKeep(others, graph.ReduceMax, 1))
	sum := graph.ReduceAndKeep(graph.Exp(graph.Sub(others, highest)), graph.ReduceSum, 1)
	return graph.Sub(graph.Add(graph.Log(sum), highest), graph.ReduceAndKeep(graph.Mul(logits, own), graph.ReduceSum, 1))
}

// start is the first change to each row's image, of so many values.
func (a Attack) start(rows []int, size int) []float32 {
	change := make([]float32, len(rows)*size)
	if !a.RandomStart {
		return change
	}
	for i, row := range rows {
		r := rand.New(rand.NewPCG(a.Seed, uint64(row)))
		for k := range size {
			change[i*size+k] = float32(a.Epsilon) * (2*r.Float32() - 1)
		}
	}
	return change
}
