package onnx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"
	converter "github.com/gomlx/onnx-gomlx/onnx"
	"github.com/gomlx/onnx-gomlx/onnx/parser"
	"google.golang.org/protobuf/proto"

	"github.com/dcid/dcid/internal/hugepage"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/trace"
)

// An Input says what a model is given.
type Input struct {
	// Shape is [File.Shape], with no axis left open.
	Shape []int
	// AsSeen gives the model pixels as our networks see them, and not from 0 to 1. It gets floats as they are.
	AsSeen bool
	// Mean is then subtracted, and the result divided by SD. Each has one value, or one for each channel.
	Mean, SD []float64
}

// Spec is the architecture of [File.Network], which it finds without reading the weights.
func (f *File) Spec(in Input) (arch.Spec, error) {
	n, err := f.convert(in, func(*protos.TensorProto) ([]float32, error) { return nil, nil })
	return n.Spec, err
}

// Network is the model as a network like any other, once [arch.Spec.ForImages] has told it of its images.
func (f *File) Network(in Input) (arch.Network, error) { return f.convert(in, f.floats) }

// smallTensor is the most values of a float32 tensor that the converter may need to know, such as a resizing's scales.
const smallTensor = 8

// A conversion takes the model through onnx-gomlx. Weights go around that, as inputs, which saves their copies.
type conversion struct {
	*File
	in      Input
	model   converter.Model
	nodes   []*protos.NodeProto // that the results need, in order
	weights map[*protos.TensorProto][]float32
}

func (f *File) convert(in Input, read func(*protos.TensorProto) ([]float32, error)) (n arch.Network, err error) {
	c := &conversion{File: f, in: in, weights: map[*protos.TensorProto][]float32{}}
	if damage := exceptions.TryCatch[error](func() { err = c.parse(read) }); damage != nil {
		return n, fmt.Errorf("it is damaged: %s", damage.Error())
	}
	if err != nil {
		return n, err
	}
	names := outputsOf(c.nodes)
	recording, err := c.record(names)
	if err != nil {
		return n, c.blame(err)
	}
	imported, err := c.describe(recording, names)
	if err != nil {
		return n, err
	}
	n.Spec = arch.Spec{Model: arch.ImportedModel, Input: in.Shape, Width: 1, Imported: imported}
	if n.Spec.Features, n.Spec.Outputs, err = imported.Sizes(in.Shape); err != nil {
		return n, err
	}
	kept := map[bool][]int{} // by whether they are fixed
	for i, needed := range recording.Program.Needed(imported.Features.Op, imported.Output.Op) {
		if op := recording.Program[i]; needed && op.Kind == trace.Weight {
			kept[op.Fixed] = append(kept[op.Fixed], i)
		}
	}
	n.Weights.Trained, n.Weights.Running = vectorOf(recording, kept[false]), vectorOf(recording, kept[true])
	return n, nil
}

// vectorOf joins the weights of some ops.
func vectorOf(r *trace.Recording, ops []int) (v nn.Vector) {
	size := 0
	for _, op := range ops {
		size += len(r.Weights[op])
	}
	if size > 0 {
		v.Values = hugepage.Make[float32](size)[:0]
	}
	for _, op := range ops {
		v.Append(trace.WeightName(op), r.Program[op].Dims, r.Weights[op])
	}
	return v
}

// batchDims is the shape of one image as the model takes it, with the order of its axes.
func (c *conversion) batchDims() (dims, axes []int) {
	dims = append([]int{1}, c.in.Shape...)
	if axes = seq.UpTo(len(dims)); !c.channelsLast() {
		axes = channelsFirst(len(dims))
	}
	return seq.Pick(dims, axes), axes
}

// channelsFirst and channelsLast are the transpositions that move a batch's channels.
func channelsFirst(rank int) []int { return append([]int{0, rank - 1}, seq.From(1, rank-2)...) }
func channelsLast(rank int) []int  { return slices.Concat([]int{0}, seq.From(2, rank-2), []int{1}) }

func (c *conversion) parse(read func(*protos.TensorProto) ([]float32, error)) (err error) {
	source, isWeight := c.File.model.Graph, func(t *protos.TensorProto) bool {
		return t.DataType == int32(protos.TensorProto_FLOAT) && array.Len(converted[int](t.Dims)) > smallTensor
	}
	dims, _ := c.batchDims()
	g := &protos.GraphProto{Input: []*protos.ValueInfoProto{floatValue(c.input.Name, dims...)}, Output: source.Output}
	for _, t := range source.Initializer {
		if !isWeight(t) {
			own := proto.CloneOf(t)
			if at, skipped := c.skipped[t]; skipped {
				c.skipped[own] = at
			}
			g.Node = append(g.Node, constantNode(t.Name, own))
		} else if c.weights[t], err = read(t); err != nil {
			return err
		} else {
			g.Input = append(g.Input, floatValue(t.Name, converted[int](t.Dims)...))
		}
	}
	for _, node := range c.needed(source.Node) {
		if !isStandard(node.Domain) {
			return fmt.Errorf("dcid lacks the op %s of %s, which is not standard ONNX; export the model without optimising it for a runtime", node.OpType, node.Domain)
		}
		g.Node = append(g.Node, c.rewritten(node)...)
	}
	for _, node := range g.Node {
		if value := attribute(node, "value").GetT(); value != nil {
			if err := c.internalize(value); err != nil {
				return err
			}
		}
	}
	data, err := proto.Marshal(&protos.ModelProto{IrVersion: c.File.model.IrVersion, OpsetImport: c.File.model.OpsetImport, Graph: g})
	if err != nil {
		return err
	}
	if c.model, err = parser.Parse(data); err != nil {
		return errors.New(err.Error()) // without the stack trace
	}
	c.model.WithExternalDataReader(noFiles{}).DisableFusion()
	// Parsing drops some nodes.
	var simplified bytes.Buffer
	var parsed protos.ModelProto
	if err := c.model.Write(&simplified); err != nil {
		return err
	}
	err = proto.Unmarshal(simplified.Bytes(), &parsed)
	c.nodes = c.needed(parsed.GetGraph().GetNode())
	return err
}

// noFiles keeps the converter from opening files itself.
type noFiles struct{}

func (noFiles) Close() error { return nil }

func (noFiles) ReadInto(converter.ExternalDataInfo, []byte) error {
	return errors.New("dcid reads no external weights of a subgraph")
}

// outputName is the model's output of that name, or else the first that is not its features.
func (f *File) outputName() string {
	var names []string
	for _, output := range f.model.Graph.Output {
		if output.Name == arch.OutputLayer {
			return output.Name
		} else if output.Name != arch.FeaturesLayer {
			names = append(names, output.Name)
		}
	}
	return cmp.Or(append(names, arch.FeaturesLayer)...)
}

// needed leaves out the nodes that neither the output nor the features depend on. A subgraph may read any earlier node.
func (f *File) needed(nodes []*protos.NodeProto) (kept []*protos.NodeProto) {
	wanted, all := map[string]bool{f.outputName(): true, arch.FeaturesLayer: true}, false
	for _, node := range slices.Backward(nodes) {
		if all || slices.ContainsFunc(node.Output, func(name string) bool { return name != "" && wanted[name] }) {
			kept, all = append(kept, node), all || slices.ContainsFunc(node.Attribute, func(a *protos.AttributeProto) bool { return a.G != nil })
			for _, name := range node.Input {
				wanted[name] = true
			}
		}
	}
	slices.Reverse(kept)
	return kept
}

// outputsOf names each node's first result.
func outputsOf(nodes []*protos.NodeProto) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Output[0])
	}
	return names
}

func (c *conversion) record(names []string) (*trace.Recording, error) {
	return trace.Record(append([]int{1}, c.in.Shape...), func(x *nn.Node, known trace.Known) []*nn.Node {
		perChannel := func(values []float64) *nn.Node {
			all := make([]float32, len(values))
			for i, v := range values {
				all[i] = float32(v)
			}
			return nn.PerChannel(known(all, len(all)), x)
		}
		_, axes := c.batchDims()
		x = graph.Div(graph.Sub(x, perChannel(c.in.Mean)), perChannel(c.in.SD))
		inputs := map[string]*nn.Node{c.input.Name: graph.TransposeAllAxes(x, axes...)}
		for _, t := range c.File.model.Graph.Initializer {
			if values, ok := c.weights[t]; ok {
				inputs[t.Name] = known(values, converted[int](t.Dims)...)
			}
		}
		return c.model.CallGraph(nil, x.Graph(), inputs, names...)
	})
}

// blame finds the first node that cannot be converted.
func (c *conversion) blame(err error) error {
	first := sort.Search(len(c.nodes), func(i int) bool {
		_, err := c.record(outputsOf(c.nodes[:i+1]))
		return err != nil
	})
	reason, _, _ := strings.Cut(err.Error(), "\n")
	if first == len(c.nodes) {
		return errors.New(reason)
	}
	node := c.nodes[first]
	if strings.Contains(reason, "unimplemented ONNX op") || strings.Contains(reason, "dcid lacks the op") {
		return fmt.Errorf("dcid lacks the op %s, which gives %q", node.OpType, node.Output[0])
	}
	if batch := c.inputDims()[0]; batch > 1 {
		reason = fmt.Sprintf("the model is made for batches of exactly %d; export it with a batch of 1, or of any size", batch)
	}
	return fmt.Errorf("dcid cannot run the op %s that gives %q: %s", node.OpType, node.Output[0], reason)
}
