package onnx

import (
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/dcid/dcid/io/array"
)

func attribute(node *protos.NodeProto, name string) *protos.AttributeProto {
	for _, a := range node.Attribute {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// takeAttribute removes an attribute and returns it, or nil.
func takeAttribute(node *protos.NodeProto, name string) *protos.AttributeProto {
	taken := attribute(node, name)
	node.Attribute = slices.DeleteFunc(node.Attribute, func(a *protos.AttributeProto) bool { return a == taken })
	return taken
}

func intAttribute(name string, value int) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INT, I: int64(value)}
}

func intsAttribute(name string, values []int) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INTS, Ints: converted[int64](values)}
}

func intTensor(values []int64, dims ...int) *protos.TensorProto {
	return &protos.TensorProto{DataType: int32(protos.TensorProto_INT64), Dims: converted[int64](dims), Int64Data: values}
}

func floatTensor(values []float32, dims ...int) *protos.TensorProto {
	return &protos.TensorProto{DataType: int32(protos.TensorProto_FLOAT), Dims: converted[int64](dims), RawData: array.AsBytes(values)}
}

func constantNode(name string, t *protos.TensorProto) *protos.NodeProto {
	value := &protos.AttributeProto{Name: "value", Type: protos.AttributeProto_TENSOR, T: t}
	return &protos.NodeProto{OpType: "Constant", Output: []string{name}, Attribute: []*protos.AttributeProto{value}}
}

// anyBatch stands for the length of an axis that the user chooses.
const anyBatch = -1

// floatValue describes an input or an output.
func floatValue(name string, dims ...int) *protos.ValueInfoProto {
	shape := &protos.TensorShapeProto{}
	for _, dim := range dims {
		axis := &protos.TensorShapeProto_Dimension{Value: &protos.TensorShapeProto_Dimension_DimValue{DimValue: int64(dim)}}
		if dim == anyBatch {
			axis.Value = &protos.TensorShapeProto_Dimension_DimParam{DimParam: "batch"}
		}
		shape.Dim = append(shape.Dim, axis)
	}
	tensor := &protos.TypeProto_Tensor{ElemType: int32(protos.TensorProto_FLOAT), Shape: shape}
	return &protos.ValueInfoProto{Name: name, Type: &protos.TypeProto{Value: &protos.TypeProto_TensorType{TensorType: tensor}}}
}
