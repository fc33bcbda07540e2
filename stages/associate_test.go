package stages_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

const associateStudy = importedStudy + `
  more:  {run: associate, surrogate: psi, data: rows, columns: ["z*", "y*", unseen]}
  plink: {run: phenotypes, surrogate: psi, data: rows}
`

func TestAssociateFindsWhatGoesWithZ(t *testing.T) {
	study := newImported(t)
	rows, err := artifact.Associations{Input: study.Run(associateStudy).Artifact("more").Input()}.Read()
	if err != nil || len(rows) != 3*4 {
		t.Fatal(len(rows), err)
	}
	for _, r := range rows {
		if (r.Q <= analysis.Level) != (r.Column == "z") || r.Rows != 300 {
			t.Errorf("got %+v", r)
		}
		if r.Surrogate == "psi1" && r.Column == "z1" && (r.Private < 0.95 || math.Abs(r.Raw-math.Sqrt(0.5)) > 0.08 || math.Abs(r.Correlation) > 0.2) {
			t.Errorf("the private factor has %+v", r)
		}
	}

	// This trait is unrelated to the other, so nothing read from the features is reported.
	result := study.Run(associateStudy, "trait=unrelated")
	rows, err = artifact.Associations{Input: result.Artifact("more").Input()}.Read()
	reported := slices.ContainsFunc(rows, func(r artifact.Association) bool { return !math.IsNaN(r.Q) || !math.IsNaN(r.Correlation) })
	if err != nil || reported || !strings.Contains(fmt.Sprint(result.Warnings("more")), "psi1 is withheld") || len(result.Artifact("plink").Exports()) > 0 {
		t.Errorf("got %+v, %v and the warnings %q", rows, err, result.Warnings("more"))
	}
}

func TestPhenotypesAreHeldOutOrNA(t *testing.T) {
	study := newImported(t)
	for _, inverseNormal := range []bool{false, true} {
		result := study.Run(associateStudy, fmt.Sprint("plink.inverse_normal=", inverseNormal))
		path := result.Artifact("plink").Path("phenotypes.txt")
		text, _ := os.ReadFile(path)
		written, err := table.ReadFile(path, table.ReadOptions{})
		if err != nil || !strings.HasPrefix(string(text), "FID\tIID\tpsi1\tpsi2\tz1\ns0\ts0\t") || strings.Count(string(text), "\tNA\tNA\tNA\n") != 700 {
			t.Fatalf("%v: %.200s", err, text)
		}
		psi := readResult(t, result.Artifact("psi").Path(artifact.SurrogateFile))
		var got, want []float64
		for row, value := range (resultTable{written, t}).column("psi1").Numbers() {
			if !math.IsNaN(value) {
				got, want = append(got, value), append(want, psi.column("psi1").Numbers()[row])
			}
		}
		if inverseNormal {
			want = analysis.InverseNormal(want)
		}
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
			t.Errorf("with inverse_normal %v the file has %v, want %v", inverseNormal, got[:3], want[:3])
		}
	}
}
