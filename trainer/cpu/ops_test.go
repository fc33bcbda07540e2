package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/support/exceptions"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/seq"
)

type (
	gnode = graph.Node
	// A build makes a graph's outputs. It multiplies in the given type.
	build func(in []*gnode, products dtypes.DType) []*gnode
)

// randomTensor holds eighths, which bfloat16 holds exactly.
func randomTensor(r *rand.Rand, dims []int) *tensors.Tensor {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	values := make([]float32, size)
	for i := range values {
		values[i] = float32(r.IntN(33)-16) / 8
	}
	return tensors.FromFlatDataAndDimensions(values, dims...)
}

func evaluate(t rapid.TB, backend compute.Backend, products dtypes.DType, f build, seed uint64, dims [][]int) (results [][]float32) {
	r, g := rand.New(rand.NewPCG(seed, 0)), graph.NewGraph(backend, "test")
	var parameters []*gnode
	var inputs []any
	for i, d := range dims {
		input := randomTensor(r, d)
		parameters, inputs = append(parameters, graph.Parameter(g, string(rune('a'+i)), input.Shape())), append(inputs, input)
	}
	if err := g.Compile(f(parameters, products)...); err != nil {
		t.Fatal(err)
	}
	for _, output := range g.Run(inputs...) {
		results = append(results, tensors.MustCopyFlatData[float32](output))
	}
	return results
}

// dirty fills a backend's arena with NaNs, which show if a kernel uses memory that it should not.
func dirty(t rapid.TB, b *Backend) {
	if _, err := b.arenaOf(4 << 20); err != nil {
		t.Fatal(err)
	}
	fillWith((&area{base: start(b.arena)}).floats(0, len(b.arena)/4), []float32{trueWord})
}

// agree checks that every instruction set, in each precision, gives what the
// stock backend gives for random inputs of the shapes, and the same bytes on
// any number of threads.
func agree(t *rapid.T, f build, dims ...[]int) {
	stock, err := gobackend.New("")
	if err != nil {
		t.Fatal(err)
	}
	defer stock.Finalize()
	seed := rapid.Uint64().Draw(t, "seed")
	want := evaluate(t, stock, dtypes.Float32, f, seed, dims)
	for _, set := range InstructionSets() {
		threads := 1
		backend, err := New(set, func() int { return threads })
		if err != nil {
			t.Fatal(err)
		}
		backend.ForOneThread = seed%2 == 1
		for products, tolerance := range map[dtypes.DType]float64{dtypes.Float32: 1e-4, dtypes.BFloat16: 1e-2} {
			if !backend.Capabilities().DTypes[products] {
				continue
			}
			threads = 1
			dirty(t, backend)
			got := evaluate(t, backend, products, f, seed, dims)
			for i := range want {
				if at := mismatch(got[i], want[i], tolerance); at >= 0 {
					t.Fatalf("%s, %s: output %d has %v at %d, want %v", set, products, i, got[i][at], at, want[i][at])
				}
			}
			threads = 3
			if !slices.EqualFunc(got, evaluate(t, backend, products, f, seed, dims), slices.Equal) {
				t.Fatalf("%s, %s: one thread and three disagree", set, products)
			}
		}
		backend.Finalize()
	}
}

// mismatch is the first index at which the values differ by more than the tolerance times the largest, or −1.
func mismatch(got, want []float32, tolerance float64) int {
	scale := 1.0
	for _, v := range want {
		scale = max(scale, math.Abs(float64(v)))
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*scale) {
			return i
		}
	}
	return -1
}

func drawDims(t *rapid.T) []int {
	dims := rapid.SliceOfN(rapid.IntRange(1, 7), 0, 3).Draw(t, "leading")
	return append(dims, rapid.SampledFrom([]int{1, 3, 16, 37, 300, 1000}).Draw(t, "channels"))
}

// drawBroadcast sets some of the axes to 1, or makes a scalar.
func drawBroadcast(t *rapid.T, dims []int) []int {
	if rapid.IntRange(0, 5).Draw(t, "scalar") == 0 {
		return nil
	}
	dims = slices.Clone(dims)
	for axis := range dims {
		if rapid.Bool().Draw(t, "broadcast") {
			dims[axis] = 1
		}
	}
	return dims
}

func float(x *gnode) *gnode    { return graph.ConvertDType(x, dtypes.Float32) }
func positive(x *gnode) *gnode { return graph.AddScalar(graph.Abs(x), 0.5) }
func isPositive(x *gnode) *gnode {
	return graph.GreaterThan(x, graph.ScalarZero(x.Graph(), x.DType()))
}

func TestElementwise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := drawDims(t)
		agree(t, func(in []*gnode, products dtypes.DType) (out []*gnode) {
			a, b := float(graph.ConvertDType(in[0], products)), in[1]
			for _, op := range []func(a, b *gnode) *gnode{
				graph.Add, graph.Sub, graph.Mul, graph.Max, graph.Min, graph.Equal, graph.NotEqual,
				graph.GreaterThan, graph.GreaterOrEqual, graph.LessThan, graph.LessOrEqual,
				func(a, b *gnode) *gnode { return graph.Div(a, positive(b)) },
				func(a, b *gnode) *gnode { return graph.LogicalAnd(isPositive(a), isPositive(b)) },
				func(a, b *gnode) *gnode { return graph.LogicalOr(isPositive(a), graph.LogicalNot(isPositive(b))) },
				func(a, b *gnode) *gnode { return graph.LogicalXor(isPositive(a), isPositive(b)) },
			} {
				out = append(out, float(op(a, b)), float(op(b, a)))
			}
			for _, op := range []func(*gnode) *gnode{graph.Neg, graph.Abs, graph.Sign, graph.Exp, graph.Tanh, graph.Logistic, graph.Erf} {
				out = append(out, op(a))
			}
			for _, op := range []func(*gnode) *gnode{graph.Sqrt, graph.Rsqrt, graph.Log, graph.Log1p} {
				out = append(out, op(positive(a)))
			}
			return append(out, graph.Where(isPositive(graph.Add(a, b)), a, graph.Neg(a)))
		}, dims, drawBroadcast(t, dims))
	})
}

// TestFusion builds random graphs, in which values are shared, summed and broadcast again.
func TestFusion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, plan := drawDims(t), rapid.Uint64().Draw(t, "plan")
		agree(t, func(in []*gnode, _ dtypes.DType) []*gnode {
			r, made := rand.New(rand.NewPCG(plan, 0)), []*gnode{in[0], in[1], graph.BroadcastToDims(in[2], dims...)}
			for range 30 {
				a, b := made[r.IntN(len(made))], made[len(made)-1-r.IntN(3)]
				axes := seq.UpTo(r.IntN(len(dims)) + 1)
				made = append(made, []*gnode{
					graph.MulScalar(graph.Add(a, b), 0.5), graph.Sub(a, graph.MulScalar(b, 0.25)), graph.Max(a, graph.Neg(b)),
					graph.Div(graph.Mul(a, b), positive(b)), graph.Sub(a, graph.ReduceAndKeep(b, graph.ReduceMean, axes...)),
					graph.Reverse(a, axes...),
				}[r.IntN(6)])
			}
			return []*gnode{made[len(made)-1], made[len(made)/2], made[r.IntN(len(made))], in[0]}
		}, dims, dims, drawBroadcast(t, dims))
	})
}

func TestLayoutAndReductions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := drawDims(t)
		order := rapid.Permutation(seq.UpTo(len(dims))).Draw(t, "order")
		axes := order[:rapid.IntRange(1, len(dims)).Draw(t, "axes")]
		var ranges []graph.SliceAxisSpec
		var pads []compute.PadAxis
		for _, dim := range dims {
			from, small := rapid.IntRange(0, dim-1).Draw(t, "from"), rapid.IntRange(0, 2)
			ranges = append(ranges, graph.AxisRange(from, rapid.IntRange(from+1, dim).Draw(t, "to")).Stride(1+small.Draw(t, "stride")))
			pads = append(pads, compute.PadAxis{Start: small.Draw(t, "start"), End: small.Draw(t, "end"), Interior: small.Draw(t, "interior") / 2})
		}
		agree(t, func(in []*gnode, products dtypes.DType) []*gnode {
			x := in[0]
			turned := float(graph.TransposeAllAxes(graph.ConvertDType(x, products), order...))
			return []*gnode{
				turned, graph.Reverse(turned, axes...), graph.Slice(x, ranges...), graph.Slice(graph.Reverse(x, axes...), ranges...),
				graph.Pad(x, graph.ConstAs(x, 7), pads...), graph.Concatenate([]*gnode{x, graph.Neg(x), x}, order[0]),
				graph.Iota(x.Graph(), x.Shape(), order[0]), graph.Reshape(turned, -1),
				graph.ReduceSum(x, axes...), graph.ReduceMax(x, axes...), graph.ReduceAllSum(x), graph.ReduceAllMax(x),
			}
		}, dims)
	})
}

// withGradients returns y, its sum by channel, and the gradients of a weighted sum of it.
func withGradients(y *gnode, inputs ...*gnode) []*gnode {
	y = float(y)
	weights := graph.Reshape(graph.Const(y.Graph(), tensors.MustCopyFlatData[float32](
		randomTensor(rand.New(rand.NewPCG(1, 1)), y.Shape().Dimensions))), y.Shape().Dimensions...)
	return append(autodiff.Gradient(graph.ReduceAllSum(graph.Mul(y, weights)), inputs...), y, graph.ReduceSum(y, seq.UpTo(y.Rank()-1)...))
}

func TestMatrixProducts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{1, 2, 7, 16, 25, 70, 130, 530})
		m, k, n := size.Draw(t, "m"), size.Draw(t, "k"), rapid.IntRange(1, 80).Draw(t, "n")
		leftAxis, rightAxis := rapid.IntRange(0, 1).Draw(t, "left"), rapid.IntRange(0, 1).Draw(t, "right")
		agree(t, func(in []*gnode, products dtypes.DType) []*gnode {
			a, b := graph.ConvertDType(in[0], products), graph.ConvertDType(in[1], products)
			return withGradients(graph.DotGeneral(a, []int{leftAxis}, nil, b, []int{rightAxis}, nil), in...)
		}, slices.Insert([]int{m}, leftAxis, k), slices.Insert([]int{n}, rightAxis, k))
	})
}

type convCase struct {
	x, kernel, strides []int
	pads               [][2]int
	axes               compute.ConvolveAxesConfig
}

// drawConv is now and then large enough to be cut into many tiles.
func drawConv(t *rapid.T, in, kernelIn, out int) (c convCase) {
	rank := rapid.IntRange(1, 3).Draw(t, "rank")
	longest := []int{1: 40, 2: 12, 3: 6}[rank]
	if rapid.IntRange(0, 9).Draw(t, "large") == 0 {
		longest = []int{1: 3000, 2: 56, 3: 15}[rank]
	}
	c.x = []int{rapid.IntRange(1, 5).Draw(t, "batch")}
	for range rank {
		size := rapid.IntRange(1, 5-rank/2-rank/3).Draw(t, "size")
		pad := [2]int{rapid.IntRange(0, size-1).Draw(t, "low"), rapid.IntRange(0, size-1).Draw(t, "high")}
		c.x = append(c.x, max(size-pad[0]-pad[1], longest-rapid.IntRange(0, min(longest-1, 12)).Draw(t, "short")))
		c.kernel, c.pads = append(c.kernel, size), append(c.pads, pad)
		c.strides = append(c.strides, rapid.IntRange(1, 3).Draw(t, "stride"))
	}
	c.x, c.kernel, c.axes = append(c.x, in), append(c.kernel, kernelIn, out), channelsLast(rank)
	return c
}

func channelsLast(rank int) compute.ConvolveAxesConfig {
	return compute.ConvolveAxesConfig{
		InputSpatial: seq.From(1, rank), InputChannels: rank + 1,
		KernelSpatial: seq.UpTo(rank), KernelInputChannels: rank, KernelOutputChannels: rank + 1,
		OutputSpatial: seq.From(1, rank), OutputChannels: rank + 1,
	}
}

var channelCounts = rapid.SampledFrom([]int{1, 2, 3, 5, 8, 16, 17, 33, 70})

// TestConvolutions checks the three forms that a layer and its gradients take, dense and depthwise.
func TestConvolutions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in, out, groups := channelCounts.Draw(t, "in"), channelCounts.Draw(t, "out"), 1
		if rapid.Bool().Draw(t, "depthwise") {
			out, groups = in, in
		}
		c := drawConv(t, in, in/groups, out)
		agree(t, c.threeForms(groups), c.x, c.kernel)
	})
}

// threeForms builds the convolution, its transpose, and the sums of a kernel's gradient.
func (c convCase) threeForms(groups int) build {
	return func(in []*gnode, products dtypes.DType) []*gnode {
		x, kernel := graph.ConvertDType(graph.MulScalar(in[0], 2), products), graph.ConvertDType(in[1], products)
		y := graph.ConvGeneral(x, kernel, c.axes, c.strides, c.pads, nil, nil, groups, 1)
		dx := c.transposed(y, kernel, groups, 1)
		return []*gnode{float(y), dx, graph.ReduceSum(graph.Abs(dx), seq.UpTo(dx.Rank()-1)...), c.weightSums(x, y, groups)}
	}
}

// transposed has the form of the gradient of x. With a sign of 1 and not −1, it reaches further than x does.
func (c convCase) transposed(y, kernel *gnode, groups, sign int) *gnode {
	back := c.axes
	if groups == 1 {
		back.KernelInputChannels, back.KernelOutputChannels = back.KernelOutputChannels, back.KernelInputChannels
	}
	var pads [][2]int
	for axis, pad := range c.pads {
		pads = append(pads, [2]int{c.kernel[axis] - 1 - pad[0], c.kernel[axis] - 1 + sign*pad[1]})
	}
	return float(graph.ConvGeneral(y, graph.Reverse(kernel, back.KernelSpatial...), back, nil, pads, c.strides, nil, groups, 1))
}

// weightSums has the form of a kernel's gradient. The stock backend fails on
// batch groups, so there each channel is summed by itself.
func (c convCase) weightSums(x, y *gnode, groups int) *gnode {
	rank, axes := len(c.strides), c.axes
	if groups > 1 && x.Graph().Backend().Name() != "cpu" {
		var each []*gnode
		for i := range groups {
			each = append(each, c.weightSums(graph.SliceAxis(x, -1, graph.AxisElem(i)), graph.SliceAxis(y, -1, graph.AxisElem(i)), 1))
		}
		return graph.Concatenate(each, -1)
	}
	axes.InputBatch, axes.InputChannels, axes.KernelInputChannels, axes.OutputBatch = rank+1, 0, 0, rank
	axes.KernelSpatial, axes.OutputSpatial = c.axes.InputSpatial, c.axes.KernelSpatial
	return float(graph.ConvGeneral(x, y, axes, nil, c.pads, nil, c.strides, 1, groups))
}

func TestBytesBecomeFloats(t *testing.T) {
	pixels := make([]uint8, 1000)
	for i := range pixels {
		pixels[i] = uint8(i)
	}
	for _, set := range InstructionSets() {
		backend, _ := New(set, func() int { return 1 })
		input, g := tensors.FromValue(pixels), graph.NewGraph(backend, "test")
		if err := g.Compile(graph.Square(float(graph.Parameter(g, "x", input.Shape())))); err != nil {
			t.Fatal(err)
		}
		for i, got := range tensors.MustCopyFlatData[float32](g.Run(input)[0]) {
			if want := float32(i % 256 * (i % 256)); got != want {
				t.Fatalf("%s: value %d is %v, want %v", set, i, got, want)
			}
		}
	}
}

func TestNamesWhatItLacks(t *testing.T) {
	backend, _ := New("", func() int { return 1 })
	err := exceptions.TryCatch[error](func() { graph.Cos(graph.Const(graph.NewGraph(backend, "test"), float32(1))) })
	if !compute.IsNotImplemented(err) || !strings.Contains(err.Error(), "lacks the op Cos") {
		t.Errorf("got %v", err)
	}
}
