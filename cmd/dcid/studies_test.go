package main

import (
	"os"
	"path/filepath"
	"regexp"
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
	small := []string{"quickstart", "--set", "count=12000", "--set", "net1.epochs=2", "--set", "net2.epochs=2"}
	first := f.study(t, small...)
	if icm := first.Results["score"][0]["icm"].(float64); icm < 0.6 || first.Results["psi"][0]["verdict"] != "found" {
		t.Errorf("the ICM is %v, and the surrogate %v", icm, first.Results["psi"])
	}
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

func TestTutorial(t *testing.T) {
	f, data := folder(t.TempDir()), testenv.Shared(t, "data", "ixi")
	for _, name := range []string{"t1", "participants.csv", "roi_derived.csv"} {
		must(t, os.Symlink(filepath.Join(data, name), f.path(name)))
	}
	tutorial, err := os.ReadFile("../../docs/tutorial.md")
	must(t, err)
	for _, command := range regexp.MustCompile(`(?m)^dcid .*`).FindAllString(string(tutorial), -1) {
		if !strings.HasPrefix(command, "dcid init") {
			command += " --set fold=1"
		}
		p := f.command("sh", "-c", command)
		must(t, p.Start())
		p.exits(t, 0)
	}
	f.start(t, "init").exits(t, statusWrongCall) // study.yaml is there already

	result := f.run(t, "--set", "fold=1")
	psi := result.Results["psi"][0]
	if scans, r2 := result.Results["cohort"][0]["scans"], result.Results["net2"][0]["r2"].(float64); scans != 185.0 || r2 < 0.7 {
		t.Errorf("%v scans, and a held-out R² of %v for GM", scans, r2)
	}
	if raw, ok := psi["r(Y1,Y2)"].(float64); !ok || raw > -0.3 || psi["verdict"] != "found" {
		t.Errorf("Age with GM gives %v", psi)
	}
	page, err := os.ReadFile(f.path(result.Report))
	must(t, err)
	for _, phrase := range []string{"Age and GM share a signal", "Left out 4 with no value of Age", "IXI637"} {
		if !strings.Contains(string(page), phrase) {
			t.Errorf("the report does not say %q", phrase)
		}
	}
}

func TestIXIManifest(t *testing.T) {
	f, args := folder(t.TempDir()), []string{"run", "ixi"}
	for _, set := range []string{"data=" + testenv.Shared(t, "data", "ixi"), "trait=Age", "roi=[GM, Ventricles]", "adjust=[null]", "seed=1", "fold=2"} {
		args = append(args, "--set", set)
	}
	printed := f.start(t, args...).exits(t, 0).stdout.String()
	_, surrogates, _ := strings.Cut(printed, "psi (surrogate)")
	for _, word := range []string{"r(Y1,Y2)", "r(ψ1,Y2)", "GM", "Ventricles", "p_holm"} {
		if !strings.Contains(surrogates, word) {
			t.Errorf("the result lacks %s:\n%s", word, printed)
		}
	}
}
