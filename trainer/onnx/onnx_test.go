package onnx

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"google.golang.org/protobuf/proto"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

var networks = flag.String("networks", "testdata/networks", "a folder that testdata/export.py has written")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readArray(t *testing.T, path string) []float32 {
	file := must(npy.Open(path))
	defer file.Close()
	return must(array.Values[float32](t.Context(), must(file.Array(""))))
}

func openDevice(t *testing.T) *trainer.Device {
	d := must(trainer.Open("cpu", func() int { return 1 }))
	t.Cleanup(d.Close)
	return d
}

// layerValues has all images' values at one layer after another.
func layerValues(t *testing.T, n *arch.Network, set images.Set, layers ...string) (values []float32) {
	t.Helper()
	for _, layer := range layers {
		if err := openDevice(t).Extract(t.Context(), n, arch.Tap{Layer: layer}, set, seq.UpTo(set.Len()), trainer.Collect(&values)); err != nil {
			t.Fatal(err)
		}
	}
	return values
}

// agree wants every value within 1e-4, of the largest if that is below 1.
func agree(t *testing.T, what string, got, want []float32) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	var worst, largest float64
	for i := range want {
		worst, largest = max(worst, math.Abs(float64(got[i]-want[i]))), max(largest, math.Abs(float64(want[i])))
	}
	if t.Logf("%s: off by %.2g, in values up to %.2g", what, worst, largest); !(worst < 1e-4*min(1, largest)) {
		t.Errorf("%s do not agree", what)
	}
}

func importFile(t testing.TB, path string, mean float64) *arch.Network {
	t.Helper()
	f := must(Read(path))
	n, err := f.Network(Input{Shape: f.Shape(), Mean: []float64{mean}, SD: []float64{1}})
	if err != nil {
		t.Fatal(err)
	}
	n.Spec = n.Spec.ForImages(images.Uint8)
	return &n
}

func exportFile(t *testing.T, n *arch.Network) string {
	t.Helper()
	data, err := Export(n, nil)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "network.onnx")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func pixelsOf(t *testing.T, stem string, shape []int) *images.Floats {
	set := &images.Floats{Dims: shape, Values: readArray(t, stem+".pixels.npy")}
	for i, pixel := range set.Values {
		set.Values[i] = images.FromPixel(uint8(pixel))
	}
	return set
}

func TestOutsideNetworksAgreeWithOnnxruntimeAndPyTorch(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(*networks, "*.onnx")))
	if len(paths) == 0 {
		t.Fatalf("%s has no networks", *networks)
	}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		t.Run(filepath.Base(path), func(t *testing.T) {
			n, stem := importFile(t, path, 0), filepath.Join(*networks, name)
			// The network is used as it would be after it is stored.
			stored := must(json.Marshal(n.Spec))
			n.Spec = arch.Spec{}
			if err := json.Unmarshal(stored, &n.Spec); err != nil {
				t.Fatal(err)
			}
			t.Log(n.Spec.Features, "features after", must(n.Spec.MainLayers()))
			set := pixelsOf(t, stem, n.Spec.Input)
			agree(t, "outputs", layerValues(t, n, set, arch.OutputLayer), readArray(t, path+".npy"))
			agreeInGradients(t, n, set, readArray(t, stem+".gradient.npy"))
		})
	}
}

// agreeInGradients allows for the few ReLUs of a large network that rounding puts on the other side of 0.
// They also make PyTorch's own gradients of MobileNetV2 differ by 1% between float32 and float64.
func agreeInGradients(t *testing.T, n *arch.Network, set images.Set, want []float32) {
	var got []float32
	err := openDevice(t).Apply(t.Context(), &n.Weights, trainer.Data{Images: set}, seq.UpTo(set.Len()), func(s nn.Scope, x, _ *nn.Node) *nn.Node {
		_, outputs := n.Spec.Forward(s, x)
		direction := make([]float32, n.Spec.Outputs)
		for i := range direction {
			direction[i] = float32(math.Cos(float64(i)))
		}
		return autodiff.Gradient(nn.Inner(outputs, nn.PerChannel(graph.Const(s.Graph(), direction), outputs)), x)[0]
	}, trainer.Collect(&got))
	if err != nil {
		t.Fatal(err)
	}
	var off, norm float64
	for i, w := range want {
		off, norm = math.Hypot(off, float64(got[i]-w)), math.Hypot(norm, float64(w))
	}
	tolerance := 1e-4
	if n.Weights.Trained.Size() > 1e6 {
		tolerance = 3e-2
	}
	if t.Logf("gradients: off by %.2g of their norm", off/norm); !(off < tolerance*norm) {
		t.Error("the gradients do not agree")
	}
}

// There are so many images that each core takes batches of its own, and one core needs two rounds.
func TestExtractionInEachPrecisionIsTheSameOnAnyNumberOfCores(t *testing.T) {
	for _, name := range []string{"blocks", "attention"} {
		stem := "testdata/networks/" + name
		n := importFile(t, stem+".dynamo.onnx", 0)
		set, want := pixelsOf(t, stem, n.Spec.Input), readArray(t, stem+".dynamo.onnx.npy")
		const times = 1501 // of the first image and twice the second
		extract := func(threads int, bf16 bool) (values []float32, halved bool) {
			d := traintest.Open(t, "cpu", threads)
			if bf16 {
				d.ApplyInBF16()
			}
			traintest.Check(t, d.Extract(t.Context(), n, arch.Tap{Layer: arch.OutputLayer}, set, slices.Repeat([]int{0, 1, 1}, times), trainer.Collect(&values)))
			return values, strings.Contains(d.Description(), "bf16")
		}
		full, _ := extract(1, false)
		agree(t, name, full, slices.Repeat(append(want, want[len(want)/2:]...), times))
		rounded, halved := extract(3, true)
		if alone, _ := extract(1, true); !slices.Equal(rounded, alone) || slices.Equal(rounded, full) == halved {
			t.Errorf("%s: bf16 must not depend on the cores, and must differ from fp32 just where the processor has it", name)
		}
		spread := float64(slices.Max(want) - slices.Min(want))
		for i, v := range rounded {
			if !(math.Abs(float64(v-full[i])) < 0.03*spread) {
				t.Fatalf("%s: value %d is %v in bf16, and %v in fp32", name, i, v, full[i])
			}
		}
	}
}

const runScript = `
import json, sys, numpy as np, onnxruntime
answers = []
for path, pixels in zip(sys.argv[1::2], sys.argv[2::2]):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    outputs = onnxruntime.InferenceSession(path, options).run(["features", "output"], {"image": np.moveaxis(np.load(pixels), -1, 1) / np.float32(255) - np.float32(0.5)})
    answers.append([round(float(x), 7) for output in outputs for x in output.ravel()])
print(json.dumps(answers))`

// randomNetwork has running statistics that matter.
func randomNetwork(spec arch.Spec) *arch.Network {
	random := rand.New(rand.NewPCG(1, 2))
	w := must(nn.Declare(random, func(s nn.Scope) {
		spec.Forward(s, graph.Parameter(s.Graph(), "x", nn.BatchShape(dtypes.Float32, 1, spec.Input)))
	}))
	for i, v := range w.Running.Values {
		w.Running.Values[i] = 0.3*v + 0.1*random.Float32()
	}
	return &arch.Network{Spec: spec, Weights: *w}
}

func TestExportsAgreeWithOnnxruntimeAndComeBack(t *testing.T) {
	type exported struct {
		*arch.Network
		stem string
	}
	pictures, volumes := "testdata/networks/blocks", "testdata/networks/volumes"
	inputs := map[string][]int{pictures: {30, 26, 3}, volumes: {9, 10, 12, 2}}
	var all []exported
	for _, name := range arch.Names() {
		stem := map[bool]string{false: pictures, true: volumes}[must(arch.Lookup(name)).Axes == 3]
		spec := arch.Spec{Model: name, Input: inputs[stem], Width: 0.25, Features: 6, Outputs: 2}
		if all = append(all, exported{randomNetwork(spec), stem}); strings.HasPrefix(name, "cnn") {
			spec.Blend = &arch.Blend{Members: 3, Linear: true}
			all = append(all, exported{randomNetwork(spec), stem})
		}
	}
	for _, name := range []string{"blocks", "unusual", "attention", "volumes"} {
		stem := "testdata/networks/" + name
		all = append(all, exported{importFile(t, stem+".dynamo.onnx", 0), stem})
	}
	var args []string
	for _, n := range all {
		args = append(args, exportFile(t, n.Network), n.stem+".pixels.npy")
	}
	var answers [][]float32
	if err := json.Unmarshal(testenv.Answer(t, "exports.json", 1e-4, runScript, args...), &answers); err != nil {
		t.Fatal(err)
	}
	for i, n := range all {
		what, set := fmt.Sprint(i, " ", n.Spec.Model), pixelsOf(t, n.stem, n.Spec.Input)
		own := layerValues(t, n.Network, set, arch.FeaturesLayer, arch.OutputLayer)
		agree(t, what+" and onnxruntime", own, answers[i])
		agree(t, what+" and its import", layerValues(t, importFile(t, args[2*i], 0.5), set, arch.FeaturesLayer, arch.OutputLayer), own)
	}
}

func TestLayersAreFoundWithTheirChannelsLast(t *testing.T) {
	for name, want := range map[string]string{
		"unusual":   "120 [[21 13 8] [21 13 8] [10 6 8] [10 6 8] [5 3 8] [120] [5]]",
		"attention": "8 [[4 4 8] [17 8] [17 8] [17 8] [17 8] [8] [5]]",
	} {
		for _, exporter := range []string{".script.onnx", ".dynamo.onnx"} {
			spec := importFile(t, "testdata/networks/"+name+exporter, 0).Spec
			var dims [][]int
			for _, layer := range must(spec.MainLayers()) {
				dims = append(dims, layer.Dims)
			}
			if got := fmt.Sprint(spec.Features, dims); got != want {
				t.Errorf("%s%s has %s, want %s", name, exporter, got, want)
			}
		}
	}
}

func TestMapsAreAlignedWithPatches(t *testing.T) {
	spec := importFile(t, "testdata/networks/attention.dynamo.onnx", 0).Spec
	patches := must(spec.MainLayers())[0]
	// Each patch has the place of its own centre, so every pixel between two centres gets its own.
	row := spec.Enlarge(patches, slices.Repeat([]float32{1.5, 5.5, 9.5, 13.5}, 4))[:16]
	agree(t, "places", row[2:14], []float32{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13})
}

func TestMapsFollowConvolutionsAndNotShortcuts(t *testing.T) {
	spec := importFile(t, testenv.Shared(t, "data", "networks", "resnet20.onnx"), 0).Spec
	for _, layer := range spec.Imported.Layers {
		if layer.Minor {
			continue
		}
		first, stride := spec.Imported.Program.Placement(layer.Op, 1)
		if width := spec.Imported.Program[layer.Op].Dims[3]; first != 0 || stride != float64(32/width) {
			t.Errorf("the %d pixels of %s start at %v, and are %v apart", width, layer.Name, first, stride)
		}
	}
}

// edited writes a changed model, beside a copy of its external weights, into a folder within another.
func edited(t *testing.T, edit func(m *protos.ModelProto, dir string)) string {
	const name = "volumes.dynamo.onnx"
	dir, model := filepath.Join(t.TempDir(), "model"), must(Read("testdata/networks/"+name)).model
	if err := os.CopyFS(dir, os.DirFS("testdata/networks")); err != nil {
		t.Fatal(err)
	}
	edit(model, dir)
	if err := os.WriteFile(filepath.Join(dir, name), must(proto.Marshal(model)), 0o666); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

func TestUnusableModelsAreRefusedBeforeTheirWeightsAreRead(t *testing.T) {
	const weights = "volumes.dynamo.onnx.data"
	activation := func(op, domain string) func(*protos.ModelProto, string) {
		return func(m *protos.ModelProto, _ string) {
			node := m.Graph.Node[slices.IndexFunc(m.Graph.Node, func(n *protos.NodeProto) bool { return n.OpType == "Relu" })]
			node.OpType, node.Domain = op, domain
		}
	}
	outside := func(location func(moved, dir string) string) func(*protos.ModelProto, string) {
		return func(m *protos.ModelProto, dir string) {
			moved := filepath.Join(filepath.Dir(dir), weights)
			if err := os.Rename(filepath.Join(dir, weights), moved); err != nil {
				t.Fatal(err)
			}
			path := location(moved, dir)
			for _, tensor := range m.Graph.Initializer {
				for _, entry := range tensor.ExternalData {
					entry.Value = strings.Replace(entry.Value, weights, path, 1)
				}
			}
		}
	}
	for _, c := range []struct {
		want string
		edit func(m *protos.ModelProto, dir string)
	}{
		{`lacks the op Mish, which gives "relu"`, activation("Mish", "")},
		{"lacks the op Sin", activation("Sin", "")},
		{"lacks the op Relu of com.example", activation("Relu", "com.example")},
		{"cannot run the op Gemm", activation("Gemm", "")},
		{"own folder", outside(func(moved, _ string) string { return moved })},
		{"own folder", outside(func(_, _ string) string { return "../" + weights })},
		{"own folder", outside(func(moved, dir string) string {
			_ = os.Symlink(moved, filepath.Join(dir, "link")) // Where there are no links, the file is missing.
			return "link"
		})},
		{"cut short", func(_ *protos.ModelProto, dir string) { _ = os.Truncate(filepath.Join(dir, weights), 100) }},
		{"not an ONNX model", func(m *protos.ModelProto, _ string) { m.Graph = nil }},
		{"opset 6", func(m *protos.ModelProto, _ string) { m.OpsetImport = []*protos.OperatorSetIdProto{{Version: 6}} }},
		{"2 inputs", func(m *protos.ModelProto, _ string) { m.Graph.Input = append(m.Graph.Input, floatValue("age", 1)) }},
		{"2 axes", func(m *protos.ModelProto, _ string) { m.Graph.Input[0] = floatValue("x", 1, 5) }},
	} {
		f, err := Read(edited(t, c.edit))
		if err == nil {
			_, err = f.ExternalFiles()
		}
		if err == nil {
			_, err = f.Spec(Input{Shape: f.Shape(), Mean: []float64{0}, SD: []float64{1}})
		}
		testenv.WantError(t, err, c.want)
	}
}

func TestTuningStartsFromTheNetworkAndLeavesFrozenLayersAlone(t *testing.T) {
	const stem = "testdata/networks/blocks"
	ours := arch.Spec{Model: "resnet2d", Input: []int{30, 26, 3}, Width: 0.25, Features: 6, Outputs: 2}
	blend := ours
	blend.Blend = &arch.Blend{Members: 2, Linear: true}
	for _, c := range []struct {
		start        *arch.Network
		frozen, next string
	}{{importFile(t, stem+".dynamo.onnx", 0), "relu_2", "silu"}, {randomNetwork(ours), "stage1", "stage2"}, {randomNetwork(blend), "stage1", "stage2"}} {
		set := pixelsOf(t, stem, ours.Input)
		for _, frozen := range []string{c.frozen, arch.FeaturesLayer} {
			o := trainer.Options{Init: new(c.start.Tuned(frozen)), Epochs: 5, BF16: frozen != arch.FeaturesLayer}
			training, tuned := o.Training(trainer.Data{Images: set, Values: []float32{-1, 1}, Columns: 1}, []int{0, 1}, nil), arch.Network{Spec: o.Spec(ours.Input, 1)}
			training.Loss = losses.Regression(tuned.Spec)
			result := must(openDevice(t).Train(t.Context(), training))
			if tuned.Weights = result.Weights; result.History[4].Loss >= result.History[0].Loss {
				t.Errorf("%s, frozen to %s, does not learn: %v", tuned.Spec.Model, frozen, result.History)
			}
			for layer, stays := range map[string]bool{c.frozen: true, c.next: frozen == arch.FeaturesLayer} {
				if slices.Equal(layerValues(t, &tuned, set, layer), layerValues(t, c.start, set, layer)) != stays {
					t.Errorf("%s, frozen to %s: whether %s stays is not %v", tuned.Spec.Model, frozen, layer, stays)
				}
			}
		}
	}
}

// Every weight's gradient is checked at once, by the loss's change along the gradient.
func TestImportedWeightsHaveTheirGradients(t *testing.T) {
	for _, name := range []string{"blocks", "unusual", "attention", "volumes"} {
		stem := "testdata/networks/" + name
		n := importFile(t, stem+".script.onnx", 0)
		data := trainer.Data{Images: pixelsOf(t, stem, n.Spec.Input)}.With([]float32{0, 3})
		training := &trainer.Training{Data: data, Rows: []int{0, 1}, Epochs: 1, Batch: 2, Rate: 1e-3, Loss: func(s nn.Scope, x, class *nn.Node) *nn.Node {
			return losses.Supervised(n.Spec, losses.CrossEntropy)(s.Tuned(&n.Weights, ""), x, class)
		}}
		gradient, start := must(openDevice(t).Gradient(t.Context(), training)), slices.Clone(n.Weights.Trained.Values)
		var norm float64
		for _, g := range gradient {
			norm = math.Hypot(norm, float64(g))
		}
		lossAt := func(step float64) float64 {
			for i, g := range gradient {
				n.Weights.Trained.Values[i] = start[i] + float32(step/norm)*g
			}
			return must(openDevice(t).Train(t.Context(), training)).History[0].Loss
		}
		const step = 1e-4 // A longer one crosses many ReLUs.
		if slope := (lossAt(step) - lossAt(-step)) / (2 * step); !(math.Abs(slope-norm) < 0.03*norm) {
			t.Errorf("%s: the loss has the slope %v along a gradient of length %v", name, slope, norm)
		}
	}
}

func TestLargeTensorsStayInTheFileUntilTheyAreNeeded(t *testing.T) {
	path := testenv.Shared(t, "data", "networks", "resnet20.onnx")
	data, f := must(os.ReadFile(path)), must(Read(path))
	var whole protos.ModelProto
	if err := proto.Unmarshal(data, &whole); err != nil {
		t.Fatal(err)
	}
	if proto.Size(f.model) > len(data)/10 {
		t.Errorf("%d of %d bytes were read", proto.Size(f.model), len(data))
	}
	for _, tensor := range f.model.Graph.Initializer {
		if err := f.internalize(tensor); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.EqualFunc(f.tensors(), (&File{model: &whole}).tensors(), func(a, b *protos.TensorProto) bool { return proto.Equal(a, b) }) {
		t.Error("the tensors differ from the file's")
	}
	for _, size := range []int{0, 1, len(data) / 2} {
		cut := filepath.Join(t.TempDir(), "cut.onnx")
		if err := os.WriteFile(cut, data[:size], 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := Read(cut)
		testenv.WantError(t, err, "cut short")
	}
}

func TestOtherFormsOfAModelGiveTheSame(t *testing.T) {
	const stem = "testdata/networks/volumes"
	for name, edit := range map[string]func(g *protos.GraphProto){
		"channels last": func(g *protos.GraphProto) {
			g.Input[0] = floatValue("keras", anyBatch, 9, 10, 12, 2)
			g.Node = slices.Insert(g.Node, 0, &protos.NodeProto{
				OpType: "Transpose", Input: []string{"keras"}, Output: []string{"x"}, Attribute: []*protos.AttributeProto{intsAttribute("perm", channelsFirst(5))},
			})
		},
		"weights among the inputs": func(g *protos.GraphProto) {
			g.Input = append(g.Input, floatValue(g.Initializer[0].Name, converted[int](g.Initializer[0].Dims)...))
		},
		"a clip by attributes": func(g *protos.GraphProto) {
			node := g.Node[slices.IndexFunc(g.Node, func(n *protos.NodeProto) bool { return n.OpType == "Relu" })]
			node.OpType, node.Attribute = "Clip", []*protos.AttributeProto{{Name: "min", Type: protos.AttributeProto_FLOAT}}
		},
		"an unused op that is lacking": func(g *protos.GraphProto) {
			g.Node = append(g.Node, &protos.NodeProto{OpType: "Mish", Input: []string{"x"}, Output: []string{"other"}})
			g.Output = append(g.Output, floatValue("other", 1, 2, 9, 10, 12))
		},
	} {
		n := importFile(t, edited(t, func(m *protos.ModelProto, _ string) { edit(m.Graph) }), 0)
		agree(t, name, layerValues(t, n, pixelsOf(t, stem, n.Spec.Input), arch.OutputLayer), readArray(t, stem+".dynamo.onnx.npy"))
	}
}
