package stages

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// saveScan is Python that writes a scan of 8³ voxels, all of one value.
const saveScan = `
def save(path, value, shape=(8, 8, 8), origin=0):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    nb.save(nb.Nifti1Image(np.full(shape, value, "f4"), nb.affines.from_matvec(np.eye(3), [origin] * 3)), path)
`

func scanStudy(load, downsample string) string {
	return fmt.Sprintf("stages: {data: {run: load_nifti, %s}, small: {run: downsample, data: data, %s}}", load, downsample)
}

const keepValues = "shape: [2, 2, 2], normalize: none"

// firstVoxels is the first voxel of each image.
func firstVoxels(t *testing.T, a *pipeline.Artifact) (values []float32) {
	t.Helper()
	_, all := imagesOf(t, a)
	for _, image := range all {
		values = append(values, image[0])
	}
	return values
}

func TestIXIHeadsAreWholeAndRegistered(t *testing.T) {
	ixi := testenv.Shared(t, "data", "ixi")
	result := pipelinetest.New(t, Kinds).Run(scanStudy(
		fmt.Sprintf("images: '%[1]s/t1/{MRID}_T1.nii.gz', tables: ['%[1]s/participants.csv', '%[1]s/roi_derived.csv'], id: MRID", ixi),
		"shape: [32, 32, 32]"))
	small := result.Artifact("small")
	testenv.Python(t, `
import sys, numpy as np
x = np.load(sys.argv[1])
assert x.shape == (185, 32, 32, 32) and x.dtype == "f4"
assert np.allclose(x.mean((1, 2, 3)), 0, atol=1e-4) and np.allclose(x.std((1, 2, 3)), 1, atol=1e-4)
head = x > 0.5
assert not (head[:, 0].any() or head[:, -1].any()), "a head is cut at its side"
assert head[..., -1].sum((1, 2)).max() < 50, "more than a cap of scalp touches the top"
assert min(np.corrcoef(v.ravel(), x.mean(0).ravel())[0, 1] for v in x) > 0.88`, exportedImages(t, small))

	r, err := artifact.Cohort{Input: small.Input()}.Resampling()
	if err != nil || r.Grid.Voxel != [3]float64{7.5, 7.5, 7.5} || r.Space() != "rigid" || len(result.Warnings("small")) > 0 {
		t.Fatalf("preprocessing %+v, warnings %q, error %v", r, result.Warnings("small"), err)
	}
	// What is stored treats a new file alike.
	set, all := imagesOf(t, small)
	for folder, tolerance := range map[string]float64{"t1": 0, "t1_2mm": 0.05} {
		subject, err := r.Place(func(_ int, use func(volume.Source) error) error {
			return new(nifti.Reader).With(nifti.Locate(filepath.Join(ixi, folder, set.IDs[2]+"_T1.nii.gz")), use)
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var gap float64
		for i, v := range subject.Values {
			gap += math.Abs(float64(v-all[2][i])) / float64(len(subject.Values))
		}
		if gap > tolerance {
			t.Errorf("%s: differs from the study's image by %v on average", folder, gap)
		}
	}
}

func TestBlankScansAreNamed(t *testing.T) {
	study := imageStudy(t, saveScan+`
save("a.nii", 0)
save("b.nii", np.arange(512).reshape(8, 8, 8))
save("c.nii", 7)`)
	warnings := study.Run(scanStudy("images: '{id}.nii'", "shape: [4, 4, 4]")).Warnings("small")
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "2 scans are blank") || !strings.HasSuffix(warnings[0], ": a, c") {
		t.Errorf("got the warnings %q", warnings)
	}
	warnings = study.Run(scanStudy("images: '{id}.nii', where: id != 'a'", "shape: [4, 4, 4]")).Warnings("small")
	if !slices.Equal(warnings, []string{"left out 1 with a flagged scan (blank): c"}) {
		t.Errorf("got the warnings %q", warnings)
	}
}

func TestCopiedScansShareAPart(t *testing.T) {
	study := imageStudy(t, saveScan+`
for k, name in enumerate("abcdefghijkl"):
    save(name + ".nii", np.random.default_rng(k % 11).random((8, 8, 8)))`)
	for _, data := range []string{"data", "small"} {
		result := study.Run(`
stages:
  data:  {run: load_nifti, images: '{id}.nii'}
  small: {run: downsample, data: data, shape: [4, 4, 4]}
  split: {run: split, data: ` + data + "}")
		if groups := splitOf(t, result).Groups; groups[0] != groups[11] || groups[0] == groups[1] {
			t.Errorf("from %s the groups are %q", data, groups)
		}
	}
}

func TestBIDSSessions(t *testing.T) {
	study := imageStudy(t, saveScan+`
for value, (sub, ses) in enumerate([("01", "a"), ("01", "b"), ("02", "a"), ("09", "a")]):
    save(f"sub-{sub}/ses-{ses}/anat/sub-{sub}_ses-{ses}_T1w.nii.gz", value)
save("sub-01/ses-a/anat/sub-01_ses-a_T2w.nii.gz", 9)`)
	study.Write("participants.tsv", "participant_id\tsex\nsub-01\tF\nsub-02\tM\nsub-03\tF\n")
	study.Write("sessions.tsv", "participant_id\tsession_id\tage\nsub-02\tses-a\t50\nsub-01\tses-a\t30\nsub-01\tses-b\t32\n")
	study.Write("sub-01/sub-01_sessions.tsv", "session_id\tage\nses-a\t30\nses-b\t32\n")
	study.Write("sub-02/sub-02_sessions.tsv", "session_id\tage\nses-a\t50\n")
	study.Write("scores.csv", "participant_id,session_id,score\nsub-01,ses-b,7\nTotal,,7\n")
	const images = "images: '{participant_id}/{session_id}/anat/*_T1w.nii.gz'"

	for tables, more := range map[string]string{"": "", ", sessions.tsv": "30 32 50", ", '{participant_id}/*_sessions.tsv'": "30 32 50"} {
		result := study.Run(scanStudy(images+", tables: [participants.tsv"+tables+"]", keepValues))
		small := result.Artifact("small")
		if got := cellsOf(t, small, "id", "participant_id", "session_id", "sex"); got != "sub-01_ses-a,sub-01,ses-a,F sub-01_ses-b,sub-01,ses-b,F sub-02_ses-a,sub-02,ses-a,M" {
			t.Errorf("with %q the rows are %s", tables, got)
		}
		if got := firstVoxels(t, small); !slices.Equal(got, []float32{0, 1, 2}) || more != "" && cellsOf(t, small, "age") != more {
			t.Errorf("with %q the scans are %v, or the ages wrong", tables, got)
		}
		want := []string{"left out 1 with a scan and no row: sub-09_ses-a", "left out 1 with a row and no scan: sub-03"}
		if got := result.Warnings("data"); !slices.Equal(got, want) {
			t.Errorf("with %q the warnings are %q", tables, got)
		}
	}
	three := study.Run(oneStage("load_nifti, " + images + ", tables: [participants.tsv, sessions.tsv, scores.csv]"))
	if got := cellsOf(t, three.Artifact("data"), "age", "score"); got != "30, 32,7 50," || !strings.HasSuffix(three.Warnings("data")[0], ": Total") {
		t.Errorf("two session tables gave %s, and the warnings %q", got, three.Warnings("data"))
	}
	leftOut, err := table.ReadParquet(study.Run(oneStage("load_nifti, " + images + ", tables: participants.tsv, where: sex == 'F'")).Artifact("data").Path("left_out.parquet"))
	if err != nil || !slices.Equal(leftOut.IDs(), []string{"sub-09_ses-a", "sub-03", "sub-02_ses-a"}) {
		t.Errorf("left out %v, error %v", leftOut, err)
	}
	if got := cellsOf(t, study.Run(oneStage("load_nifti, "+images+", where: session_id == 'ses-a'")).Artifact("data"), "id"); got != "sub-01_ses-a sub-02_ses-a sub-09_ses-a" {
		t.Errorf("with no tables the ids are %s", got)
	}
	for pattern, words := range map[string][]string{
		"{participant_id}/*/anat/*_T1w.nii.gz":         {"two files match", "ses-a_T1w", "ses-b_T1w"},
		"sub-{participant_id}/ses-a/anat/*_T1w.nii.gz": {`"01"`, `"sub-01"`},
		"{participant}/ses-a/anat/*_T1w.nii.gz":        {"participant_id"},
		"*/ses-a/anat/*_T1w.nii.gz":                    {"where a scan's id is"},
	} {
		failsSaying(t, study, oneStage("load_nifti, tables: participants.tsv, images: '"+pattern+"'"), words...)
	}
}

func TestASubjectsScansShareAPart(t *testing.T) {
	study := imageStudy(t, saveScan+`
for k in range(40): save(f"{k // 2}/{k}.nii", k)
open("visits.csv", "w").write("name,visit\n" + "".join(f"{k // 2},{k}\n" for k in range(40)))
open("scans.csv", "w").write("visit,name,patient_id\n" + "".join(f"{k},{k // 2},p{k // 2}\n" for k in range(40)))`)
	for _, settings := range []string{
		"images: '{name}/{visit}.nii'",
		"images: '*/{visit}.nii', tables: visits.csv, id: name",
		"images: '{name}/{visit}.nii', tables: scans.csv, id: visit",
	} {
		result := study.Run("stages: {data: {run: load_nifti, " + settings + "}, split: {run: split, data: data, test: 0.5}}")
		split, err := artifact.Split{Input: result.Artifact("split").Input()}.Read()
		if err != nil {
			t.Fatal(err)
		}
		if groups := slices.Compact(slices.Sorted(slices.Values(split.Groups))); len(split.IDs) != 40 || len(groups) != 20 {
			t.Errorf("%s: %d rows in %d groups, want 40 in 20", settings, len(split.IDs), len(groups))
		}
	}
}

func TestPairsAndFileColumns(t *testing.T) {
	study := imageStudy(t, saveScan+`save("007.img", 1); save("7.img", 2, (8, 8, 8, 1)); save("8.img", 3)`)
	study.Write("t.csv", ",name,file\n0,7,8\n1,007,007\n2,x,7\n")
	for settings, want := range map[string]string{
		"images: '{name}.hdr'":           "007 7 [1 2]",
		"images: '{file}.img', id: name": "007 7 x [1 3 2]",
	} {
		small := study.Run(scanStudy(settings+", tables: t.csv", keepValues)).Artifact("small")
		if got := fmt.Sprint(cellsOf(t, small, "id"), " ", firstVoxels(t, small)); got != want {
			t.Errorf("%s gave %s, want %s", settings, got, want)
		}
	}
	// The voxels alone change.
	study.Write("007.img", strings.Repeat("\x00\x00\x80\x40", 512))
	if got := firstVoxels(t, study.Run(scanStudy("images: '{name}.hdr', tables: t.csv", keepValues)).Artifact("small")); !slices.Equal(got, []float32{4, 2}) {
		t.Errorf("after the change the scans are %v", got)
	}
	study.Write("t.csv", "name\n7\n7\n")
	failsSaying(t, study, oneStage("load_nifti, images: '{name}.hdr', tables: t.csv"), `several rows, among them "7"`)
	if err := os.Remove(filepath.Join(study.Dir, "8.img")); err != nil {
		t.Fatal(err)
	}
	failsSaying(t, study, oneStage("load_nifti, images: '{name}.hdr'"), "8.img")
}

func TestAllUnreadableScansAreListed(t *testing.T) {
	study := imageStudy(t, saveScan+`
for name in "good", "cut", "flipped", "flopped": save(name + ".nii.gz", np.random.rand(40, 40, 40), (40, 40, 40))
save("series.nii.gz", 1, (8, 8, 8, 2))
os.truncate("cut.nii.gz", 99999)
for name in "flipped", "flopped":
    with open(name + ".nii.gz", "r+b") as f:
        f.seek(150000); f.write(b"damage")
open("text.nii.gz", "w").write("not a scan")`)
	failsSaying(t, study, scanStudy("images: '{id}.nii.gz'", keepValues),
		"5 of 6 scans", "cut.nii.gz: ", "flipped.nii.gz: ", "flopped.nii.gz: ", "series.nii.gz: it is 4D", "text.nii.gz: ")
	failsSaying(t, study, scanStudy("images: 'f{id}.nii.gz'", keepValues), "2 of 2 scans", "flipped.nii.gz: ", "flopped.nii.gz: ")
	study.Run(scanStudy("images: '{id}.nii.gz', where: id == 'good'", keepValues))
}

func TestOnlyANewScanIsRead(t *testing.T) {
	study := imageStudy(t, saveScan+`
for k in range(4): save(f"{k}.nii", k, origin=20 * k)
os.rename("3.nii", "later")`)
	study.Write("t.csv", "id,age\n0,5\n1,6\n2,7\n3,8\n")
	manifest := scanStudy("images: '{id}.nii', tables: t.csv", keepValues)
	// An item is published, or published again, whenever it is made.
	published := func() map[string]bool {
		paths, _ := filepath.Glob(filepath.Join(study.Cache, "items", "*", "*"))
		stamps := map[string]bool{}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				stamps[fmt.Sprint(path, info.ModTime())] = true
			}
		}
		return stamps
	}
	study.Run(manifest)
	before := published()
	if err := os.Rename(filepath.Join(study.Dir, "later"), filepath.Join(study.Dir, "3.nii")); err != nil {
		t.Fatal(err)
	}
	grown := study.Run(manifest).Artifact("small")
	study.Write("t.csv", "id,age,sex\n0,5,F\n1,6,F\n2,7,M\n3,8,M\n")
	wider := study.Run(manifest).Artifact("small")
	made := 0
	for stamp := range published() {
		if !before[stamp] {
			made++
		}
	}
	if got := firstVoxels(t, wider); len(before) != 9 || made != 3 || !slices.Equal(got, []float32{0, 1, 2, 3}) {
		t.Errorf("%d items and then %d more, want a lattice, an image and measures for 3 scans and then for 1; values %v", len(before), made, got)
	}
	for _, part := range []string{"ids", "images"} {
		a, _ := grown.Part(part)
		if b, ok := wider.Part(part); !ok || a != b {
			t.Errorf("another column changed the part %q", part)
		}
	}
}

func TestMasks(t *testing.T) {
	study := imageStudy(t, saveScan+`
save("t1/a.nii", 2); save("t1/b.nii", 3); save("loose/a.nii", 2); save("loose/b.nii", 3, origin=50)
left = np.arange(8)[:, None, None] < 4
save("masks/a.nii.gz", left); save("masks/b.nii.gz", ~left); save("few/a.nii", 1)`)
	const load, settings = "images: 't1/{id}.nii'", "shape: [8, 8, 8], normalize: none, mask: "
	own := study.Run(scanStudy(load, settings+"'masks/{id}.nii.gz'")).Artifact("small")
	common := study.Run(scanStudy(load, settings+"masks/a.nii.gz")).Artifact("small")
	if got := slices.Concat(firstVoxels(t, own), firstVoxels(t, common)); !slices.Equal(got, []float32{2, 0, 2, 3}) {
		t.Errorf("the leftmost voxels are %v", got)
	}
	var stored artifact.Preprocessing
	if err := common.ReadJSON("preprocessing.json", &stored); err != nil || stored.Scans.Mask != volume.CommonMask {
		t.Errorf("preprocessing %+v, error %v", stored.Scans, err)
	}
	if mask, err := nifti.ReadVolume(common.Path("mask.nii.gz")); err != nil || mask.Data[0] != 1 || mask.Data[7] != 0 {
		t.Errorf("the stored mask is wrong: %v", err)
	}
	failsSaying(t, study, scanStudy(load, settings+"'few/{id}.nii'"), "no mask", ": b")
	failsSaying(t, study, scanStudy(load, settings+"'masks/{name}.nii.gz'"), `no column "name"`)
	failsSaying(t, study, scanStudy("images: 'loose/{id}.nii'", settings+"masks/a.nii.gz"), "share no space")
}

func TestPlannedShapeIsTheStoredShape(t *testing.T) {
	dir := testenv.Shared(t, "data", "nifti")
	for _, c := range []struct {
		file, settings  string
		planned, stored []int
	}{
		{"anatomical.nii", "voxel: 4", []int{0, 0, 0, 1}, []int{17, 21, 13, 1}},
		{"aniso_vox.nii.gz", "space: auto", []int{64, 64, 64, 1}, nil},
		{"anatomical.nii", "shape: [5, 6]", []int{5, 6, 1}, nil},
		{"anatomical.nii", "shape: [5, 6, 7], slice: coronal", []int{5, 7, 1}, nil},
		{"b0_slice_2d.nii", "space: auto", []int{64, 64, 1}, nil},
		{"b0_slice_2d.nii", "shape: [5, 6, 1]", []int{5, 6, 1, 1}, nil},
	} {
		result := pipelinetest.New(t, Kinds).Run(scanStudy("images: '"+filepath.Join(dir, c.file)+"'", c.settings))
		set, _ := imagesOf(t, result.Artifact("small"))
		if c.stored == nil {
			c.stored = c.planned
		}
		if !slices.Equal(set.Shape(), c.stored) {
			t.Errorf("%s, %s: stored shape %v, want %v", c.file, c.settings, set.Shape(), c.stored)
		}
		if planned := plannedShape(t, scanStudy("images: '"+filepath.Join(dir, c.file)+"'", c.settings), "small"); planned != fmt.Sprint(c.planned) {
			t.Errorf("%s, %s: planned shape %v, want %v", c.file, c.settings, planned, c.planned)
		}
	}
	if got := plannedShape(t, scanStudy("images: '"+filepath.Join(dir, "anatomical.nii")+"'", keepValues), "data"); !strings.Contains(got, "downsample") {
		t.Errorf("scans that were not downsampled gave %s", got)
	}
}

// shapeProbe is a stage whose check fails with the planned shape.
type shapeProbe struct {
	Data artifact.Images `yaml:"data"`
}

func (*shapeProbe) Run(context.Context, *pipeline.Job) error { return nil }

func (s *shapeProbe) Check(*pipeline.Check) error {
	if err := s.Data.CheckGrid("data"); err != nil {
		return fmt.Errorf("<%w>", err)
	}
	return fmt.Errorf("<%v>", s.Data.Shape())
}

func plannedShape(t *testing.T, manifest, stage string) string {
	t.Helper()
	kinds := append(slices.Clone(Kinds), pipeline.Kind{Name: "probe", Settings: &shapeProbe{}})
	_, err := pipelinetest.New(t, kinds).Plan(strings.TrimSuffix(manifest, "}") + ", probe: {run: probe, data: " + stage + "}}")
	_, said, _ := strings.Cut(fmt.Sprint(err), "<")
	said, _, _ = strings.Cut(said, ">")
	return said
}

// Where scans are not registered, one scan's voxels reach no other's image.
func TestOneScansVoxelsLeaveTheOthersAlone(t *testing.T) {
	study := imageStudy(t, saveScan+`
blob = lambda at: np.exp(-((np.indices((8, 8, 8)) - at) ** 2).sum(0) / 4)
for folder, at, scale in ("before", 3, 1), ("after", 6, 1000):
    save(folder + "/kept.nii", blob(2)); save(folder + "/test.nii", scale * blob(at), origin=30)`)
	before := study.Run(scanStudy("images: 'before/{id}.nii'", "shape: [4, 4, 4]")).Artifact("small")
	study.Cache = t.TempDir()
	after := study.Run(scanStudy("images: 'after/{id}.nii'", "shape: [4, 4, 4]")).Artifact("small")
	_, a := imagesOf(t, before)
	_, b := imagesOf(t, after)
	if !slices.Equal(a[0], b[0]) || slices.Equal(a[1], b[1]) {
		t.Error("changing one scan must change its image and nothing else")
	}
}
