package analysis

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
)

// A world draws the hidden factors of n rows, and features and traits from them.
type world struct {
	*rand.Rand
	n int
}

func newWorld(seed uint64, n int) world { return world{rand.New(rand.NewPCG(seed, 7)), n} }

func (w world) draw(value func(row int) float64) []float64 {
	x := make([]float64, w.n)
	for row := range x {
		x[row] = value(row)
	}
	return x
}

func (w world) normal() []float64 { return w.draw(func(int) float64 { return w.NormFloat64() }) }

// sum adds up weights and vectors, given in turn.
func sum(terms ...any) []float64 {
	total := make([]float64, len(terms[1].([]float64)))
	for i := 0; i < len(terms); i += 2 {
		floats.AddScaled(total, terms[i].(float64), terms[i+1].([]float64))
	}
	return total
}

// features are random mixtures of the factors, plus noise.
func (w world) features(width int, noise float64, factors ...[]float64) *mat.Dense {
	columns := make([][]float64, width)
	for j := range columns {
		columns[j] = sum(noise, w.normal())
		for _, factor := range factors {
			floats.AddScaled(columns[j], w.NormFloat64(), factor)
		}
	}
	return FromColumns(columns...)
}

// halves cuts a sample into rows to fit on and rows to hold out.
func halves(s Sample) (fit, held Sample) {
	rows, n := seq.UpTo(len(s.Y1)), len(s.Y1)
	return s.Take(rows[:n/2]), s.Take(rows[n/2:])
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fitCCA(s Sample) CCA { return must(FitCCA(s.A, s.B, CCAOptions{Ridge: AutoRidge(s.A, s.B)})) }

func fitShared(s Sample) Fit { return must(FitShared(fitCCA(s), s, Images{})) }

func wantNear(t rapid.TB, name string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || !(floats.Distance(got, want, math.Inf(1)) <= tolerance) || floats.HasNaN(got) {
		t.Fatalf("%s: got %v, want %v within %g", name, got[:min(8, len(got))], want[:min(8, len(want))], tolerance)
	}
}

// askPython gives a script the matrices as the NumPy arrays m[0], m[1], …, and
// returns the lists of numbers that it leaves in `answer`, as recorded under the test's name.
func askPython(t *testing.T, script string, matrices ...*mat.Dense) [][]float64 {
	t.Helper()
	return askPythonWithin(t, 1e-8, script, matrices...)
}

// askPythonWithin is for a script whose answer varies by the tolerance from machine to machine.
func askPythonWithin(t *testing.T, tolerance float64, script string, matrices ...*mat.Dense) (answer [][]float64) {
	t.Helper()
	var columns [][][]float64
	for _, x := range matrices {
		columns = append(columns, columnsOf(x))
	}
	path := filepath.Join(t.TempDir(), "matrices.json")
	text, err := json.Marshal(columns)
	if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	script = "import json, sys, numpy as np\nm = [np.array(x).T for x in json.load(open(sys.argv[1]))]\n" +
		script + "\nprint(json.dumps([np.ravel(x).tolist() for x in answer]))"
	if err := json.Unmarshal(testenv.Answer(t, t.Name()+".json", tolerance, script, path), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}
