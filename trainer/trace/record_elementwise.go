package trace

import (
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
)

type (
	unaryCall  func(compute.Function, compute.Value) (compute.Value, error)
	binaryCall func(compute.Function, compute.Value, compute.Value) (compute.Value, error)
)

func (r *recorder) unary(c unaryCall, lower lowering, x compute.Value) (compute.Value, error) {
	return r.apply(func(f compute.Function, in []compute.Value) (compute.Value, error) { return c(f, in[0]) }, lower, x)
}

func (r *recorder) binary(c binaryCall, lower lowering, a, b compute.Value) (compute.Value, error) {
	return r.apply(func(f compute.Function, in []compute.Value) (compute.Value, error) { return c(f, in[0], in[1]) }, lower, a, b)
}

// as lowers a call to an op of each kind in turn.
func (r *recorder) as(kinds ...Kind) lowering {
	return func(dims []int, in []*value) (*value, error) {
		for _, kind := range kinds {
			in = []*value{r.emit(Op{Kind: kind, Dims: dims}, in...)}
		}
		return in[0], nil
	}
}

// onlyConstants is the lowering of a call that a program cannot hold.
func onlyConstants(name string) lowering {
	return func([]int, []*value) (*value, error) { return nil, lacks("the op %s", name) }
}

func (r *recorder) Identity(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Identity, r.as(), x)
}

func (r *recorder) Abs(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Abs, r.as("Abs"), x)
}

func (r *recorder) Neg(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Neg, r.as("Neg"), x)
}

func (r *recorder) Sign(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Sign, r.as("Sign"), x)
}

func (r *recorder) Sqrt(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Sqrt, r.as("Sqrt"), x)
}

func (r *recorder) Rsqrt(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Rsqrt, r.as("Sqrt", "Reciprocal"), x)
}

func (r *recorder) Exp(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Exp, r.as("Exp"), x)
}

func (r *recorder) Log(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Log, r.as("Log"), x)
}

func (r *recorder) Tanh(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Tanh, r.as("Tanh"), x)
}

func (r *recorder) Logistic(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Logistic, r.as("Sigmoid"), x)
}

func (r *recorder) Erf(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Erf, r.as("Erf"), x)
}

func (r *recorder) LogicalNot(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.LogicalNot, r.as("Not"), x)
}

func (r *recorder) Floor(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Floor, onlyConstants("Floor"), x)
}

func (r *recorder) Ceil(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Ceil, onlyConstants("Ceil"), x)
}

func (r *recorder) Add(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Add, r.as("Add"), a, b)
}

func (r *recorder) Sub(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Sub, r.as("Sub"), a, b)
}

func (r *recorder) Mul(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Mul, r.as("Mul"), a, b)
}

func (r *recorder) Div(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Div, r.as("Div"), a, b)
}

func (r *recorder) Max(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Max, r.as("Max"), a, b)
}

func (r *recorder) Min(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Min, r.as("Min"), a, b)
}

func (r *recorder) GreaterThan(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.GreaterThan, r.as("Greater"), a, b)
}

func (r *recorder) GreaterOrEqual(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.GreaterOrEqual, r.as("GreaterOrEqual"), a, b)
}

func (r *recorder) LessThan(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.LessThan, r.as("Less"), a, b)
}

func (r *recorder) LessOrEqual(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.LessOrEqual, r.as("LessOrEqual"), a, b)
}

func (r *recorder) Equal(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Equal, r.as("Equal"), a, b)
}

func (r *recorder) NotEqual(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.NotEqual, r.as("Equal", "Not"), a, b)
}

func (r *recorder) LogicalAnd(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.LogicalAnd, r.as("And"), a, b)
}

func (r *recorder) LogicalOr(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.LogicalOr, r.as("Or"), a, b)
}

func (r *recorder) LogicalXor(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.LogicalXor, r.as("Xor"), a, b)
}

func (r *recorder) Rem(a, b compute.Value) (compute.Value, error) {
	return r.binary(compute.Function.Rem, onlyConstants("Rem"), a, b)
}

func (r *recorder) Log1p(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Log1p, func(dims []int, in []*value) (*value, error) {
		return r.as("Add", "Log")(dims, []*value{in[0], scalar(1)})
	}, x)
}

func (r *recorder) Expm1(x compute.Value) (compute.Value, error) {
	return r.unary(compute.Function.Expm1, func(dims []int, in []*value) (*value, error) {
		return r.as("Sub")(dims, []*value{r.emit(Op{Kind: "Exp", Dims: dims}, in...), scalar(1)})
	}, x)
}

func (r *recorder) Pow(a, b compute.Value) (compute.Value, error) {
	const highest = 8
	return r.binary(compute.Function.Pow, func(dims []int, in []*value) (*value, error) {
		exponent, _ := in[1].number()
		if exponent == 0.5 {
			return r.as("Sqrt")(dims, in[:1])
		}
		if exponent < 1 || exponent > highest || math.Mod(float64(exponent), 1) != 0 {
			return nil, lacks("powers other than 0.5 and 1 to %d", highest)
		}
		power := in[0]
		for range int(exponent) - 1 {
			power = r.emit(Op{Kind: "Mul", Dims: dims}, power, in[0])
		}
		return power, nil
	}, a, b)
}

func (r *recorder) Clamp(low, x, high compute.Value) (compute.Value, error) {
	raised, err := r.Max(x, low)
	if err != nil {
		return nil, err
	}
	return r.Min(raised, high)
}

func (r *recorder) Where(condition, onTrue, onFalse compute.Value) (compute.Value, error) {
	return r.apply(func(f compute.Function, in []compute.Value) (compute.Value, error) {
		return f.Where(in[0], in[1], in[2])
	}, func(dims []int, in []*value) (*value, error) {
		if truths, _ := in[0].flat.([]bool); len(truths) == 1 {
			return r.broadcast(map[bool]*value{true: in[1], false: in[2]}[truths[0]], dims), nil
		}
		return r.as(Where)(dims, in)
	}, condition, onTrue, onFalse)
}

func (r *recorder) ConvertDType(x compute.Value, dtype dtypes.DType) (compute.Value, error) {
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.ConvertDType(x, dtype)
	}, func(dims []int, in []*value) (*value, error) {
		switch in[0].shape.DType {
		case dtype:
			return in[0], nil
		case dtypes.Bool:
			return r.as(Where)(dims, []*value{in[0], scalar(1), scalar(0)})
		default:
			return r.as("Equal", "Not")(dims, []*value{in[0], scalar(0)})
		}
	}, x)
}
