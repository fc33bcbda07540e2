package stages

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// linesOf is a header and a line for each of n rows.
func linesOf(header string, n int, line func(i int) string) string {
	lines := []string{header}
	for i := range n {
		lines = append(lines, line(i))
	}
	return strings.Join(lines, "\n") + "\n"
}

// tinyScan is a NIfTI file whose voxels follow from a name.
func tinyScan(t *testing.T, name string) string {
	v := &volume.Volume{Shape: [3]int{4, 4, 4}, Affine: volume.Identity(), Data: make([]float32, 64)}
	for i := range v.Data {
		v.Data[i] = float32(name[i%len(name)])
	}
	var file strings.Builder
	if err := nifti.Write(&file, v); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// checkLoads wants the cells of some columns for each stage's settings, or some words of an error.
func checkLoads(t *testing.T, study *pipelinetest.Study, columns string, cases map[string]string) {
	t.Helper()
	for settings, want := range cases {
		result, err := study.Try(oneStage(settings))
		if err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		} else if err == nil {
			if got := cellsOf(t, result.Artifact("data"), strings.Fields(columns)...); got != want {
				t.Errorf("%s: got %s, want %s", settings, got, want)
			}
		}
	}
}

func TestTheOrderOfRowsChangesNothing(t *testing.T) {
	study := cohortStudy(t, unedited)
	study.Run(traitManifest, "cohort.where=age > 35")
	text, _ := os.ReadFile(filepath.Join(study.Dir, "cohort.csv"))
	lines := strings.Split(string(text), "\n")
	slices.Reverse(lines[1:])
	study.Write("cohort.csv", strings.Join(lines, "\n"))
	if ran := study.Run(traitManifest, "cohort.where=age > 35").Ran; !slices.Equal(ran, []string{"cohort"}) {
		t.Errorf("reversing the rows ran %q", ran)
	}
}

func TestTablesOfVisits(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Write("people.csv", "RID,age\n02,60\n01,50\n")
	study.Write("named.csv", "age,Participant ID\n60,b\n50,a\n")
	study.Write("visits.csv", "RID,VISCODE,age\n1.0,m06,51\n2.0,bl,60\n1.0,bl,50\n")
	checkLoads(t, study, "id age", map[string]string{
		"load_table, path: named.csv":                                                  "a,50 b,60",
		"load_table, path: visits.csv, id: [RID, VISCODE]":                             "1_bl,50 1_m06,51 2_bl,60",
		"load_table, path: [people.csv, visits.csv], id: [RID, VISCODE]":               "01_bl,50 01_m06,51 02_bl,60",
		`load_table, path: [people.csv, visits.csv], id: RID, where: VISCODE == "m06"`: "01,51",
		"load_table, path: visits.csv, id: RID":                                        "rows 1 and 3 have the same RID, \"1\"; if they are visits, write `id: [RID, VISCODE]`",
		"load_table, path: visits.csv, id: [RID, VISCOD]":                              `did you mean "VISCODE"`,
	})
}

func TestPathsTakeTheIDsThatTheTableHas(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	for _, name := range []string{"adni/011_S_0002_MR_I7.nii", "adni/011_S_0003_MR_I8.nii", "zeros/s07_T1.nii", "zeros/s70_T1.nii", "zeros/s8_T1.nii",
		"bids/s1/m0/t1.nii", "bids/s1/m6/t1.nii"} {
		study.Write(name, tinyScan(t, name))
	}
	study.Write("adni.csv", "PTID,VISCODE,age\n011_S_0003,bl,70\n011_S_0002,m06,61\n011_S_0002,bl,60\n")
	study.Write("zeros.csv", "id,age\ns7,1\ns008,2\n")
	study.Write("bids/participants.tsv", "id\tage\ns1\t50\n")
	study.Write("bids/s1/sessions.tsv", "session\tage\nm0\t50\nm6\t56\n")
	checkLoads(t, study, "id age", map[string]string{
		`load_nifti, images: "adni/{PTID}_*.nii", tables: adni.csv, where: VISCODE == "bl"`:                           "011_S_0002,60 011_S_0003,70",
		`load_nifti, images: "adni/{PTID}_*.nii", tables: adni.csv`:                                                   "put {VISCODE} in the pattern",
		`load_nifti, images: "zeros/{id}*.nii", tables: zeros.csv`:                                                    "s7,1 s008,2",
		`load_nifti, images: "bids/{id}/{session}/t1.nii", tables: [bids/participants.tsv, "bids/{id}/sessions.tsv"]`: "s1_m0,50 s1_m6,56",
	})
}

func TestScansMayBeListed(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	for _, name := range []string{"x/sub-1_run-2.nii", "x/sub-02_run-1.nii", "y/a.nii", "y/b.nii"} {
		study.Write(name, tinyScan(t, name))
	}
	study.Write("t.csv", "RID,age\n2,60\n1,50\n")
	study.Write("x/bare.csv", "path,path2\nsub-02_run-1.nii,../y/b.nii\nsub-1_run-2.nii,../y/a.nii\n")
	study.Write("x/one.csv", "path\nsub-1_run-2.nii\n")
	study.Write("named.csv", "id,path,visit\n2,y/a.nii,bl\n2,y/b.nii,m6\n")
	checkLoads(t, study, "id age", map[string]string{
		"load_nifti, paths: x/bare.csv, tables: t.csv, id: RID": "1,50 2,60",
		"load_nifti, paths: named.csv, tables: t.csv, id: RID":  "2_bl,60 2_m6,60",
		"load_nifti, paths: x/one.csv, tables: t.csv, id: RID":  `could be the scan of "1" or of "2"`,
		"load_nifti, tables: t.csv":                             "give either `images`",
	})
}

func TestOnlyScansThatAreUsedNeedTheirContent(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Write("t1/a.nii", tinyScan(t, "a"))
	study.Write("t1/b.nii", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2400\n")
	if err := os.Symlink("../.git/annex/objects/c.nii", filepath.Join(study.Dir, "t1", "c.nii")); err != nil {
		t.Skip(err)
	}
	checkLoads(t, study, "id", map[string]string{
		`load_nifti, images: "t1/{id}.nii", where: id == "a"`: "a",
		`load_nifti, images: "t1/{id}.nii", where: id != "b"`: "datalad get",
		`load_nifti, images: "t1/{id}.nii", where: id != "c"`: "git lfs pull",
	})
}

func TestArraysMeetTheirRowsByID(t *testing.T) {
	testenv.Files(t, "array_ids", `
import h5py, numpy as np
images, ids = np.zeros((3, 5, 5), "u1"), ["c", "a", "b"]
np.save("bare.npy", images)
np.savez("other.npz", images=images, who=ids, k=[0, 1, 2])
with h5py.File("linked.h5", "w") as f:
    f["images"], f["k"], f["meta/x"], f["id"] = images, [0, 1, 2], ids, h5py.SoftLink("/meta/x")
with h5py.File("padded.h5", "w") as f:
    f["train/images"], f["train/k"], f["ids"] = images, [0, 1, 2], np.array([b"c   ", b"a\0xy", b"b"])
with h5py.File("external.h5", "w") as f:
    f["images"], f["id"] = images, h5py.ExternalLink("linked.h5", "/id")`, func(dir string) {
		study := pipelinetest.New(t, Kinds)
		study.Dir = dir
		study.Write("t.csv", "id,age\na,1\nb,2\nc,3\n")
		study.Write("named.csv", "MRID,age\nc,3\na,1\nb,2\n")
		const matched = "a,1,1 b,2,2 c,3,0"
		checkLoads(t, study, "id age k", map[string]string{
			"load_arrays, images: other.npz, tables: t.csv":    matched,
			"load_arrays, images: linked.h5, tables: t.csv":    matched,
			"load_arrays, images: padded.h5, tables: t.csv":    matched,
			"load_arrays, images: external.h5, tables: t.csv":  "link to another file",
			"load_arrays, images: bare.npy, tables: t.csv":     "write `ids: t.csv`",
			"load_arrays, images: bare.npy, tables: named.csv": "write `id: MRID`",
		})
		checkLoads(t, study, "id age", map[string]string{"load_arrays, images: bare.npy, tables: named.csv, ids: named.csv, id: MRID": "a,1 b,2 c,3"})
	})
}

func TestNoColumnOfIDsBecomesAFeature(t *testing.T) {
	study, random := pipelinetest.New(t, Kinds), rand.New(rand.NewPCG(1, 1))
	shuffled := random.Perm(60)
	for name, id := range map[string]func(i int) int{
		"MRID": func(int) int { return random.IntN(1e7) }, "rising": func(i int) int { return 5000 + 37*(i/2) },
		"dense": func(i int) int { return shuffled[i] }, "only": func(i int) int { return 1e6 + 9973*shuffled[i] },
	} {
		study.Write("f.csv", linesOf("a,b,"+name, 60, func(i int) string { return fmt.Sprint(random.Float64(), ",", random.Float64(), ",", id(i)) }))
		failsSaying(t, study, oneStage("load_features, path: f.csv"), fmt.Sprintf("%q labels rows", name))
	}
	study.Write("f.csv", linesOf("X,volume,area", 60, func(int) string { return fmt.Sprint(random.Float64(), ",", random.IntN(1e7), ",", random.IntN(1e7)) }))
	study.Run(oneStage("load_features, path: f.csv"))
}

func TestCodesForMissingValuesAreNoValues(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Write("t.csv", linesOf("id,iq,1160-0.0,mmse", 60, func(i int) string {
		if i%20 == 0 {
			return fmt.Sprintf("s%d,-9999,-1,99", i)
		}
		return fmt.Sprintf("s%d,%d,%d,%d", i, 80+i, i%9, 10+i%20)
	}))
	const manifest = `stages: {cohort: {run: load_table, path: t.csv}, split: {run: split, data: cohort, group: id}, y: {run: target, data: cohort, split: split, value: iq}}`
	for sets, want := range map[string]int{
		"y.value=iq": 57, "y.value=1160-0.0": 57, "cohort.missing=[]": 60,
		"y.value=mmse;cohort.missing=99": 57, "y.value=mmse;cohort.missing=[]": 60, "y.value=mmse;y.where=mmse < 99": 57,
	} {
		if y := targetOf(t, study.Run(manifest, strings.Split(sets, ";")...)); len(y.IDs) != want {
			t.Errorf("%s: %d rows, want %d", sets, len(y.IDs), want)
		}
	}
	checkRefused(t, study, manifest, "`missing: [99]`", "y.value=mmse / 30")
	checkRefused(t, study, manifest, "`missing: [99]`", "y.adjust=mmse", "y.value=iq ?? 1")
}

func TestANetworkThatCannotFitInMemoryIsRefused(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	study.Memory = 1 << 20
	failsSaying(t, study, `
stages:
  data: {run: render_shapes, count: 40}
  split: {run: split, data: data}
  y: {run: target, data: data, split: split, value: scale}
  net: {run: train, data: data, split: split, target: y, width: 16}`, "of memory", "--memory")
}
