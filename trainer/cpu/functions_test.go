package cpu

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

func TestFunctionsAgreeWithFloat64(t *testing.T) {
	inputs := []float32{0, float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN()), 1e30, -1e30, 200, -200}
	for x := 1e-20; x < 87; x *= 1.002 {
		inputs = append(inputs, float32(x), float32(-x))
	}
	for _, c := range []struct {
		name string
		op   func(*gnode) *gnode
		want func(float64) float64
	}{
		{"exp", graph.Exp, math.Exp}, {"tanh", graph.Tanh, math.Tanh}, {"erf", graph.Erf, math.Erf},
		{"sigmoid", graph.Logistic, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
	} {
		for _, set := range InstructionSets() {
			got := runOn(t, set, func(in []*gnode) *gnode { return c.op(in[0]) }, tensors.FromValue(inputs))
			for i, x := range inputs {
				got, want := float64(got[i]), float64(float32(c.want(float64(x))))
				near := math.Abs(float64(x)) < 100 && math.Abs(got-want) <= 4e-7*math.Abs(want)
				if got != want && !near && !(math.IsNaN(got) && math.IsNaN(want)) {
					t.Fatalf("%s: %s(%v) is %v, want %v", set, c.name, x, got, want)
				}
			}
		}
	}
}

func runOn(t *testing.T, set string, f func(in []*gnode) *gnode, inputs ...*tensors.Tensor) []float32 {
	backend := must(New(set, func() int { return 2 }))
	defer backend.Finalize()
	dirty(t, backend)
	g := graph.NewGraph(backend, "test")
	var parameters []*gnode
	var values []any
	for i, input := range inputs {
		parameters, values = append(parameters, graph.Parameter(g, string(rune('a'+i)), input.Shape())), append(values, input)
	}
	if err := g.Compile(f(parameters)); err != nil {
		t.Fatal(err)
	}
	return tensors.MustCopyFlatData[float32](g.Run(values...)[0])
}
