package dcor

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/dcid/dcid/internal/seq"
)

func TestPermutedStatisticsAgree(t *testing.T) {
	matrices := related(1, 300, 1, 1, 1, 1)
	v, err := normalize(matrices)
	if err != nil {
		t.Fatal(err)
	}
	c, err := Compare(t.Context(), Options{}, matrices...)
	if err != nil {
		t.Fatal(err)
	}
	scalars, err := newScalars(t.Context(), Options{}, v)
	if err != nil {
		t.Fatal(err)
	}
	left, right := c.remainder(0), c.remainder(1)
	sorted := scalarStatistic(scalars, left, right)
	identity, shuffled := seq.UpTo(300), rand.New(rand.NewPCG(1, 1)).Perm(300)
	for name, other := range map[string]statistic{
		"stored": storedStatistic([]*packed{pack(v[0], nil), pack(v[1], nil), pack(v[2], nil)}, left, right),
		"tiled":  tiledStatistic(t.Context(), v, left, right),
	} {
		for _, order := range [][]int{identity, shuffled} {
			if got, want := other(order), sorted(order); math.Abs(got/want-1) > 1e-8 {
				t.Errorf("%s gives %v, and sorting %v", name, got, want)
			}
		}
	}
	if got := sorted(identity) / math.Sqrt(c.inner(left, left)*c.inner(right, right)); math.Abs(got-c.Partial(0, 1, 2)) > 1e-10 {
		t.Errorf("the unpermuted statistic amounts to %v, and pdCor is %v", got, c.Partial(0, 1, 2))
	}
}

func TestPermutationPIsNeverZero(t *testing.T) {
	for _, size := range [][2]int{{200, 1}, {200, 3}, {storedRows + 1, 2}} {
		v := related(1, size[0], 3, size[1], size[1])
		if p, err := (PermutationTest{X: v[0], Y: v[1], Permutations: 19}).P(t.Context(), Options{}); err != nil || p != 0.05 {
			t.Errorf("size %v: p is %v (%v), want 1/20", size, p, err)
		}
		constant := mapped(v[0], func(float64) float64 { return 2 })
		if p, err := (PermutationTest{X: constant, Y: v[1], Permutations: 19}).P(t.Context(), Options{}); err != nil || p != 1 {
			t.Errorf("size %v: a constant has p = %v (%v)", size, p, err)
		}
	}
}

func TestLevelsUnderIndependence(t *testing.T) {
	const cases = 400 // 5% is 20, with a standard deviation of 4.4
	for _, test := range []struct {
		name    string
		width   int
		tied    bool
		partial bool
	}{{"scalars", 1, false, false}, {"ties", 1, true, false}, {"vectors", 4, false, false}, {"partial", 2, false, true}} {
		permuted, chiSquare := 0, 0
		for seed := range uint64(cases) {
			v := related(seed, 60, 0, test.width, test.width, test.width)
			if test.tied {
				v[0], v[1] = mapped(v[0], math.Round), mapped(v[1], math.Round)
			}
			permutation, correlation := PermutationTest{X: v[0], Y: v[1], Permutations: 99, Seed: seed}, 1
			if test.partial {
				permutation.Given, correlation = v[2], 2
			}
			p, err := permutation.P(t.Context(), Options{Threads: 1})
			if err != nil {
				t.Fatal(err)
			}
			if p <= 0.05 {
				permuted++
			}
			if ChiSquareTest(statistics(t, Options{Threads: 1}, v...)[correlation], 60) <= 0.05 {
				chiSquare++
			}
		}
		if permuted < 8 || permuted > 32 || chiSquare > 32 {
			t.Errorf("%s: of %d null cases, permutations rejected %d and χ² %d", test.name, cases, permuted, chiSquare)
		}
	}
}

func BenchmarkMillionScalarPermutations(b *testing.B) {
	v := related(1, 1_000_000, 1, 1, 1)
	if _, err := (PermutationTest{X: v[0], Y: v[1], Permutations: b.N}).P(b.Context(), Options{}); err != nil {
		b.Fatal(err)
	}
}
