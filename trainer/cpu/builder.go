package cpu

import (
	"errors"
	"math"
	"reflect"
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/notimplemented"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A builder holds one function.
type builder struct {
	notimplemented.Builder
	main *function
}

// A function collects a graph's nodes, inputs before their readers. Its ops are
// in the files named ops_*.
type function struct {
	notimplemented.Function
	backend    *Backend
	builder    *builder
	name       string
	nodes      []*node
	names      []string
	parameters []value
	outputs    []value
}

// Builder starts a graph.
func (b *Backend) Builder(name string) compute.Builder {
	lacksOp := func(op compute.OpType) error { return lacks("the op %s", op) }
	built := &builder{ErrFn: lacksOp}
	built.main = &function{ErrFn: lacksOp, backend: b, builder: built, name: name}
	return built
}

func (b *builder) Name() string                                  { return b.main.name }
func (b *builder) Main() compute.Function                        { return b.main }
func (b *builder) OpShape(v compute.Value) (shapes.Shape, error) { return b.main.Shape(v) }

func (b *builder) Compile() (compute.Executable, error) {
	if b.main.outputs == nil {
		return nil, errors.New("the graph has no outputs")
	}
	return compile(b.main), nil
}

func (f *function) Name() string                                { return compute.MainName }
func (f *function) Builder() compute.Builder                    { return f.builder }
func (f *function) Shape(v compute.Value) (shapes.Shape, error) { return valueOf(v).shape, nil }

// add appends n, with the given shape and inputs, to the graph.
func (f *function) add(n node, shape shapes.Shape, inputs ...value) value {
	n.dtype, n.size = shape.DType, shape.Size()
	for _, input := range inputs {
		n.inputs = append(n.inputs, input.node)
		n.origin |= input.origin
	}
	for i, input := range inputs {
		if input.kind == repeat && !n.streams(i) {
			n.inputs[i] = f.copyAs(input, input.dtype).node
		}
	}
	f.nodes = append(f.nodes, &n)
	return value{&n, shape}
}

func (f *function) copyAs(x value, dtype dtypes.DType) value {
	return f.add(node{kind: elementwise, op: abi.Load}, shapes.Make(dtype, x.dims()...), x)
}

// as converts between types of number.
func (f *function) as(x value, dtype dtypes.DType) value {
	if x.dtype == dtype {
		return x
	}
	return f.copyAs(x, dtype)
}

// wide converts x, if needed, to a type of four bytes.
func (f *function) wide(x value) value {
	if x.dtype == dtypes.Bool {
		return x
	}
	return f.as(x, dtypes.Float32)
}

func (f *function) Parameter(name string, shape shapes.Shape, _ *compute.ShardingSpec) (compute.Value, error) {
	if err := f.backend.checkTransfer(shape.DType); err != nil {
		return nil, err
	}
	p := f.add(node{kind: parameter, origin: originOf(name)}, shape)
	f.names, f.parameters = append(f.names, name), append(f.parameters, p)
	return p, nil
}

// trueWord is how the kernels hold true.
var trueWord = math.Float32frombits(math.MaxUint32)

func (f *function) Constant(flat any, dims ...int) (compute.Value, error) {
	switch flat := flat.(type) {
	case []float32:
		return f.constant(dtypes.Float32, flat, dims...), nil
	case []bool:
		words := make([]float32, len(flat))
		for i, truth := range flat {
			if truth {
				words[i] = trueWord
			}
		}
		return f.constant(dtypes.Bool, words, dims...), nil
	case []bfloat16.BFloat16:
		words := make([]float32, len(flat))
		for i, half := range flat {
			words[i] = half.Float32()
		}
		return f.ConvertDType(f.constant(dtypes.Float32, words, dims...), dtypes.BFloat16)
	}
	return nil, lacks("constants of type %s", reflect.TypeOf(flat).Elem())
}

func (f *function) constant(dtype dtypes.DType, words []float32, dims ...int) value {
	memory := allocate(4 * len(words))
	copy(unsafe.Slice((*float32)(start(memory)), len(words)), words)
	return f.add(node{kind: constant, memory: memory}, shapes.Make(dtype, dims...))
}

func (f *function) Return(outputs []compute.Value, _ []*compute.ShardingSpec) error {
	for _, output := range outputs {
		v := valueOf(output)
		if !v.dtype.IsFloat() {
			return lacks("outputs of type %s", v.dtype)
		}
		f.outputs = append(f.outputs, f.add(node{kind: elementwise, op: abi.Load, origin: fromOthers}, v.shape, v))
	}
	return nil
}
