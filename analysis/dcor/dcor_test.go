package dcor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/testenv"
)

// related draws variables of the given widths that depend on one hidden value,
// with that strength.
func related(seed uint64, n int, strength float64, widths ...int) []*mat.Dense {
	random := rand.New(rand.NewPCG(seed, 0))
	hidden := make([]float64, n)
	for k := range hidden {
		hidden[k] = random.NormFloat64()
	}
	var variables []*mat.Dense
	for i, d := range widths {
		x := mat.NewDense(n, d, nil)
		x.Apply(func(k, j int, _ float64) float64 {
			return strength*math.Sin(float64(i+j%3+1)*hidden[k]) + random.NormFloat64()
		}, x)
		variables = append(variables, x)
	}
	return variables
}

func mapped(x *mat.Dense, f func(float64) float64) *mat.Dense {
	var out mat.Dense
	out.Apply(func(_, _ int, v float64) float64 { return f(v) }, x)
	return &out
}

// statistics are dCor, R*, pdCor and the semi-partial form, for x, y and z.
func statistics(t rapid.TB, options Options, variables ...*mat.Dense) [4]float64 {
	t.Helper()
	c, err := Compare(context.Background(), options, variables...)
	if err != nil {
		t.Fatal(err)
	}
	return [4]float64{c.DCor(0, 1), c.RStar(0, 1), c.Partial(0, 1, 2), c.SemiPartial(0, 1, 2)}
}

func wantClose(t rapid.TB, name string, got, want [4]float64, tolerance float64) {
	t.Helper()
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			t.Fatalf("%s: got %v, want %v", name, got, want)
		}
	}
}

func eachKernelSet(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	defer func(best kernelSet) { kernels = best }(kernels)
	for _, kernels = range append(vectorKernels(), portable) {
		t.Run(kernels.name, test)
	}
}

const oracle = `
import json, sys
import dcor, numpy as np
cosine = lambda a, b: dcor.u_product(a, b) / np.sqrt(dcor.u_product(a, a) * dcor.u_product(b, b))
results = []
for case in json.load(open(sys.argv[1])):
    x, y, z = (np.array(v) for v in case)
    a, b, c = (dcor.u_centered(dcor.distances.pairwise_distances(v)) for v in (x, y, z))
    left = dcor.u_complementary_projection(c)(a)
    # With a far outlier the package's own R* cancels, so that case goes by the centred matrices.
    rstar = cosine(a, b) if x.max() > 1e6 else dcor.u_distance_correlation_sqr(x, y, method="naive")
    results.append([dcor.distance_correlation(x, y, method="naive"), rstar,
        dcor.partial_distance_correlation(x, y, z), cosine(left, b)])
print(json.dumps(np.array(results).tolist()))
`

func TestAgreesWithPython(t *testing.T) {
	cases := [][]*mat.Dense{
		related(1, 5, 1, 2, 3, 1), related(2, 128, 1, 16, 16, 4), related(3, 700, 0, 16, 1, 1),
		related(4, 300, 1, 1, 1, 1), related(5, 257, 1, 2*depth+1, 7, depth), related(6, 400, 2, 1, 1, 1),
		related(7, 400, 2, 2, 2, 2), related(8, 200, 1, 3, 3, 3), related(9, 200, 1, 1, 1, 1),
	}
	for _, tied := range cases[5:7] {
		for i, x := range tied {
			tied[i] = mapped(x, math.Round)
		}
	}
	for _, outlier := range cases[7:] {
		outlier[0].Set(17, 0, 1e8)
	}
	nested := make([][3][][]float64, len(cases))
	for i, variables := range cases {
		for v, x := range variables {
			for k := range x.RawMatrix().Rows {
				nested[i][v] = append(nested[i][v], x.RawRowView(k))
			}
		}
	}
	path := filepath.Join(t.TempDir(), "cases.json")
	text, err := json.Marshal(nested)
	if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	var want [][4]float64
	if err := json.Unmarshal(testenv.Answer(t, "dcor.json", 1e-9, oracle, path), &want); err != nil {
		t.Fatal(err)
	}
	eachKernelSet(t, func(t *testing.T) {
		for i, variables := range cases {
			wantClose(t, fmt.Sprint("case ", i), statistics(t, Options{}, variables...), want[i], 1e-8)
		}
	})
}

func TestSortingAgreesWithTiles(t *testing.T) {
	eachKernelSet(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			n := rapid.IntRange(8, 5*side).Draw(t, "rows")
			grain := rapid.SampledFrom([]float64{1, 4, 1e6}).Draw(t, "grain")
			scalars := related(rapid.Uint64().Draw(t, "seed"), n, 2, 1, 1, 1)
			padded := make([]*mat.Dense, len(scalars))
			for i, x := range scalars {
				scalars[i], padded[i] = mapped(x, func(v float64) float64 { return math.Round(v * grain) }), new(mat.Dense)
				padded[i].Augment(scalars[i], mat.NewDense(n, 1, nil))
			}
			wantClose(t, "padded with a column of zeros", statistics(t, Options{}, padded...), statistics(t, Options{}, scalars...), 1e-7)
		})
	})
}

func TestOffsetsAndScalesChangeNothing(t *testing.T) {
	for _, width := range []int{1, 5} {
		v := related(1, 300, 1, width, width, width)
		whole := mapped(v[0], func(x float64) float64 { return math.Round(100 * x) })
		want := statistics(t, Options{}, whole, v[1], v[2])
		for name, change := range map[string]func(float64) float64{
			"a large offset": func(x float64) float64 { return x + 1e15 },
			"large integers": func(x float64) float64 { return x * 1e16 },
			"huge":           func(x float64) float64 { return x * 3e305 },
			"tiny":           func(x float64) float64 { return x * 1e-300 },
		} {
			changed := mapped(whole, change)
			wantClose(t, name, statistics(t, Options{}, changed, v[1], v[2]), want, 1e-12)
			if same := statistics(t, Options{}, changed, whole, v[2]); same[0] > 1 || same[0] < 1-1e-12 {
				t.Errorf("%s: dCor with itself is %v", name, same[0])
			}
		}
	}
}

func TestDegenerateVariablesGiveZero(t *testing.T) {
	for _, width := range []int{1, 3} {
		v := related(1, 50, 1, width, width)
		constant := mapped(v[0], func(float64) float64 { return 0.1 })
		wantClose(t, "a constant", statistics(t, Options{}, constant, v[1], v[0]), [4]float64{}, 0)
		if got := statistics(t, Options{}, v[0], v[1], mapped(v[0], func(x float64) float64 { return 3*x + 1 })); got[2] != 0 || got[3] != 0 {
			t.Errorf("given itself: got %v", got)
		}
		if got := statistics(t, Options{}, v[0], v[1], constant); got[2] != got[1] {
			t.Errorf("given a constant, pdCor is %v and R* is %v", got[2], got[1])
		}
	}
	simplex := mat.NewDense(50, 50, nil)
	for k := range 50 {
		simplex.Set(k, k, 0.3)
	}
	if v := related(1, 50, 1, 2, 2); statistics(t, Options{}, simplex, v[0], v[1])[1] != 0 {
		t.Error("R* of equidistant rows is not 0")
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	v := related(1, 1000, 1, 3, 2, 1)
	wantClose(t, "7 threads", statistics(t, Options{Threads: 7}, v...), statistics(t, Options{Threads: 1}, v...), 0)
}

func TestBadInput(t *testing.T) {
	good, missing := related(1, 9, 1, 2)[0], related(1, 9, 1, 2)[0]
	missing.Set(4, 1, math.NaN())
	for want, variables := range map[string][]*mat.Dense{
		"at least 4 rows":                    related(1, 3, 1, 1, 1),
		"variable 2 has 8 rows":              {good, related(1, 8, 1, 2)[0]},
		"variable 2, row 5, column 2 is NaN": {good, missing},
	} {
		if _, err := Compare(t.Context(), Options{}, variables...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Compare(ended, Options{}, good, good); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}

func BenchmarkCompare(b *testing.B) {
	for _, size := range [][2]int{{10_000, 16}, {2_000, 512}, {2_000, 4096}, {1_000_000, 1}} {
		v := related(1, size[0], 1, size[1], size[1])
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				if _, err := Compare(b.Context(), Options{}, v...); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
