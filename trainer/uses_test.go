package trainer

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// classification is a training of one step on three classes.
func classification(model string, shape ...int) (Spec, *Training) {
	spec, training := regression(model, 0.25, newNoise(9, shape...), 9)
	spec.Outputs = 3
	training.Data.Values, training.Loss = slices.Repeat([]float32{2, 0, 1}, 3), spec.Supervised(CrossEntropy)
	return spec, training
}

func classifier(t *testing.T, model string, shape ...int) (*Network, *Training) {
	spec, training := classification(model, shape...)
	result, err := open(t, "cpu", 1).Train(t.Context(), training)
	check(t, err)
	return &Network{spec, result.Weights}, training
}

func collect(all *[]float32) func([]float32) error {
	return func(values []float32) error {
		*all = append(*all, values...)
		return nil
	}
}

func TestCrossEntropy(t *testing.T) {
	got := make([]float32, 2)
	check(t, open(t, "cpu", 1).evaluate(2, [][]float32{{1, 2, 3, 1000, 0, -1000}, {0, 1}}, [][]float32{got}, func(in []*Node) []*Node {
		return []*Node{CrossEntropy(in[0], in[1])}
	}))
	if want := math.Log(1 + math.E + math.E*math.E); math.Abs(float64(got[0])-want) > 1e-6 || got[1] != 1000 {
		t.Errorf("got %v, want %v and 1000", got, want)
	}
}

func TestPenalisedLossesAgreeAcrossBackends(t *testing.T) {
	penalty := Penalty{Weight: 2, Centring: UCentred, Tap: Tap{Layer: "conv1", Most: 40}}
	for name, change := range map[string]func(Spec, *Training){
		"independent": func(spec Spec, t *Training) {
			t.Data, t.Loss = t.Data.With(dependent(1, 9, 3)), spec.Independent(CrossEntropy, penalty, 1, 2)
		},
		"pair": func(spec Spec, t *Training) {
			t.Loss, t.Blocks, t.Rate = spec.Pair(CrossEntropy, penalty), PairBlocks, 1e-7
		},
		"disentangler": func(spec Spec, t *Training) {
			t.Data = t.Data.With(slices.Repeat([]float32{1, 0.5, 0, 0, 0, 1, 1, -1, 1}, 3))
			spec.Width = 0.125
			t.Loss = Disentangler{Spec: spec, Classes: []int{3, 0}, Penalty: penalty, Drawing: 1}.Loss
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec, training := classification("encoder2d", 13, 12, 2)
			change(spec, training)
			want := firstGradient(t, open(t, "cpu", 2), training)
			onOtherBackends(t, func(t *testing.T, d *Device) {
				if gap := distance(firstGradient(t, d, training), want); !(gap < 5e-3) {
					t.Errorf("the gradient differs by %.2g of its size", gap)
				}
			})
		})
	}
}

func TestAPairWithoutAPenaltyIsTwoTrainings(t *testing.T) {
	d := open(t, "cpu", 1)
	spec, training := classification("resnet3d", 5, 6, 7, 1)
	training.Epochs = 3
	alone, err := d.Train(t.Context(), training)
	check(t, err)
	training.Loss, training.Blocks = spec.Pair(CrossEntropy, Penalty{Tap: Tap{Layer: FeaturesLayer}}), PairBlocks
	pair, err := d.Train(t.Context(), training)
	check(t, err)
	first, second := pair.Weights.Part(PairBlocks[0]), pair.Weights.Part(PairBlocks[1])
	if gap := max(distance(first.Trained.Values, alone.Weights.Trained.Values), distance(first.Running.Values, alone.Weights.Running.Values)); !(gap < 1e-4) {
		t.Errorf("the first network differs from one trained alone by %.2g", gap)
	}
	if !reflect.DeepEqual(second.Trained.Tensors, alone.Weights.Trained.Tensors) || distance(second.Trained.Values, first.Trained.Values) < 0.1 {
		t.Error("the second network is not another of the same form")
	}
}

func TestALaterBlockSeesTheEarlierOnesUpdate(t *testing.T) {
	_, training := classification("encoder2d", 4, 4, 1)
	training.Rate, training.Blocks = 0.5, []string{"a", "b"}
	training.Loss = func(s Scope, _, values *Node) *Node {
		scalar := func(s Scope, start float32) *Node {
			s.tensor(s.running, "unused", always(0), []int{1})
			return graph.Reshape(s.weight("w", always(start), 1))
		}
		return graph.Add(graph.ZerosLike(graph.Reshape(values, -1)), graph.Mul(scalar(s.In("a"), 2), scalar(s.In("b"), 3)))
	}
	// Adam's first step is the rate, which takes a from 2 to 1.5.
	if got := firstGradient(t, open(t, "cpu", 1), training); distance(got, []float64{3, 1.5}) > 1e-5 {
		t.Errorf("the gradients of a·b are %v, want 3 and 1.5", got)
	}
}

// A transposed convolution is linear in its input and in its kernel, so each gradient's inner product with any value is the result for that value.
func TestTransposedConvolutionGradients(t *testing.T) {
	for _, dims := range [][]int{{8, 7, 3}, {5, 2, 1, 2}} {
		coarse := []int{2}
		for _, dim := range dims[:len(dims)-1] {
			coarse = append(coarse, (dim+1)/2)
		}
		coarse = append(coarse, 4)
		kernel := Tensor{Name: "weight", Dims: append(slices.Repeat([]int{4}, len(dims)-1), dims[len(dims)-1], 4)}
		run := func(y, k []float32) (value float64, gradients [][]float32) {
			results := [][]float32{make([]float32, len(y)), make([]float32, len(k)), {0}}
			check(t, open(t, "cpu", 1).evaluate(1, [][]float32{y, k, dependent(3, 2, array.Len(dims))}, results, func(in []*Node) []*Node {
				s := bind(in[0].Graph(), &Weights{Trained: Vector{Tensors: []Tensor{kernel}}}, graph.Reshape(in[1], -1), nil)
				image := s.double(graph.Reshape(in[0], coarse...), dims)
				sum := inner(image, graph.ReshapeWithShape(in[2], image.Shape()))
				return append(autodiff.Gradient(sum, in[0], s.trained.nodes["weight"]), sum)
			}))
			return float64(results[2][0]), results
		}
		y, k := dependent(1, array.Len(coarse), 1), dependent(2, kernel.Size(), 1)
		otherY, otherK := dependent(4, len(y), 1), dependent(5, len(k), 1)
		_, gradients := run(y, k)
		forY, _ := run(otherY, k)
		forK, _ := run(y, otherK)
		if gap := distance([]float64{dot(gradients[0], otherY), dot(gradients[1], otherK)}, []float64{forY, forK}); !(gap < 1e-4) {
			t.Errorf("%v: the gradients are off by %.2g", dims, gap)
		}
	}
}

func TestInputGradientsMatchFiniteDifferences(t *testing.T) {
	n, training := classifier(t, "resnet2d", 9, 8, 2)
	image, err := images.Load(training.Data.Images, []int{4})
	check(t, err)
	const step = 1e-3
	direction, moved := []float32{1, -2, 0.5}, &images.Floats{Dims: image.Dims}
	for i := range image.Values {
		for _, change := range []float32{step, -step} {
			moved.Values = append(moved.Values, image.Values...)
			moved.Image(moved.Len() - 1)[i] += change
		}
	}
	var outputs, want []float32
	readout := Readout{n, Tap{Layer: OutputLayer}}
	check(t, open(t, "cpu", 1).Extract(t.Context(), n, readout.Tap, moved, seq.UpTo(moved.Len()), collect(&outputs)))
	for pair := range slices.Chunk(outputs, 6) {
		want = append(want, float32(dot(pair[:3], direction)-dot(pair[3:], direction))/(2*step))
	}
	onEveryBackend(t, func(t *testing.T, d *Device) {
		var got []float32
		check(t, d.inputGradients(t.Context(), readout, Data{Images: image}.With(direction), []int{0}, collect(&got)))
		if gap := distance(got, want); !(gap < 0.02) {
			t.Errorf("the gradient is off by %.2g of its size", gap)
		}
	})
}

// For a readout of a layer's means, the map's sum is the readout's departure from the baseline's.
func TestGradCAMSumsToItsReadout(t *testing.T) {
	n, training := classifier(t, "resnet2d", 9, 8, 2)
	readout, direction := Readout{n, Tap{Layer: "stage2", Pool: true}}, dependent(1, 8, 1)
	onEveryBackend(t, func(t *testing.T, d *Device) {
		var baseline, means, heat []float32
		check(t, d.Extract(t.Context(), n, Tap{Layer: "stage2"}, training.Data.Images, []int{0}, collect(&baseline)))
		check(t, d.Extract(t.Context(), n, readout.Tap, training.Data.Images, []int{0, 1}, collect(&means)))
		data := Data{Images: training.Data.Images}.With(slices.Repeat(direction, 9))
		check(t, d.GradCAM(t.Context(), readout, "stage2", baseline, data, []int{1}, collect(&heat)))
		got, want := dot(heat, slices.Repeat([]float32{1}, len(heat))), dot(means[8:], direction)-dot(means[:8], direction)
		if len(heat) != 5*4 || !(math.Abs(got-want) < 1e-3*math.Abs(want)) {
			t.Errorf("%d pixels sum to %v, want 20 and %v", len(heat), got, want)
		}
	})
}

func TestEnlargedMapsLieWhereTheirPixelsLook(t *testing.T) {
	for _, c := range []struct {
		model, layer  string
		first, stride float32
	}{{"encoder2d", "conv2", 4.5, 4}, {"resnet2d", "stage3", 0, 8}} {
		spec := Spec{Model: c.model, Input: []int{64, 47, 3}, Width: 1, Features: 2, Outputs: 1}
		layers, err := spec.Layers()
		check(t, err)
		layer := layers[slices.IndexFunc(layers, func(l Layer) bool { return l.Name == c.layer })]
		var places []float32
		for y := range layer.Dims[0] {
			for x := range layer.Dims[1] {
				places = append(places, 100*(c.first+c.stride*float32(y))+c.first+c.stride*float32(x))
			}
		}
		if got := spec.Enlarge(layer, places); len(got) != 64*47 || math.Abs(float64(got[30*47+21])-3021) > 0.01 {
			t.Errorf("%s: row 30, column 21 has %v", c.model, got[30*47+21])
		}
	}
}

func TestFGMFollowsTheCrossEntropysGradient(t *testing.T) {
	n, training := classifier(t, "resnet2d", 9, 8, 2)
	clean := training.Data.Images.(*noise).values
	var gradient []float32
	check(t, open(t, "cpu", 1).Apply(t.Context(), &n.Weights, training.Data, training.Rows, func(s Scope, x, class *Node) *Node {
		return autodiff.Gradient(graph.ReduceAllSum(training.Loss(s, x, class)), x)[0]
	}, collect(&gradient)))
	want := make([]float64, len(clean))
	for i, x := range clean {
		want[i] = float64(x) + math.Copysign(0.1, float64(gradient[i]))
	}
	onEveryBackend(t, func(t *testing.T, d *Device) {
		got, err := d.Perturb(t.Context(), n, training.Data, training.Rows, Attack{Epsilon: 0.1, Step: 0.1, Steps: 1, Low: -9, High: 9})
		check(t, err)
		if gap := distance(got.Values, want); !(gap < 0.01) {
			t.Errorf("the examples are off by %.2g of their size", gap)
		}
	})
}

func TestPGDStaysInBoundsAndBeatsFGM(t *testing.T) {
	n, training := classifier(t, "encoder2d", 20, 20, 1)
	clean, d := training.Data.Images.(*noise).values, open(t, "cpu", 1)
	for i, x := range clean {
		clean[i] = min(max(x, -1), 1)
	}
	lossUnder := func(a Attack, rows []int) (loss float64, examples *images.Floats) {
		a.Epsilon, a.Low, a.High = 0.3, -1, 1
		examples, err := d.Perturb(t.Context(), n, training.Data, rows, a)
		check(t, err)
		var losses []float32
		check(t, d.Apply(t.Context(), &n.Weights, Data{examples, training.Data.Values, 1}, seq.UpTo(len(rows)), training.Loss, collect(&losses)))
		return dot(losses, slices.Repeat([]float32{1}, len(rows))), examples
	}
	attack := Attack{Step: 0.03, Steps: 40, RandomStart: true, Seed: 1}
	fgm, _ := lossUnder(Attack{Step: 0.3, Steps: 1}, training.Rows)
	pgd, examples := lossUnder(attack, training.Rows)
	if !(pgd > fgm) {
		t.Errorf("PGD raises the loss to %v, and FGM to %v", pgd, fgm)
	}
	for i, x := range examples.Values {
		if !(math.Abs(float64(x)) <= 1 && math.Abs(float64(x-clean[i])) <= 0.3+1e-6) {
			t.Fatalf("%v became %v", clean[i], x)
		}
	}
	if _, alone := lossUnder(attack, []int{5}); !slices.Equal(alone.Values, examples.Image(5)) {
		t.Error("an example depends on the other rows")
	}
}
