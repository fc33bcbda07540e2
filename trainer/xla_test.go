package trainer

import (
	"reflect"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/internal/testenv"
)

func openXLACPU(t *testing.T) *Device {
	t.Helper()
	d, err := Open("xla:cpu", func() int { return 2 })
	if err != nil {
		testenv.Missing(t, "needs XLA's CPU plugin: %v", err)
	}
	t.Cleanup(d.Close)
	return d
}

func TestXLAAgreesWithTheCPUBackend(t *testing.T) {
	for _, c := range small {
		t.Run(c.model, func(t *testing.T) {
			xla, cpu := openXLACPU(t), open(t, "cpu", 2)
			spec, training := regression(c.model, c.width, c.set, c.set.Len())
			if gap := distance(firstGradient(t, xla, training), firstGradient(t, cpu, training)); !(gap < 5e-3) {
				t.Errorf("the gradients differ by %.2g of their size", gap)
			}
			training.Epochs, training.Rate = 3, 1e-7
			onXLA, err := xla.Train(t.Context(), training)
			check(t, err)
			onCPU, err := cpu.Train(t.Context(), training)
			check(t, err)
			for i, epoch := range onXLA.History {
				if gap := distance([]float64{epoch.Loss}, []float64{onCPU.History[i].Loss}); !(gap < 1e-3) {
					t.Errorf("epoch %d has the loss %v, and %v on the CPU backend", i+1, epoch.Loss, onCPU.History[i].Loss)
				}
			}
			network := &Network{spec, onXLA.Weights}
			if gap := distance(extractAll(t, xla, network, FeaturesLayer, training), extractAll(t, cpu, network, FeaturesLayer, training)); !(gap < 1e-3) {
				t.Errorf("one network's features differ by %.2g of their size", gap)
			}
		})
	}
}

func TestResidentImagesGiveTheSameBytes(t *testing.T) {
	for model, set := range map[string]images.Set{"cnn3d": newNoise(12, 9, 7, 8, 2), "encoder2d": scenes.Set(scenes.Sample(12, 1))} {
		d := openXLACPU(t)
		_, training := regression(model, 0.25, set, 4)
		training.Rows, training.Epochs, training.Augment = training.Rows[4:], 2, Augmentation{Shift: 2, Flip: true}
		want, err := d.Train(t.Context(), training)
		check(t, err)
		d.gpu = true
		training.Progress = func(int, float64) {
			if d.card.resident.Load() == 0 {
				t.Error("the images are not on the device")
			}
		}
		got, err := d.Train(t.Context(), training)
		check(t, err)
		if !reflect.DeepEqual(got.Weights, want.Weights) || d.card.resident.Load() != 0 {
			t.Errorf("%s: the weights differ, or %d bytes were left on the device", model, d.card.resident.Load())
		}
	}
}

func TestBurstsTakeTheSameSteps(t *testing.T) {
	d := open(t, "cpu", 1)
	_, training := regression("cnn3d", 0.25, newNoise(21, 4, 4, 4, 1), 2)
	training.Epochs, training.OneCycle = 200, true
	want, err := d.Train(t.Context(), training)
	check(t, err)
	d.gpu, d.card = true, &card{}
	d.card.resident.Store(mostResident)
	got, err := d.Train(t.Context(), training)
	check(t, err)
	if training.burst(d) == 1 || !reflect.DeepEqual(got.Weights, want.Weights) {
		t.Errorf("bursts of %d steps give other weights than single steps", training.burst(d))
	}
}

func TestGraphsThatDifferAreCompiledApart(t *testing.T) {
	seen := map[string]int{}
	for i, build := range []func(x *Node) *Node{
		func(x *Node) *Node {
			return centred(3, 1).convolve(x, graph.Ones(x.Graph(), shapes.Make(x.DType(), 3, 1, 1)), 1)
		},
		func(x *Node) *Node {
			return filter{3, []int{1}, [][2]int{{2, 0}}}.convolve(x, graph.Ones(x.Graph(), shapes.Make(x.DType(), 3, 1, 1)), 1)
		},
		func(x *Node) *Node { return graph.MulScalar(x, 0.1) },
		func(x *Node) *Node { return graph.MulScalar(x, 0.1000001) },
		func(x *Node) *Node { return graph.Sub(x, graph.Abs(x)) },
		func(x *Node) *Node { return graph.Sub(graph.Abs(x), x) },
	} {
		for range 2 {
			g := graph.NewGraph(planner(), "test")
			seen[fingerprint(g, []*Node{build(graph.Parameter(g, "x", shapes.Make(dtypes.Float32, 1, 9, 1)))})]++
		}
		if len(seen) != i+1 {
			t.Fatalf("%d graphs, each built twice, have %d fingerprints", i+1, len(seen))
		}
	}
}
