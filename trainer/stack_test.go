package trainer_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/onnx"
)

// together calls do for each training at once, and holds their first steps until all have begun.
func together(trainings []*trainer.Training, do func(i int, t *trainer.Training)) {
	var begun, all sync.WaitGroup
	begun.Add(len(trainings))
	for i, planned := range trainings {
		t := *planned
		t.Progress = func(images int, loss float64) {
			if math.IsNaN(loss) {
				begun.Done()
				begun.Wait()
			} else if planned.Progress != nil {
				planned.Progress(images, loss)
			}
		}
		all.Go(func() { do(i, &t) })
	}
	all.Wait()
}

// layered has a dense, a depthwise and a transposed convolution, pooling, both products and a distance correlation.
func layered(s nn.Scope, x, values *nn.Node) *nn.Node {
	y := s.ConvBlock("dense", x, 4, nn.Isotropic(3, 2, x), nn.ReLU6)
	y = s.In("up").Upsample(s.In("depthwise").Depthwise(y, nn.Isotropic(3, 1, y)), append(slices.Clone(nn.SpatialDims(x)), 3))
	y = nn.Flatten(graph.MaxPool(y).Window(2).Done())
	rows := graph.Reshape(y, nn.BatchSize(y), -1, 3)
	y = nn.Flatten(s.MatMul(graph.Transpose(rows, 1, 2), graph.Tanh(rows)))
	return graph.Add(losses.CrossEntropy(s.In("head").Linear(y, 3), values), losses.DistanceCorrelation(y, nn.Flatten(x), losses.UCentred))
}

func TestEachNetworkOfAStackHasItsOwnGradient(t *testing.T) {
	_, flat := traintest.Classification("cnn2d", 7, 6, 2)
	flat.Loss = layered
	_, volumes := traintest.Classification("cnn3d", 9, 7, 8, 2)
	file, err := onnx.Read("onnx/testdata/networks/attention.script.onnx")
	traintest.Check(t, err)
	n, err := file.Network(onnx.Input{Shape: file.Shape(), Mean: []float64{0}, SD: []float64{1}})
	traintest.Check(t, err)
	_, imported := traintest.Classification("cnn2d", n.Spec.Input...)
	imported.Loss = func(s nn.Scope, x, class *nn.Node) *nn.Node {
		return losses.Supervised(n.Spec.ForImages(images.Float32), losses.CrossEntropy)(s.Tuned(&n.Weights, ""), x, class)
	}
	for name, training := range map[string]*trainer.Training{"layers": flat, "cnn3d": volumes, "imported": imported} {
		t.Run(name, func(t *testing.T) {
			d, first, second := traintest.Open(t, "xla:cpu", 2), *training, *training
			d.Stack(3)
			first.Rows, second.Rows, second.Seed, second.Place = seq.UpTo(5), seq.From(4, 5), 2, 2
			trainings, got, errs := []*trainer.Training{&first, &second}, make([][]float32, 2), make([]error, 2)
			together(trainings, func(i int, training *trainer.Training) { got[i], errs[i] = d.Gradient(t.Context(), training) })
			traintest.Check(t, errors.Join(errs...))
			for i, training := range trainings {
				if gap := traintest.Distance(got[i], traintest.Gradient(t, traintest.Open(t, "cpu", 1), training)); !(gap < 1e-3) {
					t.Errorf("the gradient of network %d differs by %.2g of its size", i, gap)
				}
			}
		})
	}
}

func oneLayer(s nn.Scope, x, values *nn.Node) *nn.Node {
	return losses.SquaredError(s.In("head").Linear(nn.Flatten(s.ConvBlock("conv", x, 4, nn.Isotropic(3, 2, x), nn.ReLU)), 1), values)
}

// tiny trains on so many rows of 40, in batches of 4.
func tiny(seed uint64, rows int) *trainer.Training {
	_, t := traintest.Regression("cnn2d", 1, traintest.Noise(40, 6, 5, 2), 4)
	t.Loss, t.Rows, t.Validation, t.Seed, t.Rate = oneLayer, seq.UpTo(rows), seq.From(32, 8), seed, 0.01*float64(seed)
	t.Epochs, t.OneCycle, t.Average, t.Augment.Shift, t.Place = 6, true, true, 1, uint(seed)
	return t
}

func TestNetworksOfAStackLeaveEachOtherAlone(t *testing.T) {
	d := traintest.Open(t, "xla:cpu", 2)
	d.Stack(4)
	const impatient, interrupted, broken = 2, 3, 4
	trainings := []*trainer.Training{tiny(1, 24), tiny(2, 15), impatient: tiny(3, 8), interrupted: tiny(4, 24), broken: tiny(5, 24)}
	trainings[impatient].Epochs, trainings[impatient].Patience = 50, 1
	trainings[broken].Data.Values[7] = float32(math.NaN())
	var alone []*trainer.Result
	for _, training := range trainings[:broken] {
		result, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		alone = append(alone, result)
		want, err := traintest.Open(t, "cpu", 1).Train(t.Context(), training)
		traintest.Check(t, err)
		if gap := traintest.Distance(result.Weights.Trained.Values, want.Weights.Trained.Values); !(gap < 1e-3) {
			t.Errorf("seed %d: the weights differ from the CPU backend's by %.2g of their size", training.Seed, gap)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var checkpoint bytes.Buffer
	trainings[interrupted].Progress = func(images int, _ float64) {
		if images > 50 {
			cancel()
		}
	}
	trainings[interrupted].Save = func(write func(io.Writer) error) error { checkpoint.Reset(); return write(&checkpoint) }
	got, errs := make([]*trainer.Result, len(trainings)), make([]error, len(trainings))
	together(trainings, func(i int, training *trainer.Training) {
		if i != interrupted {
			got[i], errs[i] = d.Train(t.Context(), training)
		} else if _, errs[i] = d.Train(ctx, training); errors.Is(errs[i], context.Canceled) {
			training.Hooks = trainer.Hooks{Resume: checkpoint.Bytes()}
			got[i], errs[i] = d.Train(t.Context(), training)
		}
	})
	traintest.Check(t, errors.Join(errs[:broken]...))
	if errs[broken] == nil || !strings.Contains(errs[broken].Error(), "became NaN") || checkpoint.Len() == 0 || len(got[impatient].History) == 50 {
		t.Errorf("the NaN gave %v, the checkpoint has %d bytes, and early stopping took %d epochs", errs[broken], checkpoint.Len(), len(got[impatient].History))
	}
	for i, want := range alone {
		if !reflect.DeepEqual(got[i], want) {
			t.Errorf("network %d is not the same among others as alone", i)
		}
	}
}

// A spy counts a backend's executions, and the arithmetic of what it compiles.
type spy struct {
	compute.Backend
	ops        map[string]int
	executions *atomic.Int64
}

type (
	spyBuilder struct {
		compute.Builder
		spy spy
		ops map[string]int
	}
	spyFunction struct {
		compute.Function
		ops map[string]int
	}
	spyProgram struct {
		compute.Executable
		executions *atomic.Int64
	}
)

func (s spy) Builder(name string) compute.Builder {
	return spyBuilder{s.Backend.Builder(name), s, map[string]int{}}
}
func (b spyBuilder) Main() compute.Function { return spyFunction{b.Builder.Main(), b.ops} }

func (b spyBuilder) Compile() (compute.Executable, error) {
	maps.Copy(b.spy.ops, b.ops)
	program, err := b.Builder.Compile()
	return spyProgram{program, b.spy.executions}, err
}

func (p spyProgram) Execute(inputs []compute.Buffer, donated []bool, device compute.DeviceNum) ([]compute.Buffer, error) {
	p.executions.Add(1)
	return p.Executable.Execute(inputs, donated, device)
}

func (f spyFunction) count(op string) compute.Function {
	f.ops[op]++
	return f.Function
}

func (f spyFunction) ConvGeneral(x, kernel compute.Value, axes compute.ConvolveAxesConfig, strides []int, pads [][2]int, a, b []int, groups, batchGroups int) (compute.Value, error) {
	return f.count("convolution").ConvGeneral(x, kernel, axes, strides, pads, a, b, groups, batchGroups)
}

func (f spyFunction) DotGeneral(a compute.Value, aSummed, aBatch []int, b compute.Value, bSummed, bBatch []int, c compute.DotGeneralConfig) (compute.Value, error) {
	return f.count("product").DotGeneral(a, aSummed, aBatch, b, bSummed, bBatch, c)
}

func (f spyFunction) ReduceSum(x compute.Value, axes ...int) (compute.Value, error) {
	return f.count("sum").ReduceSum(x, axes...)
}

func (f spyFunction) Mul(a, b compute.Value) (compute.Value, error) { return f.count("Mul").Mul(a, b) }

func TestOpsAndExecutionsDoNotGrowWithTheNetworks(t *testing.T) {
	const steps = 12
	var first map[string]int
	for _, networks := range []int{2, 8} {
		d, s := traintest.Open(t, "xla:cpu", 2), spy{ops: map[string]int{}, executions: new(atomic.Int64)}
		d.Stack(networks)
		d.Spy(func(b compute.Backend) compute.Backend { s.Backend = b; return s })
		trainings, errs := make([]*trainer.Training, networks), make([]error, networks)
		for i := range trainings {
			trainings[i] = tiny(uint64(1+i), 8)
			trainings[i].Validation = nil
		}
		together(trainings, func(i int, training *trainer.Training) { _, errs[i] = d.Train(t.Context(), training) })
		traintest.Check(t, errors.Join(errs...))
		if first == nil {
			first = s.ops
		}
		if s.executions.Load() != steps || len(s.ops) != 4 || !maps.Equal(s.ops, first) {
			t.Errorf("%d networks take %d executions of %v, want %d of %v", networks, s.executions.Load(), s.ops, steps, first)
		}
	}
}

func TestOnlySmallNetworksAreStacked(t *testing.T) {
	d := traintest.Open(t, "cpu", 1)
	d.Stack(8)
	for _, c := range []struct {
		model        string
		shape        []int
		batch, width int
	}{
		{"cnn3d", []int{32, 32, 32, 1}, 12, 8},
		{"encoder2d", []int{64, 64, 3}, 32, 8},
		{"encoder2d", []int{64, 64, 3}, 128, 4},
		{"cnn3d", []int{96, 96, 96, 1}, 12, 1},
	} {
		training := &trainer.Training{
			Data: trainer.Data{Images: &images.Floats{Dims: c.shape}, Columns: 1}, Rows: seq.UpTo(1000), Batch: c.batch,
			Loss: losses.Regression(arch.Spec{Model: c.model, Input: c.shape, Width: 1, Features: 64, Outputs: 1}),
		}
		if width, err := training.StackWidth(d); err != nil || width != c.width {
			t.Errorf("%+v has the width %d, and the error %v", c, width, err)
		}
	}
}
