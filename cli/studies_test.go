package cli

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

func (f folder) study(t *testing.T, args ...string) outcome {
	t.Helper()
	return f.start(t, slices.Concat([]string{"run", "--json"}, args)...).exits(t, 0).outcome(t)
}

func TestQuickstart(t *testing.T) {
	f := folder(t.TempDir())
	small := []string{"quickstart", "--set", "count=12000", "--set", "net1.epochs=2", "--set", "net2.epochs=2", "--set", "z.retrain=false"}
	first := f.study(t, small...)
	if icm := first.Results["score"][0]["icm"].(float64); icm < 0.6 || first.Results["psi"][0]["verdict"] != "found" {
		t.Errorf("the ICM is %v, and the surrogate %v", icm, first.Results["psi"])
	}
	wantPlainKeys(t, first)
	page, err := os.Stat(f.path(first.Report))
	must(t, err)

	if again := f.study(t, small...); again.Ran != 0 || again.Cached != first.Ran {
		t.Errorf("a second run made %d steps and found %d of %d", again.Ran, again.Cached, first.Ran)
	}
	if same, err := os.Stat(f.path(first.Report)); err != nil || !os.SameFile(page, same) {
		t.Errorf("a second run drew the report again (%v)", err)
	}

	changed := f.start(t, slices.Concat([]string{"run", "--set", "threshold=0.8"}, small)...).exits(t, 0)
	var ran []string
	for line := range strings.Lines(changed.stderr.String()) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "ran" {
			ran = append(ran, words[1])
		}
	}
	if slices.Sort(ran); !slices.Equal(ran, []string{"psi", "score", "z"}) {
		t.Errorf("another threshold ran %q", ran)
	}
	if same, err := os.Stat(f.path(first.Report)); err != nil || page.ModTime().Equal(same.ModTime()) {
		t.Errorf("other results kept the old report (%v)", err)
	}

	t.Run("pandas", func(t *testing.T) {
		testenv.Python(t, `
import glob, os, sys, pandas as pd
os.chdir(sys.argv[1])
tables = {path: pd.read_parquet(path) for path in glob.glob("*/*.parquet")}
assert len(tables["z/shared.parquet"].merge(tables["psi/surrogate.parquet"], on="id")) == 12000
assert 0 < tables["score/scores.parquet"].icm[0] <= 1 and tables["z/verdict.parquet"].found.dtype == bool`, f.path(first.Out))
	})
}

func TestSelfcheckScoresPlantedFactors(t *testing.T) {
	f := folder(t.TempDir())
	f.writeTables(t, newCohort(300), 0)
	result := f.study(t, "selfcheck", "--set=input=arrays", "--set=images=voxels.npy", "--set=factors=[gain, stretch, turn]", "--set=strength=3",
		"--set=r=0.49", "--set=r2=1", "--set=seed=1,2", "--set=net1.model=linear", "--set=net2.model=linear")
	check, found, icm := result.Results["check"][0], 0.0, 0.0
	for _, psi := range result.Results["psi"] {
		if psi["verdict"] == "found" {
			found += 0.5
		}
		if raw := psi["raw"].(float64); math.Abs(raw-0.49) > 0.15 {
			t.Errorf("the traits correlate at %v", raw)
		}
	}
	for _, score := range result.Results["score"] {
		icm += score["icm"].(float64) / 10
	}
	if check["studies"] != 2.0 || check["truth"] != 0.7 || check["found"] != found || math.Abs(check["icm"].(float64)-icm) > 1e-9 {
		t.Errorf("the check is %v, where %v were found and the mean ICM is %v", check, found, icm)
	}
	page, err := os.ReadFile(f.path(result.Report))
	if must(t, err); !strings.Contains(string(page), "<h1>A planted signal was found in") {
		t.Error("the report does not lead with the check")
	}
}
