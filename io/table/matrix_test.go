package table

import (
	"math"
	"strings"
	"testing"
)

// counting has rows × width values of float32, which count from 0 row by row.
func counting(rows, width int) *Table {
	return New(FromRows(collect(rows*width, func(i int) float32 { return float32(i) }), width, "f", Float32)...)
}

func TestMatrix(t *testing.T) {
	wide := counting(2, 37).With(Int("f2", []int{1, 38}), Text("f20", []string{"19", "56"}), Float64("f37", []float64{36, 73}))
	m, err := wide.Matrix()
	must(t, err)
	for i, v := range m.RawMatrix().Data {
		if v != float64(i) {
			t.Fatalf("value %d is %v", i, v)
		}
	}
	for want, c := range map[string]Column{
		`"f18", row 2: the value is missing`: Float32("f18", []float32{0, float32(math.Inf(1))}),
		`"f3", row 1: "x" is not a number`:   Text("f3", []string{"x", "1"}),
	} {
		if _, err := wide.With(c).Matrix(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkMatrix(b *testing.B) {
	wide := counting(10_000, 4096)
	for b.Loop() {
		_, err := wide.Matrix()
		must(b, err)
	}
}
