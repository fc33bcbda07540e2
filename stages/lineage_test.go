package stages

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// noiseStudy has images of noise in noise.npy, whose ids are row numbers, and two related traits in traits.csv.
func noiseStudy(t *testing.T, rows int) (*pipelinetest.Study, []float32) {
	study, random := pipelinetest.New(t, Kinds), rand.New(rand.NewPCG(1, 2))
	pixels, traits := make([]float32, rows*8*8), "id,a,b\n"
	for i := range pixels {
		pixels[i] = float32(random.NormFloat64())
	}
	for row := range rows {
		z := random.NormFloat64()
		traits += fmt.Sprintf("%d,%.3f,%.3f\n", row, z+random.NormFloat64(), z+random.NormFloat64())
	}
	study.Write("traits.csv", traits)
	writePictures(t, study, "noise.npy", pixels)
	return study, pixels
}

func writePictures(t *testing.T, study *pipelinetest.Study, name string, pixels []float32) {
	t.Helper()
	if err := artifact.WriteFloats(filepath.Join(study.Dir, name), []int{len(pixels) / 64, 8, 8}, pixels); err != nil {
		t.Fatal(err)
	}
}

const tinyNetwork = "epochs: 1, width: 0.125, features: 2, batch: 8"

// A graph is a random manifest, with an account of its own of which splits each stage has learned under.
type graph struct {
	*rapid.T
	text   string
	bySort map[string][]string
	// above lists the splits of the trainings among a stage's inputs, and learned adds the stage's own.
	above, learned map[string][]string
	splitOf        map[string]string
}

func (g *graph) any(sort string) string { return rapid.SampledFrom(g.bySort[sort]).Draw(g.T, sort) }

// add makes a stage of the sort. Its settings have a %s for each input.
func (g *graph) add(sort, settings, split string, inputs ...string) string {
	name, args := fmt.Sprint(sort, len(g.learned)), []any{}
	for _, input := range inputs {
		g.above[name], args = append(g.above[name], g.learned[input]...), append(args, input)
	}
	if g.learned[name], g.splitOf[name] = slices.Clone(g.above[name]), split; strings.HasPrefix(settings, "train") {
		g.learned[name], settings = append(g.learned[name], split), settings+", "+tinyNetwork
	}
	g.text += fmt.Sprintf("  %s: {run: %s}\n", name, fmt.Sprintf(settings, args...))
	g.bySort[sort] = append(g.bySort[sort], name)
	return name
}

func (g *graph) target(split string) string {
	if len(g.bySort["features"]) > 0 && rapid.Bool().Draw(g.T, "from features") {
		return g.add("target", "target, data: %s, split: %s, value: f1 + f2", split, g.any("features"), split)
	}
	return g.add("target", "target, data: d, split: %s, value: "+rapid.SampledFrom([]string{"a", "b"}).Draw(g.T, "trait"), split, split)
}

func (g *graph) addNetwork(kind string) {
	split, data := g.any("split"), g.any("images")
	switch y := g.target(split); kind {
	case "train":
		g.add("network", "train, data: %s, split: %s, target: %s", split, data, split, y)
	case "against":
		against := g.any(rapid.SampledFrom([]string{"network", "features"}).Draw(g.T, "against"))
		g.add("network", "train_independent, data: %s, split: %s, target: %s, against: %s", split, data, split, y, against)
	case "pair":
		g.add("picked", "pick, pair: %s, member: first", "", g.add("pair", "train_pair, data: %s, split: %s, target: %s", split, data, split, y))
		g.bySort["network"] = append(g.bySort["network"], g.bySort["picked"]...)
	}
	networks := g.bySort["network"]
	g.add("features", "extract, network: %s, data: %s", "", networks[len(networks)-1], g.any("images"))
}

func (g *graph) addScores() {
	split := g.any("split")
	pairs := g.add("cca", "cca, a: %s, b: %s, split: %s", split, g.any("features"), g.any("features"), split)
	fit := g.add("shared", "shared, cca: %s, y1: %s, y2: %s", split, pairs, g.target(split), g.target(split))
	g.add("surrogate", "surrogate, shared: %s", split, fit)
	g.add("dcor", "dcor, x: %s, y: d, y_columns: a, permutations: 0", "", g.any("features"))
	g.add("compare", "compare, a: %s, b: %s, data: %s, split: %s", split, g.any("network"), g.any("network"), g.any("images"), split)
}

// scoredRows gives the ids that a stage scored as held out, or only their number.
func scoredRows(t *testing.T, result *pipelinetest.Result, stage string) (ids []string, count int, scores bool) {
	keep := func(file, column, value string) ([]string, int, bool) {
		rows := stageTable(t, result, stage, file)
		for row, text := range columnOf(rows, column).Strings() {
			if text == value {
				ids = append(ids, columnOf(rows, "id").String(row))
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(ids))), -1, true
	}
	switch result.Artifact(stage).Kind() {
	case "train", "train_independent", "train_pair":
		return keep("predictions.parquet", "part", "test")
	case "shared":
		return keep("rows.parquet", "part", "test")
	case "surrogate":
		return keep("surrogate.parquet", "held_out", "true")
	case "dcor":
		return nil, int(numbersOf(stageTable(t, result, stage, "result.parquet"), "rows")[0]), true
	case "compare":
		return nil, int(numbersOf(stageTable(t, result, stage, "layers.parquet"), "rows")[0]), true
	}
	return nil, 0, false
}

func TestNoGraphScoresALearnedRow(t *testing.T) {
	const rows = 120
	study, _ := noiseStudy(t, rows)
	checked, narrowed, refused := 0, 0, 0
	defer flag.Set("rapid.checks", flag.Lookup("rapid.checks").Value.String()) //nolint:errcheck // It is the flag's own value.
	_ = flag.Set("rapid.checks", "15")
	rapid.Check(t, func(rt *rapid.T) {
		g := &graph{T: rt, above: map[string][]string{}, learned: map[string][]string{}, splitOf: map[string]string{}, text: `stages:
  d:      {run: load_arrays, images: noise.npy, tables: traits.csv}
  scaled: {run: downsample, data: d, normalize: minmax}
  s1:     {run: split, data: d, validation: 0.05, test: 0.75}
  s2:     {run: split, data: d, validation: 0, test: 0.7, seed: 2}
  s3:     {run: split, data: d, validation: 0, folds: 2, fold: 1, seed: 3}
  s4:     {run: split, data: d, validation: 0, folds: 2, fold: 2, seed: 3}
`, bySort: map[string][]string{"images": {"d", "scaled"}, "split": {"s1", "s2", "s3", "s4"}}}
		g.addNetwork("train")
		for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]string{"train", "against", "pair"}), 1, 3).Draw(rt, "networks") {
			g.addNetwork(kind)
		}
		g.addScores()
		result, err := study.Try(g.text)
		if result == nil {
			rt.Fatalf("%v\n%s", err, g.text)
		}
		if err != nil && strings.Contains(err.Error(), "rows to score is held out") {
			refused++
		}
		testRows := func(split string) []string {
			parts, _ := artifact.Split{Input: result.Artifact(split).Input()}.Read()
			return seq.Pick(parts.IDs, parts.RowsIn("test", parts.IDs))
		}
		for _, output := range result.Plan.Outputs() {
			if len(output.Cells) == 0 {
				continue
			}
			got, count, scores := scoredRows(t, result, output.Stage)
			if !scores {
				continue
			}
			want := table.RowNumbers(rows)
			if split := g.splitOf[output.Stage]; split != "" {
				want = testRows(split)
			}
			all := len(want)
			for _, split := range g.above[output.Stage] {
				test := testRows(split)
				want = slices.DeleteFunc(want, func(id string) bool { return !slices.Contains(test, id) })
			}
			if slices.Sort(want); count != len(want) && (count >= 0 || !slices.Equal(got, want)) {
				rt.Fatalf("%s scored %v (%d), and %v are held out\n%s", output.Stage, got, count, want, g.text)
			}
			if checked++; len(want) < all {
				narrowed++
			}
		}
	})
	t.Logf("%d stages were checked and %d of them lost test rows; %d graphs had a refusal", checked, narrowed, refused)
	if narrowed == 0 {
		t.Error("no graph had a stage whose test rows had been learned")
	}
}

const oneNetwork = `stages:
  d:     {run: load_arrays, images: noise.npy, tables: traits.csv}
  split: {run: split, data: d, validation: 0, folds: 2, fold: 1}
  y:     {run: target, data: d, split: split, value: a}
  net:   {run: train, data: d, split: split, target: y, ` + tinyNetwork + `}
`

func TestAnotherFoldIsRefused(t *testing.T) {
	study, _ := noiseStudy(t, 40)
	_, err := study.Try(oneNetwork + `
  f:     {run: extract, network: net, data: d}
  other: {run: split, data: d, validation: 0, folds: 2, fold: 2}
  pairs: {run: cca, a: f, b: f, split: other}`)
	testenv.WantError(t, err, "pairs", "none of the 20 rows to score is held out", "the split that the networks were trained on")
}

// Row numbers say nothing of which images a network has seen.
func TestLearnedImagesAreKnownByTheirContent(t *testing.T) {
	study, pixels := noiseStudy(t, 40)
	writePictures(t, study, "moved.npy", slices.Concat(pixels[64*7:], pixels[:64*7]))
	slices.Reverse(pixels)
	writePictures(t, study, "new.npy", pixels)
	for file, want := range map[string]int{"moved.npy": 20, "new.npy": 40} {
		result := study.Run(oneNetwork + `
  e:    {run: load_arrays, images: ` + file + `, tables: traits.csv}
  f:    {run: extract, network: net, data: e}
  link: {run: dcor, x: f, y: e, y_columns: a}`)
		if _, rows, _ := scoredRows(t, result, "link"); rows != want {
			t.Errorf("%s has %d held-out rows, want %d", file, rows, want)
		}
		if warned := len(result.Warnings("link")) > 0; warned != (want < 40) {
			t.Errorf("%s: %v", file, result.Warnings("link"))
		}
	}
}

func TestDCorOfTrainingRowsHasNoTest(t *testing.T) {
	study, _ := noiseStudy(t, 40)
	result := study.Run(oneNetwork + `
  f:    {run: extract, network: net, data: d}
  link: {run: dcor, x: f, y: d, y_columns: a, split: split, part: train}`)
	row, err := artifact.DCor{Input: result.Artifact("link").Input()}.Read()
	if err != nil || row.Rows != 20 || !math.IsNaN(row.P) {
		t.Errorf("%+v, %v", row, err)
	}
}

func TestCopiesOfAnImageAreNeverTrainedAndTested(t *testing.T) {
	study, pixels := noiseStudy(t, 120)
	for i := range pixels[64*60:] { // Row 60 + r is row r with a little noise.
		pixels[64*60+i] = pixels[i] + 0.1*pixels[64*60+i]
	}
	writePictures(t, study, "noise.npy", pixels)
	manifest := oneNetwork + "  people: {run: load_table, path: traits.csv}"
	tested := func(sets ...string) (rows, divided int) {
		result := study.Run(manifest, sets...)
		ids, _, _ := scoredRows(t, result, "net")
		for _, id := range ids {
			if row, _ := strconv.Atoi(id); !slices.Contains(ids, strconv.Itoa((row+60)%120)) {
				divided++
			}
		}
		return len(ids), divided
	}
	if rows, divided := tested(); rows != 60 || divided != 0 {
		t.Errorf("with a split of the images, %d of %d test rows have a copy in training", divided, rows)
	}
	if rows, divided := tested("split.data=people"); rows == 0 || divided != 0 {
		t.Errorf("with a split of the table, %d of %d test rows have a copy in training", divided, rows)
	}
	if rows, divided := tested("split.group=id"); rows != 60 || divided == 0 {
		t.Errorf("`group: id` left %d test rows, %d with a copy in training", rows, divided)
	}
}

func TestAColumnOfRelativesStopsTheSplit(t *testing.T) {
	study, rows := pipelinetest.New(t, Kinds), "id,Family_ID,height\n"
	for row := range 60 {
		rows += fmt.Sprintf("p%d,%d,%d\n", row, row/2, 150+row*7%40)
	}
	study.Write("t.csv", rows)
	const manifest = "stages: {t: {run: load_table, path: t.csv}, split: {run: split, data: t}}"
	_, err := study.Try(manifest)
	testenv.WantError(t, err, "`group: Family_ID`", "`group: id`")
	for group, want := range map[string]int{"Family_ID": 30, "id": 60} {
		if _, got := analysis.Number(splitOf(t, study.Run(manifest, "split.group="+group)).Groups); got != want {
			t.Errorf("group: %s gives %d groups", group, got)
		}
	}
}
