package onnx

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/gomlx/gomlx/core/graph"
	"google.golang.org/protobuf/proto"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/trace"
)

const (
	// Opset 17, which goes with version 8 of the format, is read by runtimes from 2022 on.
	exportedOpset, exportedVersion = 17, 8

	producer  = "dcid"
	inputName = "image"

	// recordedBatch is a prime that divides no network's own dimensions, so that the batch can be told in every shape.
	recordedBatch = 1_000_003
)

// Exported reports whether [Export] wrote the model, which then takes images as networks see them.
func (f *File) Exported() bool { return f.model.ProducerName == producer }

// Export encodes a network as an ONNX model with the given metadata. Its input is a batch of images as networks
// see them, with the channels first. Its outputs are the layers features and output.
func Export(n *arch.Network, metadata map[string]string) ([]byte, error) {
	return ExportFunction(n, n.Spec.Forward, metadata)
}

// ExportFunction is [Export] for a model that is built around the network's architecture, and has its weights.
func ExportFunction(n *arch.Network, forward func(s nn.Scope, x *nn.Node) (features, outputs *nn.Node), metadata map[string]string) ([]byte, error) {
	if err := n.Spec.Check(); err != nil {
		return nil, err
	}
	rank := len(n.Spec.Input) + 1
	dims := seq.Pick(append([]int{recordedBatch}, n.Spec.Input...), channelsFirst(rank))
	var results []*protos.ValueInfoProto
	recording, err := trace.Record(dims, func(x *nn.Node, known trace.Known) []*nn.Node {
		features, outputs := forward(nn.BindValues(x.Graph(), &n.Weights, known), graph.TransposeAllAxes(x, channelsLast(rank)...))
		results = []*protos.ValueInfoProto{floatValue(arch.FeaturesLayer, anyBatch, nn.Channels(features)), floatValue(arch.OutputLayer, anyBatch, nn.Channels(outputs))}
		return []*nn.Node{features, outputs}
	})
	if err != nil {
		return nil, err
	}
	w := &writer{Recording: recording, names: make([]string, len(recording.Program)), graph: &protos.GraphProto{
		Name: n.Spec.Model, Input: []*protos.ValueInfoProto{floatValue(inputName, append([]int{anyBatch}, dims[1:]...)...)},
		Output: results,
	}}
	for i, op := range recording.Results {
		w.add("Identity", []string{w.name(op)})
		w.graph.Node[len(w.graph.Node)-1].Output[0] = w.graph.Output[i].Name
	}
	model := &protos.ModelProto{
		IrVersion: exportedVersion, ProducerName: producer, Graph: w.graph, OpsetImport: []*protos.OperatorSetIdProto{{Version: exportedOpset}},
		DocString: "The input is (batch, channels, spatial axes): pixels divided by 255, less 0.5, or floats as the study had them.",
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		model.MetadataProps = append(model.MetadataProps, &protos.StringStringEntryProto{Key: key, Value: metadata[key]})
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(model)
}

// A writer adds a recording's ops to a graph, each when it is first needed.
type writer struct {
	*trace.Recording
	graph *protos.GraphProto
	names []string // of the ops' results
}

func (w *writer) name(op int) string {
	if w.names[op] == "" {
		w.names[op] = w.write(op)
	}
	return w.names[op]
}

func (w *writer) add(kind string, inputs []string, attributes ...*protos.AttributeProto) string {
	name := fmt.Sprint(kind, "_", len(w.graph.Node))
	w.graph.Node = append(w.graph.Node, &protos.NodeProto{Name: name, OpType: kind, Input: inputs, Output: []string{name}, Attribute: attributes})
	return name
}

func (w *writer) constant(t *protos.TensorProto) string {
	t.Name = fmt.Sprint("constant_", len(w.graph.Initializer))
	w.graph.Initializer = append(w.graph.Initializer, t)
	return t.Name
}

func (w *writer) ints(values []int) string {
	return w.constant(intTensor(converted[int64](values), len(values)))
}

// transposed is an op's result with its axes in another order. It joins that to earlier transpositions.
func (w *writer) transposed(op int, axes []int) string {
	for ; w.Program[op].Kind == trace.Transpose; op = w.Program[op].In[0] {
		axes = seq.Pick(w.Program[op].Axes, axes)
	}
	if slices.IsSorted(axes) {
		return w.name(op)
	}
	return w.add("Transpose", []string{w.name(op)}, intsAttribute("perm", axes))
}

// shape computes dimensions, some of which may be multiples of the batch.
func (w *writer) shape(dims []int) string {
	perImage, fixed := make([]int, len(dims)), slices.Clone(dims)
	for axis, dim := range dims {
		if dim%recordedBatch == 0 {
			perImage[axis], fixed[axis] = dim/recordedBatch, 0
		}
	}
	if slices.Equal(fixed, dims) {
		return w.ints(dims)
	}
	batch := w.add("Shape", []string{inputName}, intAttribute("end", 1))
	return w.add("Add", []string{w.add("Mul", []string{batch, w.ints(perImage)}), w.ints(fixed)})
}

// startsThenEnds is how ONNX lists padding.
func startsThenEnds(pads [][2]int) []int {
	flat := make([]int, 2*len(pads))
	for axis, pad := range pads {
		flat[axis], flat[len(pads)+axis] = pad[0], pad[1]
	}
	return flat
}

func (w *writer) write(i int) string {
	op := w.Program[i]
	if in, ok := w.Program.Rectifies(op); ok {
		return w.add("Relu", []string{w.name(in)})
	}
	with := func(more ...string) (inputs []string) {
		for _, in := range op.In {
			inputs = append(inputs, w.name(in))
		}
		return append(inputs, more...)
	}
	switch kind := string(op.Kind); op.Kind {
	case trace.Input:
		return inputName
	case trace.Weight:
		return w.constant(floatTensor(w.Weights[i], op.Dims...))
	case trace.Scalar:
		return w.constant(floatTensor([]float32{float32(op.Value)}, op.Dims...))
	case trace.Reshape:
		return w.reshaped(op)
	case trace.Broadcast:
		return w.add("Expand", with(w.shape(op.Dims)))
	case trace.Transpose:
		return w.transposed(op.In[0], op.Axes)
	case trace.Slice:
		var axes, limits []int
		for axis, dim := range op.Dims {
			if dim != w.Program[op.In[0]].Dims[axis] {
				axes, limits = append(axes, axis), append(limits, op.Limit(axis))
			}
		}
		if axes == nil {
			return w.name(op.In[0])
		}
		return w.add(kind, with(w.ints(seq.Pick(op.Starts, axes)), w.ints(limits), w.ints(axes), w.ints(seq.Pick(op.Strides, axes))))
	case trace.Pad:
		return w.add(kind, with(w.ints(startsThenEnds(op.Pads)), w.constant(floatTensor([]float32{float32(op.Value)}))))
	case trace.Concat:
		return w.add(kind, with(), intAttribute("axis", op.Axes[0]))
	case trace.ReduceSum:
		return w.add(kind, with(w.ints(op.Axes)))
	case trace.ReduceMax:
		return w.add(kind, with(), intsAttribute("axes", op.Axes))
	case trace.Conv, trace.MaxPool:
		return w.windowed(op)
	default:
		return w.add(kind, with())
	}
}

// reshaped leaves out earlier reshapings, and the length of the axis that holds the batch.
func (w *writer) reshaped(op trace.Op) string {
	in, dims := op.In[0], slices.Clone(op.Dims)
	for w.Program[in].Kind == trace.Reshape {
		in = w.Program[in].In[0]
	}
	if slices.Equal(w.Program[in].Dims, dims) {
		return w.name(in)
	}
	if axis := slices.IndexFunc(dims, func(dim int) bool { return dim%recordedBatch == 0 }); axis >= 0 {
		dims[axis] = -1
	}
	return w.add("Reshape", []string{w.name(in), w.ints(dims)})
}

// windowed writes a convolution or a pooling, for which ONNX has the channels first. Runtimes cancel the transpositions between them.
func (w *writer) windowed(op trace.Op) string {
	rank := len(op.Dims)
	inputs := []string{w.transposed(op.In[0], channelsFirst(rank))}
	attributes := []*protos.AttributeProto{
		intsAttribute("kernel_shape", op.Window), intsAttribute("strides", op.Strides), intsAttribute("pads", startsThenEnds(op.Pads)),
	}
	if op.Kind == trace.Conv {
		inputs = append(inputs, w.transposed(op.In[1], append([]int{rank - 1, rank - 2}, seq.UpTo(rank-2)...)))
		attributes = append(attributes, intsAttribute("dilations", op.Dilations), intAttribute("group", op.Groups))
	}
	return w.add("Transpose", []string{w.add(string(op.Kind), inputs, attributes...)}, intsAttribute("perm", channelsLast(rank)))
}
