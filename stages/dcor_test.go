package stages_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

func TestDCorMatchesRowsByID(t *testing.T) {
	result := newImported(t).Run(`
stages:
  rows:    {run: load_table, path: rows.csv}
  a:       {run: load_features, path: a.csv}
  b:       {run: load_features, path: b.csv}
  split:   {run: split, data: rows}
  partial: {run: dcor, x: b, y: rows, y_columns: y2, given: a, permutations: 19}
  fast:    {run: dcor, x: b, y: rows, y_columns: z1, permutations: 0}
  held:    {run: dcor, x: a, y: b, split: split}`)

	rows := readResult(t, result.Artifact("rows").Path("table.parquet"))
	a, _ := readResult(t, result.Artifact("a").Path("features.parquet")).Matrix()
	b, _ := readResult(t, result.Artifact("b").Path("features.parquet")).Matrix()
	c, err := dcor.Compare(t.Context(), dcor.Options{}, b, analysis.FromColumns(rows.numbers("y2")), a)
	if err != nil {
		t.Fatal(err)
	}
	partial := readResult(t, result.Artifact("partial").Path("result.parquet"))
	for name, want := range map[string]float64{
		"dcor": c.DCor(0, 1), "rstar": c.RStar(0, 1), "pdcor": c.Partial(0, 1, 2), "semipartial": c.SemiPartial(0, 1, 2), "p_pdcor": 0.05,
	} {
		partial.wantWithin(name, want-1e-10, want+1e-10)
	}
	if p := partial.numbers("p")[0]; !math.IsNaN(p) {
		t.Errorf("with given, p is %v, which would be read as a test of conditional independence", p)
	}
	fast := readResult(t, result.Artifact("fast").Path("result.parquet"))
	chiSquare := dcor.ChiSquareTest(fast.numbers("rstar")[0], 1000)
	fast.wantWithin("p", chiSquare, chiSquare)
	held := readResult(t, result.Artifact("held").Path("result.parquet"))
	held.wantWithin("rows", 150, 150)
	held.wantWithin("p", 0.001, 0.001)
}

func TestDCorTestsOneRowOfEachGroup(t *testing.T) {
	study := pipelinetest.New(t, stages.Kinds)
	text := "id,subject,x,y\n"
	for i := range 200 { // 10 subjects with 20 equal rows each
		text += fmt.Sprintf("r%d,s%d,%d,%d\n", i, i%10, i%10, i%10*7%10)
	}
	study.Write("rows.csv", text)
	result := study.Run(`
stages:
  rows:    {run: load_table, path: rows.csv}
  split:   {run: split, data: rows}
  apart:   {run: split, data: rows, group: id}
  naive:   {run: dcor, x: rows, x_columns: x, y: rows, y_columns: y, split: apart, part: all}
  plain:   {run: dcor, x: rows, x_columns: x, y: rows, y_columns: y}
  grouped: {run: dcor, x: rows, x_columns: x, y: rows, y_columns: y, split: split, part: all}`)
	readResult(t, result.Artifact("naive").Path("result.parquet")).wantWithin("p", 0, 0.01)
	readResult(t, result.Artifact("plain").Path("result.parquet")).wantWithin("p", 0.1, 1)
	readResult(t, result.Artifact("grouped").Path("result.parquet")).wantWithin("p", 0.1, 1)
}

func TestDCorMistakes(t *testing.T) {
	study := pipelinetest.New(t, stages.Kinds)
	study.Write("x.csv", "id,v\na,1\nb,2\nc,4\nd,3\ne,9\n")
	const manifest = `
stages:
  x: {run: load_table, path: x.csv}
  y: {run: load_table, path: y.csv}
  d: {run: dcor, x: x, y: y}`
	for _, test := range []struct {
		rows, want string
		droppable  bool
	}{
		{"a,1\nb,NA\nc,4\nd,3\ne,1\n", `column "v", row 2 (id b): the value is missing`, true},
		{"a,1\nb,2\nc,4\nd,3\n", `the ids do not match: 1 of its 5, such as "e"`, true},
		{"p,1\nq,2\nr,4\ns,3\n", "no id is on both sides", false},
		{"a,u\nb,u\nc,w\nd,w\ne,u\n", "name the columns to use in `y_columns`", false},
	} {
		study.Write("y.csv", "id,v\n"+test.rows)
		if _, err := study.Try(manifest); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
		if test.droppable {
			readResult(t, study.Run(manifest, "d.incomplete=drop").Artifact("d").Path("result.parquet")).wantWithin("rows", 4, 4)
		}
	}
	study.Write("y.csv", "id,v\na,1\nb,2\nc,4\n")
	if _, err := study.Try(manifest, "d.incomplete=drop"); err == nil || !strings.Contains(err.Error(), "at least 4 rows") {
		t.Errorf("three rows: %v", err)
	}
}
