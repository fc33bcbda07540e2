package duplicates

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func normal(random *rand.Rand, n, width int) *mat.Dense {
	x := mat.NewDense(n, width, nil)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	return x
}

func near(t *testing.T, x *mat.Dense) [][]int {
	t.Helper()
	sets, err := Near(t.Context(), x, 1)
	if err != nil {
		t.Fatal(err)
	}
	return sets
}

func TestNoisyCopiesAreFound(t *testing.T) {
	for _, c := range []struct {
		subjects, copies int
		noise            float64
	}{{2, 2, 0}, {12, 2, 0.05}, {100, 4, 0.05}, {100, 2, 0.4}, {20, 10, 0.2}, {1000, 2, 0.05}} {
		random := rand.New(rand.NewPCG(1, uint64(c.subjects)))
		own, x := normal(random, c.subjects, 64), normal(random, c.subjects*c.copies, 64)
		x.Apply(func(i, j int, v float64) float64 { return 1e3 + own.At(i%c.subjects, j) + c.noise*v }, x)
		whole := 0
		for _, set := range near(t, x) {
			if slices.ContainsFunc(set, func(row int) bool { return row%c.subjects != set[0]%c.subjects }) {
				t.Errorf("%+v: %v are not one subject's", c, set)
			}
			whole += len(set) / c.copies
		}
		if 100*whole < 99*c.subjects {
			t.Errorf("%+v: %d subjects are found whole", c, whole)
		}
	}
}

func TestPointsOfAnyDimensionAreNoCopies(t *testing.T) {
	found := 0
	for _, dimension := range []int{1, 2, 3, 6, 20, 100} {
		for _, n := range []int{1, 3, 10, 50, 400, 1500} {
			sets := near(t, normal(rand.New(rand.NewPCG(2, uint64(n))), n, dimension))
			if found += len(sets); len(sets) > 0 {
				t.Logf("%d points in %d dimensions: %v", n, dimension, sets)
			}
		}
	}
	if found > 2 {
		t.Errorf("%d sets in 36 samples, where %v are expected in each", found, falseAlarms)
	}
}

func TestAClassOfEqualRowsIsNoSubject(t *testing.T) {
	x := normal(rand.New(rand.NewPCG(3, 3)), 100, 16)
	for row := range MaxCopies + 1 {
		x.SetRow(row, make([]float64, 16))
	}
	x.SetRow(50, x.RawRowView(70))
	if sets := near(t, x); fmt.Sprint(sets) != "[[50 70]]" {
		t.Errorf("got %v", sets)
	}
}
