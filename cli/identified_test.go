package cli

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

// The linear models hold nothing but their predictions, so their features cannot determine Z.
const spotsStudy = `
stages:
  data: {run: load_arrays, images: spots.npy, tables: spots.csv}
  split: {run: split, data: data, test: 0.2}
  y1: {run: target, data: data, split: split, value: common + first}
  y2: {run: target, data: data, split: split, value: -common + second}
  net1: {run: train, data: data, split: split, target: y1, model: linear}
  net2: {run: train, data: data, split: split, target: y2, model: linear}
  b1: {run: extract, network: net1, data: data}
  b2: {run: extract, network: net2, data: data}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z: {run: shared, cca: pairs, y1: y1, y2: y2}
  psi: {run: surrogate, shared: z}
  score: {run: icm, shared: z, data: data, z: [common], private: [first, second]}
  where: {run: saliency, shared: z, data: data, count: 50, paths: 2}
export: [z, psi, score, where]
`

// studySpots runs that study on pictures in which the three factors each brighten a spot at the given place.
func (f folder) studySpots(t *testing.T, count int, places [3][2]float64) (stderr string, results map[string]*table.Table) {
	t.Helper()
	const side = 8
	random, pixels, rows := rand.New(rand.NewPCG(1, 1)), []float32{}, []string{"common,first,second"}
	for range count {
		factors := [3]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		rows = append(rows, fmt.Sprintf("%g,%g,%g", factors[0], factors[1], factors[2]))
		for cell := range side * side {
			value := 0.05 * random.NormFloat64()
			for k, place := range places {
				value += factors[k] * math.Exp(-math.Pow(math.Hypot(float64(cell/side)-place[0], float64(cell%side)-place[1]), 2)/2)
			}
			pixels = append(pixels, float32(value))
		}
	}
	must(t, artifact.WriteFloats(f.path("spots.npy"), []int{count, side, side}, pixels))
	f.write(t, "spots.csv", strings.Join(rows, "\n"))
	f.write(t, "m.yaml", spotsStudy)
	stderr = f.start(t, "run", "m.yaml", "--out", "out", "--cache", "store").exits(t, 0).stderr.String()
	results = map[string]*table.Table{}
	for _, name := range []string{"psi/correlations", "score/scores", "z/shared"} {
		read, err := table.ReadParquet(f.path("out/" + name + ".parquet"))
		must(t, err)
		results[name] = read
	}
	fit := filepath.Dir(f.path(f.glob("store/*/*/*/shared.json")[0]))
	rest, err := table.ReadParquet(filepath.Join(fit, "rows.parquet"), "psi1", "psi2", "predicted1", "predicted2")
	must(t, err)
	f.wantPredictions(t, results["z/shared"].With(rest.Columns()...), "spots.npy")
	return stderr, results
}

func firstCorrelation(t *testing.T, results map[string]*table.Table) artifact.SurrogateCorrelation {
	t.Helper()
	rows, err := artifact.CorrelationsFile.Parse(results["psi/correlations"])
	must(t, err)
	if c := rows[0]; !(c.BoundLow <= c.Low && c.Low < -math.Sqrt2/2 && -math.Sqrt2/2 < c.High && c.High <= c.BoundHigh) {
		t.Errorf("the interval misses the truth, or the bounds miss the interval: %+v", c)
	}
	return rows[0]
}

const notDetermined = "are not determined"

func TestSignalsInDifferentPlacesAreIdentified(t *testing.T) {
	f := folder(t.TempDir())
	stderr, results := f.studySpots(t, 1500, [3][2]float64{{1, 1}, {6, 1}, {3, 6}})
	icm, err := results["score/scores"].Floats("icm")
	must(t, err)
	if c := firstCorrelation(t, results); c.Assumption != "footprints" || c.High-c.Low > 0.3 || icm[0] < 0.9 || strings.Contains(stderr, notDetermined) {
		t.Errorf("got an ICM of %.2f and %+v, and was told: %s", icm[0], c, stderr)
	}
}

// There are rows enough for the second round of training.
func TestEveryOutputSaysWhenPsiIsNotDetermined(t *testing.T) {
	f := folder(t.TempDir())
	stderr, results := f.studySpots(t, 3600, [3][2]float64{{3, 3}, {3, 4}, {4, 3}})
	if c := firstCorrelation(t, results); c.Identified || c.Withheld || c.Low != c.BoundLow || c.High != c.BoundHigh || c.Reason == "" {
		t.Errorf("got %+v", c)
	}
	if readers := f.glob("store/*/*/*/reader*-network.json"); len(readers) != 6 {
		t.Errorf("the fit has %d networks of its own, want two runs of three", len(readers))
	}
	page, err := os.ReadFile(f.path("out/report.html"))
	must(t, err)
	predict := f.start(t, "predict", "out/psi/model.dcid", "spots.npy").exits(t, 0)
	for name, text := range map[string]string{"saliency": stderr, "the report": string(page), "predict": predict.stderr.String()} {
		if !strings.Contains(text, notDetermined) {
			t.Errorf("%s does not say that ψ is not determined", name)
		}
	}
}
