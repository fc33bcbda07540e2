package vmap

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapeinference"
)

// pair applies an op whose operands broadcast. A scalar gets the other's rank, so that their stacks line up.
func (f *function) pair(op func(a, b compute.Value) (compute.Value, error), a, b compute.Value) (compute.Value, error) {
	rank := max(of(a).shape.Rank(), of(b).shape.Rank())
	stack := func(v compute.Value) compute.Value {
		if of(v).shape.Rank() < rank {
			v = must(f.Reshape(v, ones(rank)...))
		}
		return of(v).stack
	}
	return f.wrap(op(stack(a), stack(b)))
}

func (f *function) Where(condition, onTrue, onFalse compute.Value) (compute.Value, error) {
	shape, err := shapeinference.Where(of(condition).shape, of(onTrue).shape, of(onFalse).shape)
	if err != nil {
		return nil, err
	}
	spread := func(v compute.Value) compute.Value { return f.spread(of(v), shape.Dimensions) }
	if truths, _ := of(condition).flat.([]bool); len(truths) == 1 && truths[0] {
		return f.wrap(spread(onTrue), nil) // The other branch is there only for its gradient.
	}
	return f.wrap(f.inner.Where(spread(condition), spread(onTrue), spread(onFalse)))
}

func (f *function) ConvertDType(x compute.Value, dtype dtypes.DType) (compute.Value, error) {
	return f.wrap(f.inner.ConvertDType(of(x).stack, dtype))
}

func (f *function) Identity(x compute.Value) (compute.Value, error) { return x, nil }

func (f *function) Abs(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Abs(of(x).stack))
}

func (f *function) Erf(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Erf(of(x).stack))
}

func (f *function) Exp(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Exp(of(x).stack))
}

func (f *function) Log(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Log(of(x).stack))
}

func (f *function) Log1p(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Log1p(of(x).stack))
}

func (f *function) LogicalNot(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.LogicalNot(of(x).stack))
}

func (f *function) Logistic(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Logistic(of(x).stack))
}

func (f *function) Neg(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Neg(of(x).stack))
}

func (f *function) Rsqrt(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Rsqrt(of(x).stack))
}

func (f *function) Sign(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Sign(of(x).stack))
}

func (f *function) Sqrt(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Sqrt(of(x).stack))
}

func (f *function) Tanh(x compute.Value) (compute.Value, error) {
	return f.wrap(f.inner.Tanh(of(x).stack))
}

func (f *function) Add(a, b compute.Value) (compute.Value, error) { return f.pair(f.inner.Add, a, b) }

func (f *function) Sub(a, b compute.Value) (compute.Value, error) { return f.pair(f.inner.Sub, a, b) }

func (f *function) Mul(a, b compute.Value) (compute.Value, error) { return f.pair(f.inner.Mul, a, b) }

func (f *function) Div(a, b compute.Value) (compute.Value, error) { return f.pair(f.inner.Div, a, b) }

func (f *function) Max(a, b compute.Value) (compute.Value, error) { return f.pair(f.inner.Max, a, b) }

func (f *function) Min(a, b compute.Value) (compute.Value, error) { return f.pair(f.inner.Min, a, b) }

func (f *function) Equal(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.Equal, a, b)
}

func (f *function) NotEqual(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.NotEqual, a, b)
}

func (f *function) GreaterThan(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.GreaterThan, a, b)
}

func (f *function) GreaterOrEqual(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.GreaterOrEqual, a, b)
}

func (f *function) LessThan(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.LessThan, a, b)
}

func (f *function) LessOrEqual(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.LessOrEqual, a, b)
}

func (f *function) LogicalAnd(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.LogicalAnd, a, b)
}

func (f *function) LogicalOr(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.LogicalOr, a, b)
}

func (f *function) LogicalXor(a, b compute.Value) (compute.Value, error) {
	return f.pair(f.inner.LogicalXor, a, b)
}
