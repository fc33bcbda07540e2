package stages

import (
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// sharedOfImages goes on from the stages images, split, y1, y2, net1 and net2.
const sharedOfImages = `
  b1:    {run: extract, network: net1, data: images}
  b2:    {run: extract, network: net2, data: images}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2, retrain: false}
`

func TestSaliencyLiesOnTheFloor(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	manifest := `
stages:
  images: {run: render_shapes, count: 6000}
  split: {run: split, data: images}
  y1:    {run: target, data: images, split: split, value: z(floor_hue) + z(wall_hue)}
  y2:    {run: target, data: images, split: split, value: z(floor_hue) + z(object_hue)}
  net1:  {run: train, data: images, split: split, target: y1, width: 0.25, features: 32, recipe: plain, epochs: 3, batch: 32}
  net2:  {run: train, data: images, split: split, target: y2, width: 0.25, features: 32, recipe: plain, epochs: 3, batch: 32}` + sharedOfImages
	result := study.Run(manifest + `
  psi1:  {run: saliency, shared: z, data: images, paths: 16, count: 250}
  z1:    {run: saliency, shared: z, data: images, paths: 16, count: 250, of: z1}
  plain: {run: saliency, shared: z, data: images, method: plain, ids: [7, 3], count: 20}`)
	testenv.Python(t, `
import sys, numpy as np, pandas as pd
z, psi1, z1, plain = sys.argv[1:]
rows = pd.read_parquet(z + "/rows.parquet").merge(pd.read_parquet(z + "/shared.parquet")).query("part == 'test'").set_index("id")
for folder, column in (psi1, "psi1"), (z1, "z1"):
    mean, signal = np.load(folder + "/mean.npy"), rows[column]
    assert abs(mean.sum() - 1) < 0.15, mean.sum()
    assert mean[32:].sum() > 2 * mean[:32].sum(), "the lower half, where the floor is, has a share of %f" % mean[32:].sum()
    sums = np.load(folder + "/maps.npy").sum((1, 2))
    gap = sums - (signal[pd.read_parquet(folder + "/maps.parquet").id] - signal.mean())
    assert np.abs(gap).mean() < 0.45 * signal.std(), gap
assert list(pd.read_parquet(plain + "/maps.parquet").id) == ["7", "3"]
assert np.load(plain + "/maps.npy").shape == (2, 64, 64) and np.load(plain + "/mean.npy").max() > 0`,
		result.Artifact("z").Path(""), result.Artifact("psi1").Path(""), result.Artifact("z1").Path(""), result.Artifact("plain").Path(""))
	checkPicture(t, result, "psi1", "saliency.png", 2)
	for settings, want := range map[string]string{"of: z40": "components", "of: y1": "give psi1", "ids: nobody": `no image has the id "nobody"`} {
		failsSaying(t, study, manifest+"  wrong: {run: saliency, shared: z, data: images, "+settings+"}", want)
	}
}

// markedHeads writes heads with a mark, off centre, whose brightness both traits
// share. In the folder apart, each lies elsewhere in a field of view of its own,
// and is stored in another order of axes, in metres and under the scanner's space code.
const markedHeads = `
random = np.random.default_rng(0)
lines = ["id,y1,y2,x,y,z"]
for i in range(120):
    shared, shift = random.normal(), random.uniform(-9, 9, 3)
    for folder, center, side in ("common", np.zeros(3), 20), ("apart", shift, 26 + i % 5):
        affine = nb.affines.from_matvec(2 * np.eye(3), [1 - side] * 3)
        world = np.moveaxis(np.indices([side] * 3), 0, -1) * 2 + 1 - side - center
        head = np.linalg.norm(world, axis=-1) < 15
        mark = np.exp(-((world - [7, -4, 2]) ** 2).sum(-1) / 12)
        scan = nb.Nifti1Image((head * (1 + (1.5 + 0.4 * shared) * mark)).astype("f4"), affine)
        turned = scan.as_reoriented(np.c_[random.permutation(3), random.choice([-1, 1], 3)])
        if folder == "apart":
            turned.set_sform(turned.affine * [[1e-3], [1e-3], [1e-3], [1]], "scanner")
            turned.header.set_xyzt_units("meter")
        os.makedirs(folder, exist_ok=True)
        nb.save(turned, f"{folder}/s{i}.nii")
        nb.save(nb.Nifti1Image(head.astype("u1"), affine), f"{folder}/s{i}.mask.nii")
        regions = head * (1 + (world[..., 0] > 0) + 2 * (world[..., 1] > 7))
        nb.save(nb.MGHImage(regions.astype("i4"), affine), f"{folder}/s{i}.atlas.mgz")
    lines.append(",".join(map(str, [f"s{i}", *(shared + 0.2 * random.normal(size=2)), *shift])))
open("t.csv", "w").write("\n".join(lines))
open("names.txt", "w").write("1 left-back 9 9 9 0\n2 right-back 9 9 9 0\n3 left-front 9 9 9 0\n4 right-front 9 9 9 0\n")
os.remove("apart/s7.atlas.mgz")
`

func TestSaliencyOverlaysTheScans(t *testing.T) {
	study := imageStudy(t, markedHeads)
	atlases := map[string]string{"common": "common/s0.atlas.mgz", "apart": "'apart/{id}.atlas.mgz'"}
	for folder, mask := range map[string]string{"common": "", "apart": ", mask: 'apart/{id}.mask.nii'"} {
		manifest := `
stages:
  scans:  {run: load_nifti, images: '` + folder + `/{id}.nii', tables: t.csv}
  images: {run: downsample, data: scans, shape: [14, 12, 13], voxel: 3, normalize: none` + mask + `}
  split:  {run: split, data: scans, test: 0.3}
  y1:     {run: target, data: scans, split: split, value: y1}
  y2:     {run: target, data: scans, split: split, value: y2}
  net1:   {run: train, data: images, split: split, target: y1, epochs: 20, shift: 0}
  net2:   {run: train, data: images, split: split, target: y2, epochs: 20, shift: 0}` + sharedOfImages + `
  maps:   {run: saliency, shared: z, data: images, paths: 4, names: names.txt, atlas: ` + atlases[folder] + "}"
		result := study.Run(manifest)
		regions, voxels := regionsOf(t, result, "maps"), 0.0
		for _, region := range regions {
			voxels += region.Voxels
		}
		// The head has 14.1 ml, and a voxel 27 µl.
		if regions[0].Name != "right-back" || regions[0].Share < 0.6 || math.Abs(voxels*27/14137-1) > 0.05 {
			t.Errorf("%s: the regions are %+v", folder, regions)
		}
		testenv.Python(t, `
import os, sys, numpy as np, pandas as pd, nibabel as nb
maps, table, apart = sys.argv[1], pd.read_csv(sys.argv[2], index_col="id"), sys.argv[3] == "apart"
files = dict(pd.read_parquet(maps + "/maps.parquet").values)
assert len(files) == 8 and os.path.exists(maps + "/mean.nii.gz")
if not apart:
    files["s0"] = "mean.nii.gz"
gaps = []
for id, file in files.items():
    image = nb.load(maps + "/" + file)
    heat = np.abs(image.get_fdata())
    assert (image.header.get_xyzt_units()[0] == "meter", image.header["sform_code"]) == (apart, 2 - apart)
    peak = (1000 if apart else 1) * nb.affines.apply_affine(image.affine, np.unravel_index(heat.argmax(), heat.shape))
    gaps.append(np.linalg.norm(peak - [7, -4, 2] - apart * table.loc[id, ["x", "y", "z"]].values))
assert np.median(gaps) < 4 and (apart or gaps[-1] < 4), gaps`, result.Artifact("maps").Path(""), study.Dir+"/t.csv", folder)
		checkPicture(t, result, "maps", "saliency.png", 6)
		if folder == "apart" {
			failsSaying(t, study, strings.Replace(manifest, atlases["apart"], atlases["common"], 1), "share no standard space")
			failsSaying(t, study, strings.Replace(manifest, atlases["apart"], "common/s0.nii", 1), "labels are whole numbers")
		}
	}
}

func regionsOf(t *testing.T, result *pipelinetest.Result, stage string) []artifact.Region {
	t.Helper()
	regions, err := artifact.Maps{Input: result.Artifact(stage).Input()}.Regions()
	if err != nil || len(regions) == 0 {
		t.Fatalf("the regions are %v, error %v", regions, err)
	}
	return regions
}

func TestSaliencyPoolsFoldsAndRanksRegions(t *testing.T) {
	study := imageStudy(t, `
random = np.random.default_rng(0)
z, images = random.normal(size=150), random.normal(0, 0.2, (150, 10, 12, 14)).astype("f4")
images[:, 1:4, 7:10, 9:12] += z[:, None, None, None]
np.savez("data.npz", images=images, y1=z + 0.2 * random.normal(size=150), y2=z + 0.2 * random.normal(size=150))
x, y, _ = np.indices((10, 12, 14))
labels = 10 + x // 5 + 2 * (y // 6)
np.save("atlas.npy", labels)
nb.save(nb.Nifti1Image(labels.astype("i2"), np.diag([-2, 2, 2, 1])), "atlas.nii")
np.save("turned.npy", labels.T)`)
	study.Write("names.csv", "index,name\n10,a\n11,b\n12,marked\n")
	manifest := `
matrix: {fold: [1, 2, 3]}
stages:
  images: {run: load_arrays, images: data.npz}
  split:  {run: split, data: images, folds: 3, fold: $fold, validation: 0}
  y1:     {run: target, data: images, split: split, value: y1}
  y2:     {run: target, data: images, split: split, value: y2}
  net1:   {run: train, data: images, split: split, target: y1, epochs: 10, width: 0.5, shift: 0}
  net2:   {run: train, data: images, split: split, target: y2, epochs: 10, width: 0.5, shift: 0}` + sharedOfImages + `
  maps:   {run: saliency, shared: z, data: images, over: fold, paths: 4, atlas: atlas.npy, names: names.csv}
  plain:  {run: saliency, shared: z, data: images, over: fold, method: plain, atlas: atlas.nii, ids: [5, 6, 7]}
  folds:  {run: saliency, shared: z, data: images, method: plain, ids: [5, 6, 7]}`
	result := study.Run(manifest)
	if top := regionsOf(t, result, "maps")[0]; top.Name != "marked" || top.Share < 0.8 || !(top.SD < 0.2) {
		t.Errorf("the first region is %+v", top)
	}
	if got := result.Warnings("maps"); len(got) != 1 || got[0] != "1 of the atlas's 4 labels have no name: 13" {
		t.Errorf("the warnings are %q", got)
	}
	args := []string{study.Dir + "/atlas.npy", result.Artifact("maps").Path(""), result.Artifact("plain").Path("")}
	for _, fold := range []string{"fold=1", "fold=2", "fold=3"} {
		args = append(args, result.Artifact("folds", fold).Path(""), result.Artifact("split", fold).Path(artifact.SplitFile))
	}
	testenv.Python(t, `
import sys, numpy as np, pandas as pd
from PIL import Image
from scipy import ndimage
labels, maps, plain, folds, splits = np.load(sys.argv[1]), *sys.argv[2:4], sys.argv[4::2], sys.argv[5::2]
for folder in maps, plain:
    mean, regions = np.load(folder + "/mean.npy"), pd.read_parquet(folder + "/regions.parquet")
    assert np.allclose(regions.share, ndimage.sum_labels(mean, labels, regions.label) / mean.sum(), atol=1e-5), regions
    assert list(regions["rank"]) == [1, 2, 3, 4] and regions.share.is_monotonic_decreasing and np.allclose(regions.density, 4 * regions.share)
assert np.allclose(mean, np.mean([np.load(fold + "/mean.npy") for fold in folds], 0), atol=1e-6)
for fold, split in zip(folds, splits):
    held = (pd.read_parquet(split).set_index("id").part[["5", "6", "7"]] == "test").values
    assert np.allclose(np.load(plain + "/maps.npy")[held], np.load(fold + "/maps.npy")[held])
# The mark misses all three middle slices, and each of the mean's pictures must show it.
picture = np.array(Image.open(maps + "/saliency.png").convert("RGB")).astype(int)[-6 * 132:, -132:]
for view in picture.reshape(6, 132, 132, 3)[1::2]:
    assert ((view[..., 0] > 240) & (view[..., 1] > 128) & (view[..., 2] < 50)).mean() > 0.005`, args...)
	if _, err := study.Plan(strings.Replace(manifest, "atlas.npy", "turned.npy", 1)); err == nil || !strings.Contains(err.Error(), "has the shape (14, 12, 10)") {
		t.Errorf("an atlas of another shape gave %v", err)
	}
}
