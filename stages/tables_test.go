package stages

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// csvOf is a stored table as text.
func csvOf(t *testing.T, a *pipeline.Artifact, file string) string {
	t.Helper()
	stored, err := table.ReadParquet(a.Path(file))
	var text strings.Builder
	w := table.NewCSVWriter(&text)
	if err != nil || w.Write(stored) != nil || w.Close() != nil {
		t.Fatalf("cannot print %s: %v", file, err)
	}
	return text.String()
}

func checkRefused(t *testing.T, study *pipelinetest.Study, manifest, want string, sets ...string) {
	t.Helper()
	if _, err := study.Try(manifest, sets...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want an error with %q", sets, err, want)
	}
}

func TestLoadTableJoinsAndFilters(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Write("a.csv", "Cohort\nMRID;Age;id\n007;38,5;x\n7;89+;y\n008;20;z\n")
	study.Write("b.tsv", "mrid\tGM\tAge\n009\t3\t50\n007\t1\t39\n7\t2\tn/a\n")
	const manifest = `stages: {t: {run: load_table, path: [a.csv, b.tsv], id: MRID}}`
	want := "id,MRID,Age,id_2,GM,Age_2\n007,007,38.5,x,1,39\n7,7,89+,y,2,\n008,008,20,z,,\n009,009,,,3,50\n"
	if got := csvOf(t, study.Run(manifest).Artifact("t"), "table.parquet"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	result := study.Run(manifest, "t.where=GM < 3", "t.columns=[gm]")
	if got := csvOf(t, result.Artifact("t"), "table.parquet"); got != "id,MRID,GM\n007,007,1\n7,7,2\n" {
		t.Errorf("filtered: got\n%s", got)
	}
	if warnings := result.Warnings("t"); len(warnings) != 2 || !strings.HasSuffix(warnings[1], ": 008, 009") {
		t.Errorf("got the warnings %q", warnings)
	}

	study.Write("twice.csv", "MRID,x\n007,1\n008,2\n007,3\n")
	study.Write("other.csv", "MRID,x\nsub-007,1\n")
	for set, want := range map[string]string{
		"t.path=twice.csv":         `rows 1 and 3 have the same MRID, "007"`,
		"t.path=[a.csv,other.csv]": `ids such as "007", the other ids such as "sub-007"`,
		"t.id=MRI":                 `did you mean "MRID"`,
		"t.columns=[Agee]":         `did you mean "Age"`,
		"t.where=Agee > 1":         `did you mean "Age"`,
		"t.where=Age > 1":          `column "Age", row 2 (id 7): "89+" is not a number`,
		"t.where=GM > 9":           "none of the 4 rows",
		"t.where=z(GM) > 0":        "no split yet",
	} {
		set = strings.NewReplacer("twice", study.Dir+"/twice", "a.csv,", study.Dir+"/a.csv, "+study.Dir+"/").Replace(set)
		checkRefused(t, study, manifest, want, set)
	}
}

func TestSkippedLinesAreNamed(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Write("t.csv", "Wave 2\nid,a,b\nx,1,2\ny,3,4\nTotal,4,6\nMean,2,3\n")
	for _, kind := range []string{"load_table", "load_features"} {
		result := study.Run(oneStage(kind + ", path: t.csv"))
		warnings := result.Warnings("data")
		if len(warnings) != 2 || !strings.HasSuffix(warnings[0], `"Wave 2"`) || !strings.HasPrefix(warnings[1], "left out 2 ") {
			t.Errorf("%s: got the warnings %q", kind, warnings)
		}
		if got := csvOf(t, result.Artifact("data"), "left_out.parquet"); !strings.Contains(got, "\nTotal,") || !strings.Contains(got, "\nMean,") {
			t.Errorf("%s left out\n%s", kind, got)
		}
	}
}

func TestRowsAreNeverMatchedByAGuess(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	for name, text := range map[string]string{
		"a.csv": "MRID,a\nx,1\ny,2\n", "b.csv": "MRID,b\ny,3\nx,4\n",
		"indexed_a.csv": ",MRID,a\n0,x,1\n1,y,2\n", "indexed_b.csv": ",MRID,b\n0,y,3\n1,x,4\n",
		"gap.csv": "a,b\n1,2\n,\n3,4\n", "eid.csv": "eid,f1\n1001,0.5\n1002,0.7\n", "twice.csv": ",Unnamed: 0,f1\n0,0,0.5\n1,1,0.7\n",
	} {
		study.Write(name, text)
	}
	for settings, want := range map[string]string{
		"load_table, path: [a.csv, b.csv]":                 "name the column by which to join",
		"load_table, path: [indexed_a.csv, indexed_b.csv]": "name the column by which to join",
		"load_table, path: gap.csv":                        "line 3 is empty",
		"load_features, path: gap.csv":                     "line 3 is empty",
		"load_features, path: eid.csv":                     `"eid" labels rows`,
		"load_features, path: twice.csv":                   `"Unnamed: 0" labels rows`,
		"load_features, path: twice.csv, columns: [f2]":    `no column "f2"`,
	} {
		failsSaying(t, study, oneStage(settings), want)
	}
}

func TestFreeSurferTablesJoinByTheirSubjects(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Write("participants.tsv", "participant_id\tage\nsub-01\t30\nsub-02\t40\n")
	study.Write("aseg.txt", "Measure:volume\t3rd-Ventricle\nsub-02\t812.5\nsub-01\t901.2\n")
	study.Write("aparc.txt", "lh.aparc.a2009s.thickness\tlh_G_cuneus_thickness\nsub-01\t1.812\nsub-02\t1.907\n")
	for _, id := range []string{"", ", id: participant_id"} {
		a := study.Run(oneStage("load_table, path: [participants.tsv, aseg.txt, aparc.txt]" + id)).Artifact("data")
		if got := cellsOf(t, a, "id", "age", "3rd-Ventricle", "lh_G_cuneus_thickness"); got != "sub-01,30,901.2,1.812 sub-02,40,812.5,1.907" {
			t.Errorf("with %q: %s", id, got)
		}
	}
}

func TestLoadFeaturesKeepsPrecisionAndIDs(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	testenv.Python(t, `
import os, sys, h5py, numpy as np, pandas as pd
os.chdir(sys.argv[1])
x, ids = np.array([[0.1, 1 + 2**-40], [3, -4]]), ["007", "b"]
np.save("double.npy", np.asfortranarray(x.astype(">f8")))
np.save("single.npy", x.astype("f4").reshape(2, 1, 2))
np.save("vector.npy", np.array([2**53 + 1, 5]))
np.savez_compressed("both.npz", x=x, ids=ids, notes=np.array({"a": 1}, dtype=object))
with h5py.File("both.h5", "w") as f:
    f["layers/last"], f["layers/first"], f["names"] = x, x + 1, ids
frame = pd.DataFrame(x, index=ids, columns=["f1", "f2"])
frame.to_parquet("frame.parquet"), frame.to_csv("frame.csv"), frame.rename_axis("eid").reset_index().to_feather("frame.arrow")
frame.assign(site=["a", "b"]).to_csv("sites.csv", index_label="eid")
frame.set_axis([1, 2]).to_csv("r.csv")
np.savetxt("bare.txt", x)`, study.Dir)
	const exact = "id,f1,f2\n%s,0.1,1.0000000000009095\n%s,3.0,-4.0\n"
	named, numbered := fmt.Sprintf(exact, "007", "b"), fmt.Sprintf(exact, "0", "1")
	manifest := func(settings string) string { return "stages: {f: {run: load_features, path: " + settings + "}}" }
	for settings, want := range map[string]string{
		"double.npy":                             numbered,
		"bare.txt":                               strings.ReplaceAll(numbered, "f", "column"),
		"single.npy":                             "id,f1,f2\n0,0.1,1.0\n1,3.0,-4.0\n",
		"vector.npy":                             "id,f1\n0,9007199254740993\n1,5\n",
		"double.npy, ids: sites.csv, id: eid":    named,
		"r.csv":                                  numbered,
		"r.csv, id: column1":                     fmt.Sprintf(exact, "1", "2"),
		"both.npz":                               named,
		"both.h5, array: layers/last, id: names": named,
		"frame.parquet":                          named,
		"frame.csv":                              named,
		"frame.arrow, id: eid":                   named,
		"sites.csv, id: eid, columns: [f1, f2]":  named,
	} {
		if got := csvOf(t, study.Run(manifest(settings)).Artifact("f"), "features.parquet"); got != want {
			t.Errorf("%s: got\n%swant\n%s", settings, got, want)
		}
	}
	study.Write("three.csv", "id\na\nb\nc\n")
	for settings, want := range map[string]string{
		"sites.csv, id: eid":         `column "site", row 1 (id 007): "a" is not a number`,
		"both.h5":                    "name the array",
		"double.npy, ids: three.csv": "3 ids for the 2 rows",
		"double.npy, id: eid":        "go in `ids`",
	} {
		checkRefused(t, study, manifest(settings), want)
	}
}

// cohortStudy has 300 scans of 150 subjects in 50 families. The trait y is a
// curve of age, a step of sex and a noise of at most 1.
func cohortStudy(t *testing.T, edit func(id string, line string) string) *pipelinetest.Study {
	lines := []string{"id,Subject ID,family,sex,age,y"}
	for i := range 300 {
		age, sex := 50+20*math.Sin(float64(i)), i/2%5/4
		y := (age-50)*(age-50) + 30*float64(sex) + math.Sin(float64(i*i))
		id := fmt.Sprint("scan", i)
		lines = append(lines, edit(id, fmt.Sprintf("%s,s%d,f%d,%c,%v,%v", id, i/2, i/6, "FM"[sex], age, y)))
	}
	study := pipelinetest.New(t, Kinds)
	study.Write("cohort.csv", strings.Join(lines, "\n"))
	return study
}

func unedited(_, line string) string { return line }

const traitManifest = `
stages:
  cohort: {run: load_table, path: cohort.csv}
  split: {run: split, data: cohort, group: family}
  y: {run: target, data: cohort, split: split, value: y}`

func splitOf(t *testing.T, result *pipelinetest.Result) *artifact.Partition {
	t.Helper()
	parts, err := artifact.Split{Input: result.Artifact("split").Input()}.Read()
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func targetOf(t *testing.T, result *pipelinetest.Result) *artifact.Trait {
	t.Helper()
	target := artifact.Target{Input: result.Artifact("y").Input()}
	y, err := target.Read("y", target.Split())
	if err != nil {
		t.Fatal(err)
	}
	return y
}

func TestSplitKeepsGroupsWhole(t *testing.T) {
	study := cohortStudy(t, unedited)
	for set, size := range map[string]int{"split.group=[Subject ID, id]": 2, "split.seed=2": 6, "split.group=id": 1} {
		parts := splitOf(t, study.Run(traitManifest, "split.test=0.3", "split.validation=0.1", set))
		for group := range slices.Chunk(parts.Parts, size) {
			if len(slices.Compact(slices.Clone(group))) != 1 {
				t.Errorf("%s: a group is in %q", set, group)
			}
		}
		test, validation := len(parts.RowsIn("test", parts.IDs)), len(parts.RowsIn("validation", parts.IDs))
		if groups := len(slices.Compact(parts.Groups)); test != 90 || validation != 30 || groups != 300/size {
			t.Errorf("%s: %d test rows, %d validation rows and %d groups", set, test, validation, groups)
		}
	}
}

func TestSplitFindsTheSubjectsOfVisits(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	for header, line := range map[string]string{"id": "sub-%02d_ses-%d", "record_id,redcap_event_name": "%d,visit_%d", "RID,VISCODE": "%d,m%02d"} {
		lines := []string{header}
		for row := range 40 {
			lines = append(lines, fmt.Sprintf(line, row/2, row%2))
		}
		study.Write("t.csv", strings.Join(lines, "\n"))
		parts := splitOf(t, study.Run("stages: {data: {run: load_table, path: t.csv}, split: {run: split, data: data}}"))
		if groups := slices.Compact(parts.Groups); len(parts.IDs) != 40 || len(groups) != 20 {
			t.Errorf("%s: %d rows in %d groups, want 40 in 20", header, len(parts.IDs), len(groups))
		}
	}
}

func TestStratifiedFoldsTestEachRowOnce(t *testing.T) {
	study := cohortStudy(t, unedited)
	for _, first := range []int{0, 1} {
		var tested []int
		for fold := first; fold < first+5; fold++ {
			parts := splitOf(t, study.Run(traitManifest, "split.group=[Subject ID, id]", "split.folds=5", fmt.Sprint("split.fold=", fold), "split.stratify=sex", "split.validation=0.2"))
			rows := parts.RowsIn("test", parts.IDs)
			tested = append(tested, rows...)
			men := len(slices.DeleteFunc(rows, func(row int) bool { return row/2%5 != 4 }))
			if training := len(parts.RowsIn("train", parts.IDs)); men != 12 || training != 180 {
				t.Errorf("fold %d tests %d rows of men and trains on %d; want 12 and 180", fold, men, training)
			}
		}
		if slices.Sort(tested); !slices.Equal(tested, seq.UpTo(300)) {
			t.Errorf("the folds from %d test the rows %v", first, tested)
		}
	}
}

func TestAdjustLeavesTheNoise(t *testing.T) {
	y := targetOf(t, cohortStudy(t, unedited).Run(traitManifest, "y.adjust=[sex, age]"))
	noise := make([]float64, 300)
	for i := range noise {
		noise[i] = math.Sin(float64(i * i))
	}
	if r := stat.Correlation(y.Values, noise, nil); r < 0.97 || math.Abs(y.SD-math.Sqrt(0.5)) > 0.1 || y.Mean < 150 {
		t.Errorf("the adjusted trait has mean %v, deviation %v and a correlation of %v with the noise", y.Mean, y.SD, r)
	}
}

func TestTargetLearnsNothingFromHeldOutRows(t *testing.T) {
	sets := []string{"y.value=z(y) + z(age)", "y.adjust=[age, sex]", "y.where=z(age) > -1"}
	result := cohortStudy(t, unedited).Run(traitManifest, sets...)
	parts, before := splitOf(t, result), targetOf(t, result)
	after := targetOf(t, cohortStudy(t, func(id, line string) string {
		if parts.Parts[slices.Index(parts.IDs, id)] == "train" {
			return line
		}
		return strings.Join(strings.Split(line, ",")[:3], ",") + ",M,1000,-5"
	}).Run(traitManifest, sets...))
	training := func(y *artifact.Trait) []float64 { return seq.Pick(y.Values, parts.RowsIn("train", y.IDs)) }
	if before.Mean != after.Mean || before.SD != after.SD || !floats.Equal(training(before), training(after)) {
		t.Errorf("held-out rows changed the fit from %+v to %+v", before.Scale, after.Scale)
	}
	if slices.Equal(before.Values, after.Values) {
		t.Error("the held-out rows did not change")
	}
}

func TestTargetLeavesOutRowsWithoutAValue(t *testing.T) {
	result := cohortStudy(t, func(id, line string) string {
		return cmp.Or(map[string]string{"scan3": "scan3,s1,f0,F,50,NA", "scan8": "scan8,s4,f1,,50,1"}[id], line)
	}).Run(traitManifest, "y.adjust=sex")
	want := []string{"left out 1 with no value of y: scan3", "left out 1 with no value of sex: scan8"}
	if y := targetOf(t, result); len(y.IDs) != 298 || !slices.Equal(result.Warnings("y"), want) {
		t.Errorf("%d rows, and the warnings %q", len(y.IDs), result.Warnings("y"))
	}
}

// Class X is in one training row, which has no age, so nothing is learned of it.
func TestAClassThatOnlyALeftOutRowTeachesIsLeftOut(t *testing.T) {
	parts := splitOf(t, cohortStudy(t, unedited).Run(traitManifest))
	taught, tested := parts.IDs[slices.Index(parts.Parts, "train")], parts.IDs[slices.Index(parts.Parts, "test")]
	result := cohortStudy(t, func(id, line string) string {
		rest, edited := map[string]string{taught: ",X,,1", tested: ",X,50,1"}[id]
		if !edited {
			return line
		}
		return strings.Join(strings.Split(line, ",")[:3], ",") + rest
	}).Run(traitManifest, "y.adjust=[sex, sqrt(age)]")
	want := []string{"left out 1 with no value of sqrt(age): " + taught, "left out 1 with a class of sex that no training row has: " + tested}
	if !slices.Equal(result.Warnings("y"), want) {
		t.Errorf("got the warnings %q", result.Warnings("y"))
	}
}

func TestClassTargets(t *testing.T) {
	study := cohortStudy(t, unedited)
	for value, want := range map[string][]string{"sex": {"F", "M"}, `class(sex == "M" ? 10 : 9)`: {"9", "10"}} {
		y := targetOf(t, study.Run(traitManifest, "y.value="+value))
		if !slices.Equal(y.Classes, want) || !slices.Equal(y.Values[6:11], []float64{0, 0, 1, 1, 0}) {
			t.Errorf("%s: the classes are %q, and some values %v", value, y.Classes, y.Values[6:11])
		}
	}
}

func TestOnlyWhatIsReadRunsAgain(t *testing.T) {
	study := cohortStudy(t, unedited)
	study.Run(traitManifest, "y.value=y + age", "y.adjust=[sex, age]")
	if ran := study.Run(traitManifest, "y.value=age+y", "y.adjust=[age, sex]", "split.test=0.15").Ran; len(ran) > 0 {
		t.Errorf("another spelling ran %q", ran)
	}
	text, err := os.ReadFile(study.Dir + "/cohort.csv")
	if err != nil {
		t.Fatal(err)
	}
	study.Write("cohort.csv", "notes,"+strings.ReplaceAll(string(text), "\n", "\nnone,"))
	if ran := study.Run(traitManifest, "y.value=y + age", "y.adjust=[sex, age]").Ran; !slices.Equal(ran, []string{"cohort", "split"}) {
		t.Errorf("an unused column ran %q", ran)
	}
}

func TestSplitAndTargetRefusals(t *testing.T) {
	study := cohortStudy(t, unedited)
	for sets, want := range map[string]string{
		"split.folds=5":                              "set `fold` too",
		"split.fold=1":                               "set `folds` too",
		"split.folds=5;split.fold=6":                 "at most the 5 folds",
		"split.folds=5;split.fold=1;split.test=0.2":  "remove `test`",
		"split.test=0.85":                            "no rows for training",
		"split.group=familly":                        `did you mean "family"`,
		"split.group=[sex, id]":                      "in 2 groups leave none",
		"y.value=0 * y":                              "does not vary",
		"y.value=sex;y.adjust=sex":                   "leave nothing of sex",
		"y.adjust=y":                                 "leave nothing of y",
		"y.adjust=class(age)":                        "too many to fit",
		"y.value=z(agee)":                            `did you mean "age"`,
		"y.value=y / (sex == 'M');y.where=age < 100": "no finite value",
	} {
		checkRefused(t, study, traitManifest, want, strings.Split(sets, ";")...)
	}
}

func TestCensoredAgesMatterOnlyWhenUsed(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	for file, cell := range map[string]string{"genetics_ukbb": `row 5 (id sub-05): "89+"`, "mrs_fmrs": `row 1 (id sub-01): "35-40"`} {
		path := "cohort.path=" + testenv.Shared(t, "data", "tables", file+"_participants.tsv")
		manifest := strings.Replace(traitManifest, ", group: family", "", 1)
		study.Run(manifest, path, `y.value=sex == "M"`)
		checkRefused(t, study, manifest, `column "age", `+cell, path, "y.value=age")
		checkRefused(t, study, manifest, `column "age", `+cell, path, `y.value=sex == "M"`, "y.adjust=age")
	}
}
