package export_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// sample is a kind that writes a table of every kind of column, features and a note.
type sample struct {
	Label string `yaml:"label" default:"x" help:"the note's text"`
	Seed  int    `yaml:"seed" default:"1" help:"the first count"`
}

var kinds = []pipeline.Kind{{
	Name: "sample", Version: 1, Settings: &sample{}, Help: "Writes samples.",
	Exports: []string{"table.parquet", "features.parquet", "note.txt"},
}}

func (s *sample) Run(_ context.Context, job *pipeline.Job) error {
	ids, gap := table.Text(table.ID, []string{"007", "é,\"2\"", "c"}), []bool{false, true, false}
	t := table.New(ids,
		table.Text("=text", []string{"=1+1", "", "-5"}).WithNulls(gap),
		table.Float64("x", []float64{0.1, 0, 2}).WithNulls(gap),
		table.Int("count", []int{s.Seed, 1<<53 + 1, -3}),
		table.Int("seed", []int{1, 0, 3}).WithNulls(gap),
		table.Bool("ok", []bool{true, false, true}))
	if s.Seed == 2 {
		t = t.With(table.Float32("extra", []float32{0.5, 1, 2}))
	}
	features := table.New(ids, table.Float32("f1", []float32{0.1, 2, 3}), table.Float32("f2", []float32{4, 5, float32(s.Seed)}))
	return errors.Join(t.WriteParquet(job.Path("table.parquet")), features.WriteParquet(job.Path("features.parquet")),
		os.WriteFile(job.Path("note.txt"), []byte(s.Label), 0o666))
}

func request(t *testing.T, dir, format, manifest string) export.Request {
	return export.Request{
		Dir: dir, Format: format, Outputs: pipelinetest.New(t, kinds).Run(manifest).Plan.Outputs(),
		Files: map[string][]byte{"manifest.yaml": []byte(manifest)},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listing is the folder's files, less dcid's hidden ones.
func listing(t *testing.T, dir string) string {
	var names []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(name, ".dcid-export/") {
			names = append(names, name)
		}
		return err
	}))
	return strings.Join(names, " ")
}

const (
	single = "stages: {a: {run: sample}}"
	other  = "stages: {b: {run: sample, seed: 5}}"
	sweep  = "matrix: {label: [GM, '@x'], seed: [1, 2]}\nstages: {a: {run: sample, label: $label, seed: $seed}}"
)

func TestPandasAndNumPyOpenEveryFormat(t *testing.T) {
	dir := t.TempDir()
	for _, format := range export.Formats {
		must(t, export.Write(t.Context(), request(t, filepath.Join(dir, format), format, sweep)))
	}
	testenv.Python(t, `
import os, sys, numpy as np, pandas as pd
from pandas.testing import assert_frame_equal
os.chdir(sys.argv[1])
want = pd.concat([pd.DataFrame({
    "label": label, "seed_axis": seed, "id": ["007", 'é,"2"', "c"], "=text": ["=1+1", None, "-5"], "x": [0.1, None, 2],
    "count": [seed, 2**53 + 1, -3], "seed": [1, None, 3], "ok": [True, False, True],
    "extra": np.float32([0.5, 1, 2] if seed == 2 else [np.nan] * 3)}) for label in ("GM", "@x") for seed in (1, 2)], ignore_index=True)
same = lambda got, want: assert_frame_equal(got, want, check_exact=True)
same(pd.read_parquet("parquet/a/table.parquet"), want)
same(pd.read_feather("arrow/a/table.arrow"), want)
same(pd.DataFrame(np.load("npy/a/table.npy")), want.fillna({"=text": ""}))
guarded = want.replace({"=1+1": "'=1+1", "@x": "'@x"}).rename(columns={"=text": "'=text"})
same(pd.read_csv("csv/a/table.csv"), guarded.astype({"extra": float}))

features, matrix = pd.read_parquet("parquet/a/features.parquet"), np.load("npy/a/features.npy")
assert matrix.dtype == features.f1.dtype == np.float32 and matrix.shape == (12, 2)
assert (matrix == features[["f1", "f2"]].values).all() and matrix[0, 0] == np.float32(0.1) and matrix[5, 1] == 2
same(pd.DataFrame(np.load("npy/a/features.rows.npy")), features[["label", "seed", "id"]])`, dir)
}

func TestAxisValuesStayInTheFolder(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	labels := []string{"../../up", "/root", `..\up`, "..", "gm", "GM", strings.Repeat("long", 100)}
	must(t, export.Write(t.Context(), request(t, dir, "csv",
		"matrix: {label: ['"+strings.Join(labels, "', '")+"']}\nstages: {a: {run: sample, label: $label}}")))
	notes, _ := filepath.Glob(filepath.Join(dir, "a", "label=*", "note.txt"))
	var got, folders []string
	for _, note := range notes {
		text, err := os.ReadFile(note)
		must(t, err)
		got, folders = append(got, string(text)), append(folders, strings.ToLower(note))
	}
	slices.Sort(folders)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(labels))) || len(slices.Compact(folders)) != len(labels) {
		t.Errorf("the notes %q hold %q", notes, got)
	}
	r := request(t, dir, "csv", single)
	r.Files = map[string][]byte{"../escaped": nil}
	if err := export.Write(t.Context(), r); err == nil || strings.Contains(listing(t, parent), "escaped") {
		t.Errorf("a path out of the folder gave %v", err)
	}
}

func TestARunReplacesOnlyTheLastRunsFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, export.Write(t.Context(), request(t, dir, "parquet", sweep)))
	must(t, os.WriteFile(filepath.Join(dir, "a", "mine.txt"), nil, 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "a", "table.parquet"), []byte("edited"), 0o666))
	must(t, export.Write(t.Context(), request(t, dir, "csv", other)))
	if got, want := listing(t, dir), "a/mine.txt a/table.parquet.edited1 b/features.csv b/note.txt b/table.csv manifest.yaml"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}

	must(t, os.WriteFile(filepath.Join(dir, "a", "table.csv"), []byte("mine"), 0o666))
	before := listing(t, dir)
	err := export.Write(t.Context(), request(t, dir, "csv", single))
	mine, _ := os.ReadFile(filepath.Join(dir, "a", "table.csv"))
	if err == nil || !strings.Contains(err.Error(), "in the way of a/table.csv") || string(mine) != "mine" || listing(t, dir) != before {
		t.Errorf("a foreign file gave %v, and the folder holds %s", err, listing(t, dir))
	}
}

func TestIntactFilesStayAndLostOnesReturn(t *testing.T) {
	dir := t.TempDir()
	r, path := request(t, dir, "arrow", single), filepath.Join(dir, "a", "table.arrow")
	must(t, export.Write(t.Context(), r))
	want := listing(t, dir)
	before, err := os.Stat(path)
	must(t, err)
	must(t, export.Write(t.Context(), r))
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
		t.Errorf("an intact file was written again (%v)", err)
	}
	for _, lost := range []string{path, filepath.Join(dir, ".dcid-export")} {
		must(t, os.RemoveAll(lost))
		must(t, export.Write(t.Context(), r))
		if got := listing(t, dir); got != want {
			t.Errorf("without %s: got %s, want %s", lost, got, want)
		}
	}
}

func TestRunsAtOnceDoNotMix(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for _, r := range slices.Repeat([]export.Request{request(t, dir, "csv", single), request(t, dir, "arrow", other)}, 4) {
		runs.Go(func() {
			if err := export.Write(t.Context(), r); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	manifest, _ := os.ReadFile(filepath.Join(dir, "manifest.yaml"))
	want := map[string]string{
		single: "a/features.csv a/note.txt a/table.csv manifest.yaml",
		other:  "b/features.arrow b/note.txt b/table.arrow manifest.yaml",
	}[string(manifest)]
	if got := listing(t, dir); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEarlierRunsAreKeptUntilTheyAreRemoved(t *testing.T) {
	dir := t.TempDir()
	numbers := func() (text string) {
		for _, run := range export.Runs(dir) {
			text += fmt.Sprint(run.Number, map[bool]string{true: "*"}[run.Latest], " ")
		}
		return text
	}
	first := request(t, dir, "csv", single)
	first.Log = "log"
	for _, log := range []string{"once", "again"} {
		first.Files["log"] = []byte(log)
		must(t, export.Write(t.Context(), first))
	}
	want := listing(t, dir)
	must(t, export.Write(t.Context(), request(t, dir, "arrow", other)))
	if got := listing(t, export.Runs(dir)[0].Folder); numbers() != "1 2* " || got != want {
		t.Errorf("the runs are %s, and the first holds %s", numbers(), got)
	}
	lacking, err := export.Restore(t.Context(), dir, 1)
	if log, _ := os.ReadFile(filepath.Join(dir, "log")); err != nil || lacking != nil || listing(t, dir) != want || string(log) != "again" {
		t.Errorf("restoring gave %s, less %q (%v)", listing(t, dir), lacking, err)
	}
	must(t, export.Write(t.Context(), request(t, dir, "csv", sweep)))
	testenv.WantError(t, export.Remove(t.Context(), dir, 2, 3), "run 3 is the one")
	second := export.Runs(dir)[1].Folder
	must(t, export.Remove(t.Context(), dir, 2))
	if _, err := os.Stat(second); numbers() != "1 3* " || err == nil {
		t.Errorf("the runs are %s, and the removed one's folder gives %v", numbers(), err)
	}
}

func TestARunsInputStaysInPlace(t *testing.T) {
	dir := t.TempDir()
	must(t, export.Write(t.Context(), request(t, dir, "csv", single)))
	next := request(t, dir, "csv", other)
	next.Inputs = []string{filepath.Join(dir, "a", "table.csv")}
	must(t, export.Write(t.Context(), next))
	if got := listing(t, dir); got != "a/table.csv b/features.csv b/note.txt b/table.csv manifest.yaml" {
		t.Errorf("got %s", got)
	}
	over := request(t, dir, "csv", sweep)
	over.Inputs = next.Inputs
	testenv.WantError(t, export.Write(t.Context(), over), "has read a/table.csv")
}
