package nn

import (
	"fmt"
	"slices"
	"strings"
)

// A tuning is a part of a network that starts from another's weights.
type tuning struct {
	start  *Weights
	prefix string
	// frozen names the last layer whose weights stay as they are. It is empty once that has been built.
	frozen string
}

// Tuned is the scope of layers whose first weights are those of the same names in start, unless that is nil.
// Up to the layer named frozen, if any, they do not learn: their weights are kept with the running statistics.
func (s Scope) Tuned(start *Weights, frozen string) Scope {
	s.tuning = &tuning{start, s.prefix, frozen}
	return s
}

func (t *tuning) freezes() bool { return t != nil && t.frozen != "" }

// passed is told of each layer that has been built.
func (t *tuning) passed(layer string) {
	if t != nil && layer == t.prefix+t.frozen {
		t.frozen = ""
	}
}

// first is nil for a tensor whose values are to be drawn.
func (t *tuning) first(name string, dims []int) []float32 {
	if t == nil || t.start == nil {
		return nil
	}
	for _, v := range []*Vector{&t.start.Trained, &t.start.Running} {
		if i := v.find(strings.TrimPrefix(name, t.prefix)); i >= 0 && slices.Equal(v.Tensors[i].Dims, dims) {
			return v.Values[v.Tensors[i].Offset:][:v.Tensors[i].Size()]
		}
	}
	panic(fmt.Errorf("the network to start from has no tensor %q of shape %v", name, dims))
}
