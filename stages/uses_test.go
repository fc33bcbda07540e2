package stages

import (
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// brief is the settings of a short training on the scenes.
const brief = "data: scenes, split: split, width: 0.25, features: 16, decay: 0, recipe: plain, epochs: 3, batch: 32, rate: 0.02"

// valueWhere is a column's value in the one row whose other columns have the "name=value" words.
func valueWhere(t *testing.T, rows *table.Table, column string, words ...string) float64 {
	t.Helper()
	found := slices.DeleteFunc(seq.UpTo(rows.Len()), func(row int) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			name, value, _ := strings.Cut(word, "=")
			return columnOf(rows, name).String(row) != value
		})
	})
	if len(found) != 1 {
		t.Fatalf("%d rows have %v", len(found), words)
	}
	return numbersOf(rows, column)[found[0]]
}

func checkPicture(t *testing.T, result *pipelinetest.Result, stage, name string, rows int) {
	t.Helper()
	a, dir := result.Artifact(stage), t.TempDir()
	path := a.Path(name)
	if !a.Has(name) {
		path = filepath.Join(dir, name)
		if err := a.Export(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const pitch = 132
	if size, err := png.DecodeConfig(file); err != nil || size.Height/pitch != rows {
		t.Errorf("%s is %d pixels high, want %d rows; error %v", name, size.Height, rows, err)
	}
}

func TestCompareAgreesWithTheDCorStage(t *testing.T) {
	result := pipelinetest.New(t, Kinds).Run(scenesStudy + `
  wall:   {run: target, data: scenes, split: split, value: wall_hue}
  other:  {run: train, target: wall, ` + brief + `}
  both:   {run: compare, a: classifier, b: other, data: scenes, split: split, target: floor}
  same:   {run: compare, a: other, b: other, data: scenes, split: split, values: 100, count: 20}
  inner:  {run: extract, network: classifier, data: scenes, layer: conv3}
  last:   {run: extract, network: other, data: scenes}
  layers: {run: dcor, x: inner, y: last, split: split, permutations: 0}
  knows:  {run: dcor, x: inner, y: scenes, y_columns: class(floor_hue), given: last, split: split, permutations: 0}
`)
	layers, knowledge := stageTable(t, result, "both", "layers.parquet"), stageTable(t, result, "both", "knowledge.parquet")
	for _, c := range []struct {
		got           float64
		stage, column string
	}{
		{valueWhere(t, layers, "dcor", "layer_a=conv3", "layer_b=features"), "layers", "dcor"},
		{valueWhere(t, layers, "rstar", "layer_a=conv3", "layer_b=features"), "layers", "rstar"},
		{valueWhere(t, knowledge, "semipartial", "network=a", "layer=conv3"), "knows", "semipartial"},
		{valueWhere(t, knowledge, "pdcor", "network=a", "layer=conv3"), "knows", "pdcor"},
		{valueWhere(t, stageTable(t, result, "same", "layers.parquet"), "dcor", "layer_a=conv1", "layer_b=conv1"), "", ""},
	} {
		want := 1.0
		if c.stage != "" {
			want = valueWhere(t, stageTable(t, result, c.stage, "result.parquet"), c.column)
		}
		if !(math.Abs(c.got-want) < 1e-6) {
			t.Errorf("%s %s: got %v, want %v", c.stage, c.column, c.got, want)
		}
	}
	a, b := valueWhere(t, knowledge, "semipartial", "network=a", "layer=features"), valueWhere(t, knowledge, "semipartial", "network=b", "layer=features")
	if layers.Len() != 7*7 || a < 0.5 || b > 0.1 {
		t.Errorf("there are %d pairs of layers; beyond the other, the floor's network knows %v of it and the wall's %v", layers.Len(), a, b)
	}
	checkPicture(t, result, "both", "gradcam.png", 5)
}

// embeddings writes a vector for each class of site, the same for each row, and features from elsewhere.
const embeddings = `
vectors = {"A": "1,0", "B": "0.9,0.1", "C": "-3,5"}
open("classes.csv", "w").write("id,u,v\n" + "".join(f"{name},{v}\n" for name, v in vectors.items()))
open("rows.csv", "w").write("id,u,v\n" + "".join(f"{i},{vectors['AABC'[i % 4]]}\n" for i in reversed(range(300)) if i % 4))
np.save("outside.npy", np.c_[x[:, 0, :3], 100 * (np.arange(300) % 4)])
`

func TestCompareTakesFeaturesAndVectors(t *testing.T) {
	study := imageStudy(t, labelledArrays+embeddings)
	const inputs = arraysStudy + `
  site:    {run: target, data: data, split: split, value: site}
  classes: {run: load_features, path: classes.csv}
  rows:    {run: load_features, path: rows.csv}
  outside: {run: load_features, path: outside.npy}
  own:     {run: extract, network: first, data: data}
`
	const stages = inputs + `
  byClass: {run: compare, <<: &both {a: first, b: outside, data: data, split: split}, target: site, vectors: classes}
  byRow:   {run: compare, <<: *both, target: rows}
  named:   {run: compare, <<: *both, target: site, vectors: rows}
  tables:  {run: compare, a: own, b: outside, split: split, target: rows}
  want:    {run: dcor, x: outside, y: rows, given: own, split: split, incomplete: drop, permutations: 0}
`
	result := study.Run(stages)
	want := valueWhere(t, stageTable(t, result, "want", "result.parquet"), "semipartial")
	for _, stage := range []string{"byClass", "byRow", "named", "tables"} {
		if got := valueWhere(t, stageTable(t, result, stage, "knowledge.parquet"), "semipartial", "network=b"); !(math.Abs(got-want) < 1e-6 && got > 0.3) {
			t.Errorf("%s: beyond the network, the features have an R* of %v with the vectors, want %v", stage, got, want)
		}
	}
	checkPicture(t, result, "byRow", "gradcam.png", 3)

	// A stage's new name is in the picture, and computes nothing again.
	renamed := study.Run(strings.ReplaceAll(stages, "first", "mine"))
	page, _, err := artifact.Comparison{Input: renamed.Artifact("byClass").Input()}.GradCAM()
	if err != nil || renamed.Artifact("byClass").Path("") != result.Artifact("byClass").Path("") {
		t.Fatalf("the renamed comparison is another artifact, or has the error %v", err)
	}
	got := fmt.Sprint(page.Rows[0].Captions[0], "; ", page.Rows[1].Captions[0], "; ", page.Rows[2].Label)
	if !regexp.MustCompile(`^true: [ABC]; says: (lying|upright); mine given outside$`).MatchString(got) {
		t.Errorf("the picture says %q", got)
	}

	for stage, want := range map[string]string{
		"a: first, b: outside, split: split":                               "needs images",
		"a: own, b: outside":                                               "an input has learned",
		"a: own, b: outside, split: split, target: classes":                "goes in `vectors`",
		"a: own, b: outside, split: split, target: bar, vectors: classes":  `no row for the class "lying"`,
		"a: own, b: outside, split: split, target: rows, vectors: classes": "needs a trait",
	} {
		failsSaying(t, study, inputs+"  wrong: {run: compare, "+stage+"}", want)
	}
}

func TestPenaltyKeepsANuisanceOut(t *testing.T) {
	const against = "run: train_independent, target: size, against: scenes, " + brief
	result := pipelinetest.New(t, Kinds).Run(scenesStudy + `
  size:  {run: target, data: scenes, split: split, value: scale}
  plain: {` + against + `, columns: [class(floor_hue), 1e12 + object_hue], penalty: 0}
  blind: {` + against + `, columns: [class(floor_hue), 1e12 + object_hue], penalty: 1}
  auto:  {` + against + `, columns: [class(floor_hue)]}
  b:     {run: extract, network: plain, data: scenes}
  left:  {run: dcor, x: b, y: scenes, y_columns: object_hue, split: split, permutations: 0}
`)
	plain, blind := stageTable(t, result, "plain", "dependence.parquet"), stageTable(t, result, "blind", "dependence.parquet")
	if before, after := numbersOf(plain, "rstar")[0], numbersOf(blind, "rstar")[0]; before < 0.015 || after > before/3 {
		t.Errorf("R* with the floor goes from %v to %v", before, after)
	}
	before, after := numbersOf(plain, "probe")[0], stageTable(t, result, "auto", "dependence.parquet")
	if probe, chance := valueWhere(t, after, "probe"), valueWhere(t, after, "chance"); !(probe-chance < (before-chance)/2) {
		t.Errorf("a probe reads the floor at %v, at %v without a penalty, and by chance at %v", probe, before, chance)
	}
	if r2 := valueWhere(t, stageTable(t, result, "auto", "fit.parquet"), "r2", "part=test"); r2 < 0.7 {
		t.Errorf("by default R² is %v", r2)
	}
	if got, want := numbersOf(plain, "rstar")[1], valueWhere(t, stageTable(t, result, "left", "result.parquet"), "rstar"); !(math.Abs(got-want) < 1e-4) {
		t.Errorf("R* with a column far from 0 is %v, want %v", got, want)
	}
	if r2 := valueWhere(t, stageTable(t, result, "blind", "fit.parquet"), "r2", "part=test"); r2 < valueWhere(t, stageTable(t, result, "plain", "fit.parquet"), "r2", "part=test")-0.1 || r2 < 0.7 {
		t.Errorf("with the penalty R² is %v", r2)
	}
}

func TestPenaltySetsNetworksApart(t *testing.T) {
	const second = "target: floor, layer: conv3, " + brief
	result := pipelinetest.New(t, Kinds).Run(scenesStudy + `
  plain:  {run: train_independent, against: classifier, penalty: 0, ` + second + `}
  frozen: {run: train_independent, against: classifier, penalty: 4, form: paper, ` + second + `}
  pair:   {run: train_pair, penalty: 4, ` + second + `}
  first:  {run: pick, pair: pair, member: first}
  second: {run: pick, pair: pair, member: second}
  both:   {run: compare, a: first, b: second, data: scenes, split: split}
  b:      {run: extract, network: classifier, data: scenes, layer: conv3}
  auto:   {run: train_independent, against: classifier, target: floor, ` + brief + `}
  ofNone: {run: extract, network: plain, data: scenes, layer: conv3}
  ofAuto: {run: extract, network: auto, data: scenes, layer: conv3}
  before: {run: dcor, x: ofNone, <<: &given {y: b, given: scenes, given_columns: class(floor_hue), split: split, permutations: 0}}
  after:  {run: dcor, x: ofAuto, <<: *given}
  table:  {run: train_independent, against: b, penalty: 4, ` + second + `}
`)
	left := func(stage string) float64 {
		return valueWhere(t, stageTable(t, result, stage, "dependence.parquet"), "rstar")
	}
	for _, stage := range []string{"frozen", "pair", "table"} {
		if !(left(stage) < left("plain")/2) {
			t.Errorf("%s leaves an R* of %v, and no penalty %v", stage, left(stage), left("plain"))
		}
	}
	beyond := func(stage string) float64 {
		return valueWhere(t, stageTable(t, result, stage, "result.parquet"), "pdcor")
	}
	if accuracy := valueWhere(t, stageTable(t, result, "auto", "fit.parquet"), "accuracy", "part=test"); !(beyond("after") < beyond("before")/2 && accuracy > 0.9) {
		t.Errorf("by default pdCor given the class goes from %v to %v, at an accuracy of %v", beyond("before"), beyond("after"), accuracy)
	}
	if picked := valueWhere(t, stageTable(t, result, "both", "layers.parquet"), "rstar", "layer_a=conv3", "layer_b=conv3"); !(math.Abs(picked-left("pair")) < 1e-6) {
		t.Errorf("the picked networks have an R* of %v, and the pair %v", picked, left("pair"))
	}
}

// labelledArrays writes pictures of floats from 0 to 200, each with a bar that lies or stands, and a site that some lack.
const labelledArrays = `
random = np.random.default_rng(0)
upright = random.integers(2, size=300)
x = random.uniform(0, 100, (300, 12, 12)).astype("f4")
for image, up, at in zip(x, upright, random.integers(12, size=300)):
    (image.T if up else image)[at] += 100
np.save("x.npy", x)
open("t.csv", "w").write("bar,site,one\n" + "".join(f"{['lying', 'upright'][up]},{['', 'A', 'B', 'C'][i % 4]},1\n" for i, up in enumerate(upright)))
`

const arraysStudy = `
stages:
  data:  {run: load_arrays, images: x.npy, tables: t.csv}
  split: {run: split, data: data, test: 0.3}
  bar:   {run: target, data: data, split: split, value: bar}
  first: {run: train, <<: &net {data: data, split: split, model: resnet2d, width: 0.25, features: 8, epochs: 8, batch: 16}, target: bar}
`

func TestAttackOnAUsersArrays(t *testing.T) {
	result := imageStudy(t, labelledArrays).Run(arraysStudy + `
  second: {run: train_independent, <<: *net, target: bar, against: data, columns: site, penalty: 0.1}
  attack: {run: attack, source: first, networks: [second, first], data: data, split: split, target: bar, epsilon: [0.4, 0.0001]}
`)
	scores := stageTable(t, result, "attack", "accuracy.parquet")
	for name, stage := range map[string]string{"source": "first", "1": "second"} {
		clean := valueWhere(t, stageTable(t, result, stage, "fit.parquet"), "accuracy", "part=test")
		if got := valueWhere(t, scores, "accuracy", "network="+name, "attack=none"); got != clean || clean < 0.95 {
			t.Errorf("%s has a clean accuracy of %v, and %v in its fit", name, got, clean)
		}
	}
	under := func(network string, epsilon float64) float64 {
		return valueWhere(t, scores, "accuracy", "network="+network, "attack=pgd", fmt.Sprint("epsilon=", epsilon))
	}
	if under("source", 0.0001) < 0.95 || under("source", 0.4) > 0.05 || under("2", 0.4) != under("source", 0.4) {
		t.Errorf("the source's accuracy is %v under a faint attack and %v under a strong one", under("source", 0.0001), under("source", 0.4))
	}
	if warnings := strings.Join(result.Warnings("second"), "\n"); !strings.Contains(warnings, "left out 75 with no value") {
		t.Errorf("the rows without a site give the warnings %q", warnings)
	}
	checkPicture(t, result, "attack", "examples.png", 5)
}

// The generator takes some hundreds of steps to learn what the attributes do, which small images make quick.
func TestDisentangle(t *testing.T) {
	const model = "run: disentangle, attributes: [class(floor_hue > 0.45), wall_hue], labelled: 0.5, residual: 4, " +
		"data: small, split: split, width: 0.25, features: 32, epochs: 20, batch: 32, drawing: 2"
	result := pipelinetest.New(t, Kinds).Run(`
stages:
  scenes: {run: render_shapes, count: 1500}
  small: {run: downsample, data: scenes, shape: [16, 16], normalize: none}
  split: {run: split, data: scenes}
  plain: {` + model + `, penalty: 0}
  apart: {` + model + `, penalty: 1}
  auto:  {` + model + `}
  again: {run: redraw, model: apart, data: small, count: 40, set: {wall_hue: [0.1, 0.7]}}
  left:  {run: dcor, x: apart, y: scenes, y_columns: class(floor_hue > 0.45), split: split, permutations: 0}
`)
	plain, apart := stageTable(t, result, "plain", "dependence.parquet"), stageTable(t, result, "apart", "dependence.parquet")
	for i, before := range numbersOf(plain, "rstar") {
		if after := numbersOf(apart, "rstar")[i]; !(after < before/3) {
			t.Errorf("R* with attribute %d goes from %v to %v", i+1, before, after)
		}
	}
	if got, want := numbersOf(apart, "dcor")[0], valueWhere(t, stageTable(t, result, "left", "result.parquet"), "dcor"); !(math.Abs(got-want) < 1e-6) {
		t.Errorf("dCor is %v, and %v from the stored residual", got, want)
	}
	if accuracy, r2 := numbersOf(apart, "accuracy")[0], numbersOf(apart, "r2")[1]; !(accuracy > 0.7 && r2 > 0.7) {
		t.Errorf("the attributes are read with an accuracy of %v and an R² of %v", accuracy, r2)
	}
	auto := stageTable(t, result, "auto", "dependence.parquet")
	if before, after := numbersOf(plain, "edits")[0], numbersOf(auto, "edits")[0]; !(after > max(0.7, before+0.2)) {
		t.Errorf("the share of the floor's edits that work is %v by default, and %v without a penalty", after, before)
	}
	checkPicture(t, result, "apart", "edits.png", 2+2+4)
	checkPicture(t, result, "again", "edits.png", 2+2)
	checkRedrawn(t, result)
}

// checkRedrawn has the stored model draw scenes with the walls' hue at 0.1, which is orange, and at 0.7, which is blue.
func checkRedrawn(t *testing.T, result *pipelinetest.Result) {
	t.Helper()
	file, err := npy.Open(result.Artifact("again").Path("edits.npy"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	stored, err := file.Array("")
	if err != nil {
		t.Fatal(err)
	}
	drawn, err := array.Values[float64](t.Context(), stored)
	if err != nil {
		t.Fatal(err)
	}
	const side, rowsDown, red, blue = 16, 5, 0, 2
	redder := map[string]float64{} // the mean of red − blue at the left edge, where the wall is
	for row, name := range columnOf(stageTable(t, result, "again", "edits.parquet"), "edit").Strings() {
		pixel := drawn[(row*side+rowsDown)*side*3:]
		redder[name] += (pixel[red] - pixel[blue]) / 40
	}
	if len(redder) != 3 || redder["wall_hue = 0.1"] < 20 || redder["wall_hue = 0.7"] > -20 {
		t.Errorf("on the wall, red exceeds blue by %v", redder)
	}
}

func TestUsesRefuseWhatCannotWork(t *testing.T) {
	study := imageStudy(t, labelledArrays)
	const independent, attack = "run: train_independent, <<: *net, target: bar, ", "run: attack, data: data, split: split, "
	const redraw = "run: redraw, model: code, data: data, "
	for stage, want := range map[string]string{
		independent + "against: data":                                                                  "say which of its `columns`",
		independent + "against: data, columns: sites":                                                  `did you mean "site"`,
		independent + "against: data, columns: one":                                                    "one does not vary",
		independent + "against: first, columns: site":                                                  "`against` is a network",
		independent + "against: first, layer: stage4":                                                  `no layer "stage4"`,
		independent + "against: first, batch: 3":                                                       "batches of 4 to 4096 rows",
		attack + "source: first, target: number":                                                       "an attack needs classes",
		attack + "source: first, target: site":                                                         "does not have the classes of site",
		attack + "source: first, target: bar, networks: {source: first}":                               "choose another name",
		"run: disentangle, <<: *net, attributes: one":                                                  "one does not vary",
		redraw + "set: {bars: lying}":                                                                  `did you mean "bar"`,
		redraw + "set: {bar: flat}":                                                                    "choose from lying, upright",
		redraw + "ids: nobody":                                                                         `no image has the id "nobody"`,
		"run: compare, a: first, b: first, data: data, split: split, target: bar, cam_layer: features": `no layer "features"`,
	} {
		failsSaying(t, study, arraysStudy+`
  site:   {run: target, data: data, split: split, value: site}
  number: {run: target, data: data, split: split, value: 'bar == "lying"'}
  code:   {run: disentangle, <<: *net, attributes: bar, epochs: 1}
  wrong:  {`+stage+"}", want)
	}
}
