package trainer

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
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
	// RandomStart begins at a point drawn evenly within Epsilon, from Seed and the row.
	RandomStart bool
	Seed        uint64
}

// Perturb makes an adversarial example of each row. A row's one value is its class.
func (d *Device) Perturb(ctx context.Context, n *Network, data Data, rows []int, a Attack) (*images.Floats, error) {
	if err := n.Spec.takes(data.Images); err != nil {
		return nil, err
	}
	examples := &images.Floats{Dims: n.Spec.Input}
	if len(rows) == 0 {
		return examples, nil
	}
	f, size := &feed{Data: data, device: d}, min(len(rows), d.inferenceBatch(data.Images))
	program, err := a.compile(n, f, size)
	if err != nil {
		return nil, err
	}
	defer program.Finalize()
	fixed, err := d.upload(n.Weights.Trained.Values, n.Weights.Running.Values, []float32{float32(a.Epsilon), float32(a.Step)})
	if err != nil {
		return nil, err
	}
	defer fixed.free()
	for _, b := range f.inBatches(ctx, rows, size) {
		if b.err != nil {
			return nil, b.err
		}
		values, err := a.descend(ctx, f, program, slices.Concat(fixed, b.inputs), b.rows)
		if err != nil {
			return nil, err
		}
		examples.Values = append(examples.Values, values...)
	}
	examples.Values = examples.Values[:len(rows)*array.Len(n.Spec.Input)]
	return examples, nil
}

// compile builds one step. Its last input is the change so far. It returns the new change, and the changed images.
func (a Attack) compile(n *Network, f *feed, size int) (compute.Executable, error) {
	return f.device.compile("attack", func(g *graph.Graph) []*Node {
		s, sizes := weightParameters(g, &n.Weights), vectorParameter(g, "sizes", 2)
		epsilon, step := graph.Reshape(graph.Slice(sizes, graph.AxisElem(0))), graph.Reshape(graph.Slice(sizes, graph.AxisElem(1)))
		x, class := f.parameters(g, size)
		allowed := func(change *Node) *Node {
			return graph.ClipScalar(graph.Add(x, graph.Min(graph.Max(change, graph.Neg(epsilon)), epsilon)), a.Low, a.High)
		}
		at := allowed(graph.ReshapeWithShape(vectorParameter(g, "change", x.Shape().Size()), x.Shape()))
		_, logits := n.Spec.Forward(s, at)
		ascent := graph.Sign(autodiff.Gradient(graph.ReduceAllSum(logOddsAgainst(logits, class)), at)[0])
		next := allowed(graph.Add(graph.Sub(at, x), graph.Mul(ascent, step)))
		return []*Node{graph.Reshape(graph.Sub(next, x), -1), next}
	})
}

// logOddsAgainst is log((1 − p) / p) for the class's probability p. Its gradient
// points the same way as the cross-entropy's, which rounding destroys when p is near 1.
func logOddsAgainst(logits, class *Node) *Node {
	const excluded = -1e30
	own := oneHot(class, channels(logits))
	others := graph.Add(logits, graph.MulScalar(own, excluded))
	highest := graph.StopGradient(graph.ReduceAndKeep(others, graph.ReduceMax, 1))
	sum := graph.ReduceAndKeep(graph.Exp(graph.Sub(others, highest)), graph.ReduceSum, 1)
	return graph.Sub(graph.Add(graph.Log(sum), highest), graph.ReduceAndKeep(graph.Mul(logits, own), graph.ReduceSum, 1))
}

// descend takes all the steps on one batch, and returns its examples.
func (a Attack) descend(ctx context.Context, f *feed, program compute.Executable, inputs buffers, rows []int) ([]float32, error) {
	values := a.start(rows, array.Len(f.Images.Shape()))
	latest, err := f.device.upload(values)
	defer func() { latest.free() }()
	for step := 0; step < a.Steps && err == nil; step++ {
		earlier := latest
		latest, err = f.execute(program, len(rows), append(inputs, earlier[0]), nil)
		earlier.free()
		if err == nil {
			err = ctx.Err()
		}
	}
	if err != nil {
		return nil, err
	}
	return values, latest[1:].download(values)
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
