package stages

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/pipeline/pipelinetest"
)

func TestASiteThatIsHeldOutIsAdjustedByItsOwnMean(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	lines := []string{"id,site,y"}
	for i := range 60 {
		lines = append(lines, fmt.Sprintf("r%d,%c,%d", i, 'A'+i%3, 100*(i%3)+i%2))
	}
	study.Write("rows.csv", strings.Join(lines, "\n")+"\n")
	y := targetOf(t, study.Run(`stages:
  rows:  {run: load_table, path: rows.csv}
  split: {run: split, data: rows, test_where: site == "C", validation: 0}
  y:     {run: target, data: rows, split: split, value: y, adjust: site}`))
	for row, value := range y.Values {
		if math.Abs(math.Abs(value-50.5)-0.5) > 1e-9 || len(y.Values) != 60 {
			t.Fatalf("%s of %d rows has %v, want 50 or 51", y.IDs[row], len(y.Values), value)
		}
	}
}

func TestSplitHoldsOutWhatAConditionNames(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	lines := []string{"id,subject,site,wave"}
	for i := range 90 {
		lines = append(lines, fmt.Sprintf("r%d,p%d,%s,%d", i, i%80, []string{"A", "B", "C", ""}[i%80/26], 1+i/80))
	}
	study.Write("rows.csv", strings.Join(lines, "\n")+"\n")
	const manifest = `
params: {test: null, validation: null}
stages:
  rows:  {run: load_table, path: rows.csv}
  split: {run: split, data: rows, test_where: $test, validation_where: $validation, validation: 0.25}`
	for _, c := range []struct{ test, validation, want string }{
		{`site == "B"`, `site == "C"`, "map[test:26 train:36 validation:26]"},
		{`site == "A"`, "null", "map[test:36 train:39 validation:13]"},
		// The first visits of those who came again are in no part.
		{"wave == 2", "null", "map[test:10 train:53 validation:17]"},
	} {
		counts := map[string]int{}
		for _, part := range splitOf(t, study.Run(manifest, "test="+c.test, "validation="+c.validation)).Parts {
			counts[part]++
		}
		if fmt.Sprint(counts) != c.want {
			t.Errorf("%s gives %v, want %s", c.test, counts, c.want)
		}
	}
	checkRefused(t, study, manifest, `none of the 90 rows has site == "D"`, `test=site == "D"`)
	checkRefused(t, study, manifest, "no row for training", "test=wave > 0")
	checkRefused(t, study, manifest, "meets `test_where` too", "test=wave == 2", `validation=site == "A"`)
	checkRefused(t, study, manifest, "remove `test` and `folds`", "test=wave == 2", "split.test=0.2")
}
