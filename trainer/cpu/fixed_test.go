package cpu

import (
	"slices"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixed value is packed, is read by a later step, and is an output.
func TestFixedParametersAreFollowedWhenTheyChange(t *testing.T) {
	square := shapes.Make(dtypes.Float32, 2, 2)
	backend := must(New("", func() int { return 1 }))
	defer backend.Finalize()
	build := func() compute.Executable {
		b := backend.Builder("test")
		f := b.Main()
		w, x := must(f.Parameter(FixedPrefix+"w", square, nil)), must(f.Parameter("x", square, nil))
		root := must(f.Sqrt(w))
		product := must(f.DotGeneral(x, []int{1}, nil, must(f.Add(w, w)), []int{0}, nil, compute.DotGeneralConfig{}))
		if err := f.Return([]compute.Value{must(f.Add(product, root)), root}, nil); err != nil {
			t.Fatal(err)
		}
		return must(b.Compile())
	}
	diagonal := func(v float32) compute.Buffer {
		return must(backend.BufferFromFlatData(0, []float32{v, 0, 0, v}, square))
	}
	first, second, four, nine := build(), build(), diagonal(4), diagonal(9)
	check := func(e compute.Executable, w compute.Buffer, x float32, want ...float32) {
		t.Helper()
		dirty(t, backend)
		for i, output := range must(e.Execute([]compute.Buffer{w, diagonal(x)}, nil, 0)) {
			got := make([]float32, 4)
			if err := output.ToFlatData(got); err != nil || !slices.Equal(got, []float32{want[i], 0, 0, want[i]}) {
				t.Errorf("output %d is %v (%v), want %v on the diagonal", i, got, err, want[i])
			}
		}
	}
	check(first, four, 1, 10, 2)
	check(first, four, 2, 18, 2)
	check(first, nine, 1, 21, 3)
	Share(first, second)
	if check(second, nine, 2, 39, 3); second.(*executable).stale {
		t.Error("what was shared is computed again")
	}
	check(second, four, 1, 10, 2)
	check(first, nine, 1, 21, 3)
}
