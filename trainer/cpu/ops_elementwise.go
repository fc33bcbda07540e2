package cpu

import (
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapeinference"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// combine applies op to operands that it first broadcasts to the shape.
func (f *function) combine(op abi.Op, shape shapes.Shape, operands ...value) value {
	for i, x := range operands {
		operands[i] = f.stretch(x, shape.Dimensions)
	}
	return f.add(node{kind: elementwise, op: op}, shape, operands...)
}

// with applies op to x and a constant.
func (f *function) with(op abi.Op, x value, c float32) value {
	return f.combine(op, x.shape, x, f.constant(dtypes.Float32, []float32{c}))
}

func (f *function) binary(name compute.OpType, op abi.Op, lhs, rhs compute.Value) (compute.Value, error) {
	a, b := valueOf(lhs), valueOf(rhs)
	infer := shapeinference.BinaryOp
	if op >= abi.Greater {
		infer = shapeinference.ComparisonOp
	}
	shape, err := infer(name, a.shape, b.shape)
	if err != nil {
		return nil, err
	}
	if a.dtype == dtypes.Uint8 {
		return nil, lacks("the op %s on %s", name, a.dtype)
	}
	return f.combine(op, shape, a, b), nil
}

func (f *function) unary(name compute.OpType, operand compute.Value, lower func(x value) value) (compute.Value, error) {
	x := valueOf(operand)
	if _, err := shapeinference.UnaryOp(name, x.shape); err != nil {
		return nil, err
	}
	if x.dtype == dtypes.Uint8 {
		return nil, lacks("the op %s on %s", name, x.dtype)
	}
	return lower(x), nil
}

// scalarwise is an op that calls fn for each value.
func (f *function) scalarwise(name compute.OpType, operand compute.Value, fn func(float64) float64) (compute.Value, error) {
	return f.unary(name, operand, func(x value) value {
		return f.routine(x.shape, func(fr *frame) func(*team) {
			return inParts(x.size, 16, func(_ *worker, from, to int) {
				out := fr.lead.floats()[from:to]
				for i, v := range fr.lead.inputs[0].floats()[from:to] {
					out[i] = float32(fn(float64(v)))
				}
			})
		}, x)
	})
}

// direct is an op of one operand that the kernels have.
func (f *function) direct(name compute.OpType, op abi.Op, operand compute.Value) (compute.Value, error) {
	return f.unary(name, operand, func(x value) value { return f.combine(op, x.shape, x) })
}

// routine adds a node whose code sees its inputs and result as float32.
func (f *function) routine(shape shapes.Shape, compile func(*frame) func(*team), inputs ...value) value {
	for i, input := range inputs {
		inputs[i] = f.as(input, dtypes.Float32)
	}
	result := f.add(node{kind: routine, routine: compile}, shapes.Make(dtypes.Float32, shape.Dimensions...), inputs...)
	return f.as(result, shape.DType)
}

func (f *function) Add(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeAdd, abi.Add, a, b)
}

func (f *function) Sub(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeSub, abi.Sub, a, b)
}

func (f *function) Mul(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeMul, abi.Mul, a, b)
}

func (f *function) Div(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeDiv, abi.Div, a, b)
}

func (f *function) Max(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeMax, abi.Max, a, b)
}

func (f *function) Min(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeMin, abi.Min, a, b)
}

func (f *function) LogicalAnd(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeLogicalAnd, abi.And, a, b)
}

func (f *function) LogicalOr(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeLogicalOr, abi.Or, a, b)
}

func (f *function) LogicalXor(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeLogicalXor, abi.Xor, a, b)
}

func (f *function) GreaterThan(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeGreaterThan, abi.Greater, a, b)
}

func (f *function) GreaterOrEqual(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeGreaterOrEqual, abi.GreaterOrEqual, a, b)
}

func (f *function) LessThan(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeLessThan, abi.Less, a, b)
}

func (f *function) LessOrEqual(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeLessOrEqual, abi.LessOrEqual, a, b)
}

func (f *function) Equal(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeEqual, abi.Equal, a, b)
}

func (f *function) NotEqual(a, b compute.Value) (compute.Value, error) {
	return f.binary(compute.OpTypeNotEqual, abi.NotEqual, a, b)
}

func (f *function) Exp(x compute.Value) (compute.Value, error) {
	return f.direct(compute.OpTypeExp, abi.Exp, x)
}

func (f *function) Log(x compute.Value) (compute.Value, error) {
	return f.scalarwise(compute.OpTypeLog, x, math.Log)
}

func (f *function) Log1p(x compute.Value) (compute.Value, error) {
	return f.scalarwise(compute.OpTypeLog1p, x, math.Log1p)
}

func (f *function) Tanh(x compute.Value) (compute.Value, error) {
	return f.direct(compute.OpTypeTanh, abi.Tanh, x)
}

func (f *function) Erf(x compute.Value) (compute.Value, error) {
	return f.direct(compute.OpTypeErf, abi.Erf, x)
}

func (f *function) Logistic(x compute.Value) (compute.Value, error) {
	return f.direct(compute.OpTypeLogistic, abi.Sigmoid, x)
}

func (f *function) Neg(x compute.Value) (compute.Value, error) {
	return f.unary(compute.OpTypeNeg, x, func(x value) value { return f.with(abi.Mul, x, -1) })
}

func (f *function) Abs(x compute.Value) (compute.Value, error) {
	allButSign := math.Float32frombits(math.MaxInt32)
	return f.unary(compute.OpTypeAbs, x, func(x value) value { return f.with(abi.And, x, allButSign) })
}

func (f *function) Sign(x compute.Value) (compute.Value, error) {
	return f.unary(compute.OpTypeSign, x, func(x value) value {
		wide := f.wide(x)
		positive, negative := f.with(abi.And, f.with(abi.Greater, wide, 0), 1), f.with(abi.And, f.with(abi.Less, wide, 0), 1)
		return f.combine(abi.Sub, x.shape, positive, negative)
	})
}

func (f *function) Sqrt(x compute.Value) (compute.Value, error) {
	return f.direct(compute.OpTypeSqrt, abi.Sqrt, x)
}

func (f *function) Rsqrt(x compute.Value) (compute.Value, error) {
	return f.unary(compute.OpTypeRsqrt, x, func(x value) value {
		return f.with(abi.DivInto, f.combine(abi.Sqrt, x.shape, x), 1)
	})
}

func (f *function) LogicalNot(x compute.Value) (compute.Value, error) {
	return f.unary(compute.OpTypeLogicalNot, x, f.not)
}

func (f *function) not(x value) value { return f.with(abi.Xor, x, trueWord) }

func (f *function) Identity(x compute.Value) (compute.Value, error) { return x, nil }

func (f *function) ConvertDType(operand compute.Value, dtype dtypes.DType) (compute.Value, error) {
	x := valueOf(operand)
	switch {
	case x.dtype == dtype:
		return x, nil
	case !dtype.IsFloat() || !f.backend.Capabilities().DTypes[dtype]:
		return nil, lacks("conversion to %s", dtype)
	case x.dtype == dtypes.Bool:
		return f.combine(abi.And, shapes.Make(dtype, x.dims()...), x, f.constant(dtypes.Float32, []float32{1})), nil
	}
	return f.as(x, dtype), nil
}

func (f *function) Where(condition, onTrue, onFalse compute.Value) (compute.Value, error) {
	c, a, b := valueOf(condition), valueOf(onTrue), valueOf(onFalse)
	shape, err := shapeinference.Where(c.shape, a.shape, b.shape)
	if err != nil {
		return nil, err
	}
	if word, ok := c.uniform(); ok {
		if word == 0 {
			a = b
		}
		return f.stretch(a, shape.Dimensions), nil
	}
	chosen := f.combine(abi.And, shape, c, a)
	if word, ok := b.uniform(); ok && word == 0 {
		return chosen, nil
	}
	return f.combine(abi.Or, shape, chosen, f.combine(abi.And, shape, f.not(c), b)), nil
}
