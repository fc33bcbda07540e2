package stages

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/quality"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// headStudy runs a script that can read IXI's heads, move them and save them.
func headStudy(t *testing.T, script string) *pipelinetest.Study {
	t.Helper()
	return imageStudy(t, `
import glob
from scipy import ndimage
random, paths = np.random.default_rng(0), sorted(glob.glob(sys.argv[2] + "/*"))
def head(k):
    scan = nb.as_closest_canonical(nb.load(paths[k]))
    return scan.get_fdata(), scan.affine
def save(path, v, a):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    nb.save(nb.Nifti1Image(v.astype("f4"), a), path)
def motion(a, degrees, shift=(0, 0, 0)):
    turn, middle = nb.eulerangles.euler2mat(*np.radians(degrees)), nb.affines.apply_affine(a, [22, 30, 38])
    return nb.affines.from_matvec(turn, middle - turn @ middle + shift)
def moved(v, a, m):
    return ndimage.affine_transform(v, np.linalg.inv(m @ a) @ a, order=1), a
def inverted(v):
    return (v.max() - v) * (v > 0.05 * v.max())
`+script, testenv.Shared(t, "data", "ixi", "t1"))
}

const coarse = "shape: [16, 16, 16]"

// flagsOf is the reason for each flagged id.
func flagsOf(t *testing.T, a *pipeline.Artifact) map[string]string {
	t.Helper()
	rows, err := table.ReadParquet(a.Path(artifact.QualityFile.Name))
	if err != nil {
		t.Fatal(err)
	}
	checks, err := artifact.QualityFile.Parse(rows)
	if err != nil {
		t.Fatal(err)
	}
	flags := map[string]string{}
	for _, check := range checks {
		if check.Flagged {
			flags[check.ID] = check.Reason
		}
	}
	return flags
}

func recipeOf(t *testing.T, a *pipeline.Artifact) *prepare.Recipe {
	t.Helper()
	r, err := artifact.Cohort{Input: a.Input()}.Resampling()
	if err != nil {
		t.Fatal(err)
	}
	return r.Recipe
}

// checkPoses runs Python in the study's folder, with pose(id, channel) and a check of two matrices.
func checkPoses(t *testing.T, study *pipelinetest.Study, a *pipeline.Artifact, script string) {
	t.Helper()
	testenv.Python(t, `
import os, sys, numpy as np, pandas as pd
os.chdir(sys.argv[1])
poses = pd.read_parquet(sys.argv[2]).set_index(["id", "channel"])
pose = lambda id, channel=1: np.r_[poses.loc[(id, channel)].values.reshape(3, 4), [[0, 0, 0, 1]]]
def check(got, want, at):
    gap = np.linalg.solve(want, got)
    mm, degrees = np.linalg.norm(gap @ [*at, 1] - [*at, 1]), np.degrees(np.arccos(min(1, np.trace(gap) / 2 - 1)))
    assert mm < 1 and degrees < 1, (mm, degrees)
`+script, study.Dir, a.Path(artifact.TransformsFile))
}

func TestDamagedHeadsAreLeftOutAndOddOnesAreNot(t *testing.T) {
	study := headStudy(t, `
x, y, z = np.indices((45, 60, 60))
changes = dict(
    blank=lambda v, a: (0 * v, a), nan=lambda v, a: (np.where(y < 40, np.nan, v), a), noise=lambda v, a: (random.random(v.shape), a),
    upside=lambda v, a: (v[:, :, ::-1], a), backwards=lambda v, a: (v[:, ::-1], a), inverted=lambda v, a: (v.max() - v, a),
    doubled=lambda v, a: (v, a * [2, 2, 2, 1]), microns=lambda v, a: (v, a * [1e-3, 1e-3, 1e-3, 1]), cut=lambda v, a: (v[:, :, :44], a),
    tilted=lambda v, a: moved(v, a, motion(a, [0, 0, 30])), shaded=lambda v, a: (v * np.exp(z / 40), a), neckless=lambda v, a: (v[:, :, 18:], a),
    defaced=lambda v, a: (v * (y - z < 19), a), little=lambda v, a: (v, a * [0.92, 0.92, 0.92, 1]), bright=lambda v, a: (1000 * v, a))
names = [*changes, *map(str, range(20))]
for k, name in enumerate(names):
    save(name + ".nii", *changes.get(name, lambda v, a: (v, a))(*head(k)))
open("t.csv", "w").write("id,y\n" + "".join(f"{name},{k % 7}\n" for k, name in enumerate(names)))`)
	// The split reads the table, as the first release's manifests had it.
	const manifest = `
stages:
  data:  {run: load_nifti, images: '{id}.nii', tables: t.csv}
  small: {run: downsample, data: data, ` + coarse + `}
  split: {run: split, data: data}
  y:     {run: target, data: data, split: split, value: y}
  net:   {run: train, data: small, split: split, target: y, epochs: 1, width: 0.25}`
	result := study.Run(manifest)
	small := result.Artifact("small")
	want := map[string]string{
		"blank": quality.Blank, "nan": quality.MostlyNaN, "noise": quality.Noise, "upside": quality.UpsideDown, "backwards": quality.BackToFront,
		"inverted": quality.OtherContrast, "doubled": quality.WronglyScaled, "microns": quality.WronglyScaled, "cut": quality.CutOff,
	}
	if got := flagsOf(t, small); !maps.Equal(got, want) {
		t.Errorf("flagged %q\nwant %q", got, want)
	}
	leftOut, err := artifact.ReadLeftOut(small)
	if set, _ := imagesOf(t, small); set.Len() != 26 || len(leftOut) != len(want) || err != nil {
		t.Errorf("%d images, and left out %v, error %v", set.Len(), leftOut, err)
	}
	if r := recipeOf(t, small); r.Grid.Voxel != [3]float64{15, 15, 15} || r.Space() != prepare.Rigid {
		t.Errorf("the odd scans gave the grid %+v in the space %s", r.Grid, r.Space())
	}
	if rows, err := table.ReadParquet(result.Artifact("net").Path(artifact.PredictionsFile.Name)); err != nil || rows.Len() != 26 {
		t.Errorf("the network has rows %v, error %v", rows, err)
	}

	kept := study.Run(manifest, "small.keep=[cut, tilted]").Artifact("small")
	flagged, err := artifact.Cohort{Input: kept.Input()}.Flagged(len(want))
	if err != nil || len(flagged) != len(want) {
		t.Fatalf("%d flagged, error %v", len(flagged), err)
	}
	for _, scan := range flagged {
		if scan.Kept != (scan.ID == "cut") || len(scan.Views) != 2 {
			t.Errorf("%s is kept: %v, with %d views", scan.ID, scan.Kept, len(scan.Views))
		}
	}
	failsSaying(t, study, scanStudy("images: '{id}.nii'", "keep: nobody"), `no scan has the id "nobody"`)
}

func TestAMisplacedHeadInACommonSpaceIsFlagged(t *testing.T) {
	study := headStudy(t, `for k in range(14): save(f"raw/{k}.nii", *head(k))`)
	rigid := study.Run(scanStudy("images: 'raw/{id}.nii'", "voxel: 4")).Artifact("small")
	testenv.Python(t, `
import os, sys, numpy as np, nibabel as nb
os.chdir(sys.argv[1])
for k, v in enumerate(np.load(sys.argv[2])):
    nb.save(nb.Nifti1Image(np.roll(v, 3 * (k == 5), 1), np.diag([4, 4, 4, 1])), f"{k}.nii")`, study.Dir, exportedImages(t, rigid))
	small := study.Run(scanStudy("images: '{id}.nii'", coarse)).Artifact("small")
	if got, space := flagsOf(t, small), recipeOf(t, small).Space(); !maps.Equal(got, map[string]string{"5": quality.BadlyRegistered}) || space != prepare.Common {
		t.Errorf("flagged %q in the space %s", got, space)
	}
}

func TestHeadsThatOnlyShareAHeaderAreRegistered(t *testing.T) {
	study := headStudy(t, `
for k in range(8):
    v, a = head(k)
    save(f"{k}.nii", moved(v, a, motion(a, random.uniform(-15, 15, 3), random.uniform(-10, 10, 3)))[0], np.diag([4, 4, 4, 1]))`)
	for settings, want := range map[string]string{"space: auto": prepare.Rigid, "space: common": prepare.Common, "space: centered": prepare.Centered} {
		small := study.Run(scanStudy("images: '{id}.nii'", coarse+", "+settings)).Artifact("small")
		if got := recipeOf(t, small).Space(); got != want || len(flagsOf(t, small)) > 0 {
			t.Errorf("%s gave the space %s, and flagged %q", settings, got, flagsOf(t, small))
		}
	}
}

func TestSyntheticVolumesAreNeitherRegisteredNorFlagged(t *testing.T) {
	study := imageStudy(t, `
from scipy import ndimage
random, grid = np.random.default_rng(0), np.moveaxis(np.indices((24, 24, 24)), 0, -1) / 11.5 - 1
r = lambda at: np.linalg.norm(grid - at, axis=-1)
for folder in "balls", "bumps", "clouds":
    os.mkdir(folder)
    for k in range(30):
        v = {"balls": r(random.uniform(-0.3, 0.3, 3)) < random.uniform(0.15, 0.6), "clouds": ndimage.gaussian_filter(random.normal(size=(24, 24, 24)), 2),
             "bumps": sum(random.normal(1, 0.7) * np.exp(-10 * r(at) ** 2) for at in np.r_[np.eye(3), -np.eye(3)] * 0.4)}[folder]
        origin = random.uniform(-30, 30, 3) * (folder == "clouds")
        nb.save(nb.Nifti1Image((v + random.normal(0, 0.02, v.shape)).astype("f4"), nb.affines.from_matvec(np.eye(3), origin)), f"{folder}/{k}.nii")`)
	for folder, want := range map[string]string{"balls": prepare.Common, "bumps": prepare.Common, "clouds": prepare.Centered} {
		small := study.Run(scanStudy("images: '"+folder+"/{id}.nii'", coarse)).Artifact("small")
		if got := recipeOf(t, small).Space(); got != want || len(flagsOf(t, small)) > 0 {
			t.Errorf("%s: the space is %s, and flagged are %q", folder, got, flagsOf(t, small))
		}
	}
}

func TestRegistrationToATemplate(t *testing.T) {
	study := headStudy(t, `
v, a = head(0)
template = nb.Nifti1Image(v.astype("f4"), a)
template.set_sform(a, "mni")
nb.save(template, "template.nii")
save("blank.nii", 0 * v, a)
for k in range(3):
    m = motion(a, random.uniform(-20, 20, 3), random.uniform(-8, 8, 3))
    np.save(f"{k}.npy", m)
    save(f"own/{k}.nii", *moved(v, a, m))
    other, b = head(k + 1)
    save(f"other/{k}.nii", inverted(other), b)
    save(f"other/{k}m.nii", *moved(inverted(other), b, motion(b, [0, 10, 20])))
    np.save(f"{k}m.npy", motion(b, [0, 10, 20]))
save("own/large.nii", v, a * [1.1, 1.1, 1.1, 1])
np.save("middle.npy", nb.affines.apply_affine(a, [22, 30, 38]))`)
	const own, settings = "images: 'own/{id}.nii'", coarse + ", template: template.nii"
	rigid := study.Run(scanStudy(own, settings)).Artifact("small")
	checkPoses(t, study, rigid, `
import nibabel as nb
for k in "012": check(pose(k), np.load(k + ".npy"), np.load("middle.npy"))
assert np.isclose(np.linalg.det(pose("large")), 1)
assert nb.load(sys.argv[2].replace("transforms.parquet", "template.nii.gz")).header["sform_code"] == 4`)
	checkPoses(t, study, study.Run(scanStudy(own, settings+", space: affine")).Artifact("small"), `
assert abs(np.linalg.det(pose("large")) - 1.1 ** 3) < 0.02`)
	checkPoses(t, study, study.Run(scanStudy("images: 'other/{id}.nii'", settings)).Artifact("small"), `
for k in "012": check(pose(k + "m"), np.load(k + "m.npy") @ pose(k), np.load("middle.npy"))`)
	failsSaying(t, study, scanStudy(own, "template: blank.nii"), "template", "it is blank")
	failsSaying(t, study, scanStudy(own, settings+", space: common"), "set space: rigid or affine")
}

func TestModalitiesAreChannelsInTheFirstsSpace(t *testing.T) {
	study := headStudy(t, `
for k in range(5):
    v, a = head(k)
    nb.save(nb.MGHImage(v.astype("f4"), a), f"{k}.mgz")
    m = motion(a, random.uniform(-10, 10, 3), random.uniform(-8, 8, 3))
    np.save(f"{k}.npy", m)
    if k < 4: save(f"t2/{k}.nii", *moved(inverted(v), a, m))`)
	result := study.Run(scanStudy("images: ['{id}.mgz', 't2/{id}.nii']", coarse))
	small := result.Artifact("small")
	set, _ := imagesOf(t, small)
	if got := result.Warnings("data"); !slices.Equal(got, []string{"left out 1 with no scan of modality 2: 4"}) || !slices.Equal(set.Shape(), []int{16, 16, 16, 2}) {
		t.Errorf("the shape is %v, and the warnings are %q", set.Shape(), got)
	}
	checkPoses(t, study, small, `
for k in "0123": check(pose(k, 2), np.load(k + ".npy") @ pose(k), [0, 0, 30])
x = np.load(`+fmt.Sprintf("%q", exportedImages(t, small))+`)
assert x.shape == (4, 16, 16, 16, 2) and np.allclose(x.std((1, 2, 3)), 1, atol=1e-3)`)
	failsSaying(t, study, scanStudy("images: ['{id}.mgz', 't2/{name}.nii']", coarse), "give each modality the same")
}

func TestOneMoreScanSeldomChangesTheOthersImages(t *testing.T) {
	study := headStudy(t, `for k in range(20): save(f"s{k}.nii", *head(k))`)
	var ids []string
	for k := range 20 {
		ids = append(ids, fmt.Sprint("s", k))
	}
	manifest := scanStudy("images: '{id}.nii'", coarse)
	set, all := imagesOf(t, study.Run(manifest).Artifact("small"))
	// The mean is made of the first 16 candidates.
	last := ids[prepare.Candidates(ids)[19]]
	if err := os.Remove(filepath.Join(study.Dir, last+".nii")); err != nil {
		t.Fatal(err)
	}
	study.Cache = t.TempDir()
	fewer, others := imagesOf(t, study.Run(manifest).Artifact("small"))
	if len(others) != 19 || !slices.EqualFunc(others, seq.Pick(all, table.Lookup(fewer.IDs, set.IDs)), slices.Equal) {
		t.Errorf("without %s, the images of %s changed", last, strings.Join(fewer.IDs, " "))
	}
}

func TestAScanInOtherUnitsIsFlaggedWithoutAnatomy(t *testing.T) {
	study := imageStudy(t, `
for k in range(5):
    scan = nb.Nifti1Image(np.random.rand(8, 8, 8).astype("f4"), nb.affines.from_matvec(2 * np.eye(3), [7 * k, 0, 0]))
    scan.header.set_xyzt_units("micron" if k == 3 else "mm")
    nb.save(scan, f"{k}.nii")`)
	small := study.Run(scanStudy("images: '{id}.nii'", "shape: [8, 8, 8]")).Artifact("small")
	if got := flagsOf(t, small); !maps.Equal(got, map[string]string{"3": quality.WronglyScaled}) || recipeOf(t, small).Grid.Voxel[0] != 2 {
		t.Errorf("flagged %q, on the grid %+v", got, recipeOf(t, small).Grid)
	}
}
