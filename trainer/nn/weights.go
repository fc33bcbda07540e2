package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/array"
)

// Weights is a network's numbers in two flat vectors, so that a training step
// has a handful of arguments and one Adam update, however many layers there are.
type Weights struct {
	// Trained is what gradients change.
	Trained Vector `json:"trained"`
	// Running is batch norm's running means and variances.
	Running Vector `json:"running"`
}

// A Vector is named tensors, one after another.
type Vector struct {
	Tensors []Tensor  `json:"tensors"`
	Values  []float32 `json:"-"`
}

// A Tensor is a row-major part of a Vector.
type Tensor struct {
	Name   string `json:"name"`
	Dims   []int  `json:"dims"`
	Offset int    `json:"offset"`
	// Pretrained marks, in a training, a tensor that starts with another network's values.
	Pretrained bool `json:"-"`
}

// Size is the number of values in the tensor.
func (t Tensor) Size() int { return array.Len(t.Dims) }

// Size is the number of values that the tensors hold together.
func (v *Vector) Size() int {
	if len(v.Tensors) == 0 {
		return 0
	}
	last := v.Tensors[len(v.Tensors)-1]
	return last.Offset + last.Size()
}

// Part is the weights of one scope, as those of a network by itself. It shares their values.
func (w *Weights) Part(scope string) Weights {
	return Weights{Trained: w.Trained.part(scope + "/"), Running: w.Running.part(scope + "/")}
}

// Include copies another network's weights into a scope, but for those whose names have the prefix except.
func (w *Weights) Include(scope string, other Weights, except string) {
	for to, from := range map[*Vector]Vector{&w.Trained: other.Trained, &w.Running: other.Running} {
		for _, t := range from.Tensors {
			if !strings.HasPrefix(t.Name, except) {
				to.Append(scope+"/"+t.Name, t.Dims, from.Values[t.Offset:][:t.Size()])
			}
		}
	}
}

// Append adds a tensor with its values.
func (v *Vector) Append(name string, dims []int, values []float32) {
	v.add(name, dims, nil, nil)
	v.Values = append(v.Values, values...)
}

func (v *Vector) part(prefix string) (part Vector) {
	tensors, from, to := v.under(prefix)
	for _, t := range tensors {
		part.Tensors = append(part.Tensors, Tensor{Name: strings.TrimPrefix(t.Name, prefix), Dims: t.Dims, Offset: t.Offset - from})
	}
	part.Values = v.Values[from:to]
	return part
}

// under lists the tensors whose names have the prefix, with the range of their
// values. They must stand together.
func (v *Vector) under(prefix string) (tensors []Tensor, from, to int) {
	for _, t := range v.Tensors {
		if !strings.HasPrefix(t.Name, prefix) {
			continue
		}
		if tensors = append(tensors, t); len(tensors) == 1 {
			from = t.Offset
		}
		to = t.Offset + t.Size()
	}
	return tensors, from, to
}

// Range is where the tensors whose names have the prefix lie among the values.
func (v *Vector) Range(prefix string) (from, to int) {
	_, from, to = v.under(prefix)
	return from, to
}

// Under is the values of the tensors whose names have the prefix.
func (v *Vector) Under(prefix string) []float32 { return v.part(prefix).Values }

func (v *Vector) find(name string) int {
	return slices.IndexFunc(v.Tensors, func(t Tensor) bool { return t.Name == name })
}

// An Initializer draws one starting value.
type Initializer func(*rand.Rand) float32

// Constant starts every value alike.
func Constant(value float32) Initializer { return func(*rand.Rand) float32 { return value } }

// Uniform is PyTorch's default for a layer that sums so many inputs.
func Uniform(inputs int) Initializer {
	bound := float32(1 / math.Sqrt(float64(inputs)))
	return func(r *rand.Rand) float32 { return bound * (2*r.Float32() - 1) }
}

func (v *Vector) add(name string, dims []int, draw Initializer, r *rand.Rand) {
	t := Tensor{Name: name, Dims: dims, Offset: v.Size()}
	v.Tensors = append(v.Tensors, t)
	if r == nil {
		return
	}
	v.Values = slices.Grow(v.Values, t.Size())
	for range t.Size() {
		v.Values = append(v.Values, draw(r))
	}
}
