package onnx

import (
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"
)

// rewritten is nodes that compute the same as one, without the forms that onnx-gomlx refuses or misreads.
func (f *File) rewritten(original *protos.NodeProto) []*protos.NodeProto {
	node := proto.CloneOf(original)
	var before []*protos.NodeProto
	constant := func(suffix string, t *protos.TensorProto) string {
		before = append(before, constantNode(node.Output[0]+" "+suffix, t))
		return node.Output[0] + " " + suffix
	}
	if string(attribute(node, "auto_pad").GetS()) == "VALID" {
		takeAttribute(node, "auto_pad")
	}
	switch node.OpType {
	case "Dropout":
		node.OpType, node.Input, node.Output, node.Attribute = "Identity", node.Input[:1], node.Output[:1], nil
	case "CastLike":
		node.OpType, node.Attribute = "Cast", []*protos.AttributeProto{intAttribute("to", f.typeOf(node.Input[1]))}
		node.Input = node.Input[:1]
	case "BatchNormalization":
		takeAttribute(node, "momentum")
	case "Constant":
		for _, a := range node.Attribute {
			if t, ok := map[string]*protos.TensorProto{
				"value_int": intTensor([]int64{a.I}), "value_ints": intTensor(a.Ints, len(a.Ints)),
				"value_float": floatTensor([]float32{a.F}), "value_floats": floatTensor(a.Floats, len(a.Floats)),
			}[a.Name]; ok {
				node = constantNode(node.Output[0], t)
			}
		}
	case "Clip": // Before opset 11 its limits were attributes.
		for i, name := range []string{"min", "max"} {
			if limit := takeAttribute(node, name); limit != nil {
				node.Input = append(node.Input, make([]string, 3-len(node.Input))...)
				node.Input[1+i] = constant(name, floatTensor([]float32{limit.F}))
			}
		}
	case "AveragePool", "MaxPool":
		if takeAttribute(node, "count_include_pad").GetI() == 1 && slices.ContainsFunc(attribute(node, "pads").GetInts(), func(pad int64) bool { return pad > 0 }) {
			pads := takeAttribute(node, "pads").Ints
			pads = slices.Concat([]int64{0, 0}, pads[:len(pads)/2], []int64{0, 0}, pads[len(pads)/2:])
			padding := &protos.NodeProto{OpType: "Pad", Input: []string{node.Input[0], constant("pads", intTensor(pads, len(pads)))}, Output: []string{node.Output[0] + " padded"}}
			before, node.Input[0] = append(before, padding), padding.Output[0]
			if attribute(node, "ceil_mode").GetI() == 1 {
				break // The padding's own windows would have to be dropped.
			}
		}
		padForCeiling(node)
	}
	return append(before, node)
}

// typeOf is the type that the file declares for a value, or else float32, as the images are.
func (f *File) typeOf(name string) int {
	for _, info := range f.model.Graph.ValueInfo {
		if info.Name == name {
			return int(info.GetType().GetTensorType().GetElemType())
		}
	}
	return int(protos.TensorProto_FLOAT)
}

// padForCeiling replaces a pooling's ceil_mode by more padding, unless a window could then lie wholly in that.
func padForCeiling(node *protos.NodeProto) {
	window, strides := attribute(node, "kernel_shape").GetInts(), attribute(node, "strides").GetInts()
	if attribute(node, "ceil_mode").GetI() != 1 {
		return
	}
	pads := make([]int, 2*len(window))
	copy(pads, converted[int](attribute(node, "pads").GetInts()))
	for axis, stride := range strides {
		end := &pads[len(window)+axis]
		if *end += int(stride) - 1; *end >= int(window[axis]) {
			return
		}
	}
	takeAttribute(node, "ceil_mode")
	takeAttribute(node, "pads")
	node.Attribute = append(node.Attribute, intsAttribute("pads", pads))
}
