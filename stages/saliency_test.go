package stages

import (
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// sharedOfImages goes on from the stages images, split, y1, y2, net1 and net2.
const sharedOfImages = `
  b1:    {run: extract, network: net1, data: images}
  b2:    {run: extract, network: net2, data: images}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2}
`

func TestSaliencyLiesOnTheFloor(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	manifest := `
stages:
  images: {run: render_shapes, count: 6000}
  split: {run: split, data: images}
  y1:    {run: target, data: images, split: split, value: z(floor_hue) + z(wall_hue)}
  y2:    {run: target, data: images, split: split, value: z(floor_hue) + z(object_hue)}
  net1:  {run: train, data: images, split: split, target: y1, width: 0.25, features: 32, epochs: 3, batch: 32}
  net2:  {run: train, data: images, split: split, target: y2, width: 0.25, features: 32, epochs: 3, batch: 32}` + sharedOfImages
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
    lines.append(",".join(map(str, [f"s{i}", *(shared + 0.2 * random.normal(size=2)), *shift])))
open("t.csv", "w").write("\n".join(lines))
`

func TestSaliencyOverlaysTheScans(t *testing.T) {
	study := imageStudy(t, markedHeads)
	for folder, mask := range map[string]string{"common": "", "apart": ", mask: 'apart/{id}.mask.nii'"} {
		result := study.Run(`
stages:
  scans:  {run: load_nifti, images: '` + folder + `/{id}.nii', tables: t.csv}
  images: {run: downsample, data: scans, shape: [14, 12, 13], voxel: 3, normalize: none` + mask + `}
  split:  {run: split, data: scans, test: 0.3}
  y1:     {run: target, data: scans, split: split, value: y1}
  y2:     {run: target, data: scans, split: split, value: y2}
  net1:   {run: train, data: images, split: split, target: y1, epochs: 20, shift: 0}
  net2:   {run: train, data: images, split: split, target: y2, epochs: 20, shift: 0}` + sharedOfImages + `
  maps:   {run: saliency, shared: z, data: images, paths: 4}`)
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
	}
}
