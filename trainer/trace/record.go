package trace

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/compute/notimplemented"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/dcid/dcid/trainer/nn"
)

// A Recording is a program with its weights.
type Recording struct {
	Program Program
	// Weights has the values of the ops of kind [Weight], by their place.
	Weights map[int][]float32
	// Results has the place of each of the function's results, or −1 for one that is not
	// of float32 values that depend on the input.
	Results []int
}

// Known makes a tensor of the values. If they are nil, so are the weights that follow from it.
type Known func(values []float32, dims ...int) *nn.Node

// Record runs a function on an input of float32 values, and notes its ops. Whatever does not
// depend on the input is computed now, as the arithmetic on shapes in an ONNX model is.
func Record(input []int, f func(x *nn.Node, known Known) []*nn.Node) (*Recording, error) {
	stock, err := gobackend.New("")
	if err != nil {
		return nil, err
	}
	defer stock.Finalize()
	r := &recorder{stock: stock, known: map[string][]float32{}, Weights: map[int][]float32{}}
	r.ErrFn = func(op compute.OpType) error { return lacks("the op %s", op) }
	g := graph.NewGraph(backend{stock, r}, graphName)
	parameter := func(values []float32, dims ...int) *nn.Node {
		name := strconv.Itoa(len(r.known))
		r.known[name] = values
		return graph.Parameter(g, name, shapes.Make(dtypes.Float32, dims...))
	}
	if panicked := exceptions.TryCatch[error](func() { err = g.Compile(f(parameter(nil, input...), parameter)...) }); panicked != nil {
		err = panicked
	}
	if r.Results == nil {
		return nil, errors.New(err.Error()) // without GoMLX's stack trace
	}
	return &r.Recording, nil
}

func lacks(format string, args ...any) error {
	return fmt.Errorf("dcid lacks %s: %w", fmt.Sprintf(format, args...), compute.ErrNotImplemented)
}

const graphName = "recorded"

// A backend records one graph. Any other, such as a constant that a converter needs to know, is run by the stock backend.
type backend struct {
	compute.Backend
	recorder *recorder
}

func (backend) Name() string { return nn.Recorder }

// Capabilities lists no fused op, so GoMLX builds those from plain ones.
func (b backend) Capabilities() compute.Capabilities {
	return compute.Capabilities{DTypes: b.Backend.Capabilities().DTypes}
}

func (b backend) Builder(name string) compute.Builder {
	if name != graphName {
		return b.Backend.Builder(name)
	}
	return b.recorder.Builder()
}

// A builder cannot compile: the recording is whole once the function has returned.
type builder struct {
	notimplemented.Builder
	recorder *recorder
}

func (b builder) Name() string                                  { return graphName }
func (b builder) Main() compute.Function                        { return b.recorder }
func (b builder) OpShape(v compute.Value) (shapes.Shape, error) { return b.recorder.Shape(v) }

// A recorder is the function that GoMLX adds its ops to.
type recorder struct {
	notimplemented.Function
	Recording
	stock compute.Backend
	known map[string][]float32 // by the name of their parameter
}

// A value is a constant, or else the result of an op.
type value struct {
	shape    shapes.Shape
	constant bool
	flat     any // a constant's values, if they were given
	op       int // a constant has none, which is −1, until an op reads it
}

func constant(flat any, shape shapes.Shape) *value {
	return &value{shape: shape, constant: true, flat: flat, op: -1}
}

func (v *value) dims() []int { return v.shape.Dimensions }

func (r *recorder) Name() string { return compute.MainName }

func (r *recorder) Builder() compute.Builder {
	return builder{notimplemented.Builder{ErrFn: r.ErrFn}, r}
}

func (r *recorder) Shape(v compute.Value) (shapes.Shape, error) { return v.(*value).shape, nil }

func (r *recorder) Parameter(name string, shape shapes.Shape, _ *compute.ShardingSpec) (compute.Value, error) {
	switch {
	case r.Program == nil:
		return r.emit(Op{Kind: Input, Dims: shape.Dimensions}), nil
	case r.known[name] == nil:
		return constant(nil, shape), nil
	}
	return constant(r.known[name], shape), nil
}

func (r *recorder) Constant(flat any, dims ...int) (compute.Value, error) {
	given := reflect.ValueOf(flat)
	own := reflect.AppendSlice(reflect.MakeSlice(given.Type(), 0, given.Len()), given)
	return constant(own.Interface(), shapes.Make(dtypes.FromGoType(given.Type().Elem()), dims...)), nil
}

func (r *recorder) Return(results []compute.Value, _ []*compute.ShardingSpec) error {
	varying := r.Program.Varying()
	r.Results = slices.Repeat([]int{-1}, len(results))
	for i, result := range results {
		if v := result.(*value); v.op >= 0 && varying[v.op] && v.shape.DType == dtypes.Float32 {
			r.Results[i] = v.op
		}
	}
	return nil
}

// emit adds an op of float32 values.
func (r *recorder) emit(op Op, inputs ...*value) *value {
	learnable := slices.Contains([]Kind{"Add", "Mul", Conv, MatMul, Concat, Broadcast}, op.Kind)
	for _, in := range inputs {
		op.In = append(op.In, r.place(in, !learnable))
	}
	r.Program = append(r.Program, op)
	return &value{shape: shapes.Make(dtypes.Float32, op.Dims...), op: len(r.Program) - 1}
}

// place gives a constant its op.
func (r *recorder) place(v *value, fixed bool) int {
	if v.op >= 0 {
		return v.op
	}
	values, _ := v.flat.([]float32)
	switch truths, isTruth := v.flat.([]bool); {
	case isTruth:
		for _, truth := range truths {
			values = append(values, map[bool]float32{true: 1}[truth])
		}
		v.op = r.emit(Op{Kind: "Greater", Dims: v.dims()}, constant(values, shapes.Make(dtypes.Float32, v.dims()...)), scalar(0)).op
	case len(values) == 1:
		v.op = r.emit(Op{Kind: Scalar, Dims: v.dims(), Value: Number(values[0])}).op
	default:
		v.op = r.emit(Op{Kind: Weight, Dims: v.dims(), Fixed: fixed}).op
		r.Weights[v.op] = values
	}
	return v.op
}

func scalar(x float32) *value { return constant([]float32{x}, shapes.Make(dtypes.Float32)) }

// number is the value of a constant that has one.
func (v *value) number() (float32, bool) {
	if values, _ := v.flat.([]float32); len(values) == 1 {
		return values[0], true
	}
	return 0, false
}

// A call applies one of GoMLX's ops on another backend.
type call func(f compute.Function, in []compute.Value) (compute.Value, error)

// A lowering writes a call as ops of a program. It is told the dimensions of the result.
type lowering func(dims []int, in []*value) (*value, error)

// apply computes a call on constants, and lowers any other. The stock backend checks it, and tells its shape.
func (r *recorder) apply(c call, lower lowering, operands ...compute.Value) (compute.Value, error) {
	b := r.stock.Builder("constant")
	in, stand := make([]*value, len(operands)), make([]compute.Value, len(operands))
	constants, given := true, true
	for i, operand := range operands {
		in[i] = operand.(*value)
		constants, given = constants && in[i].constant, given && in[i].flat != nil
	}
	var err error
	for i, v := range in {
		if given {
			stand[i], err = b.Main().Constant(v.flat, v.dims()...)
		} else {
			stand[i], err = b.Main().Parameter(strconv.Itoa(i), v.shape, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	result, err := c(b.Main(), stand)
	if err != nil {
		return nil, err
	}
	shape, err := b.OpShape(result)
	switch {
	case err != nil:
		return nil, err
	case given:
		return evaluate(b, result, shape)
	case constants:
		return constant(nil, shape), nil
	case shape.DType != dtypes.Float32 && shape.DType != dtypes.Bool:
		return nil, lacks("arithmetic in %s", shape.DType)
	}
	lowered, err := lower(shape.Dimensions, in)
	if err != nil {
		return nil, err
	}
	if !lowered.constant {
		lowered = &value{shape: shape, op: lowered.op}
	}
	return lowered, nil
}

func evaluate(b compute.Builder, result compute.Value, shape shapes.Shape) (compute.Value, error) {
	flat := reflect.MakeSlice(reflect.SliceOf(shape.DType.GoType()), shape.Size(), shape.Size()).Interface()
	if shape.Size() == 0 {
		return constant(flat, shape), nil
	}
	if err := b.Main().Return([]compute.Value{result}, nil); err != nil {
		return nil, err
	}
	program, err := b.Compile()
	if err != nil {
		return nil, err
	}
	defer program.Finalize()
	outputs, err := program.Execute(nil, nil, 0)
	if err != nil {
		return nil, err
	}
	return constant(flat, shape), errors.Join(outputs[0].ToFlatData(flat), outputs[0].Finalize())
}
