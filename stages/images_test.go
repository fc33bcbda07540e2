package stages

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

// imageStudy is a study whose folder a Python script has filled.
func imageStudy(t *testing.T, script string, args ...string) *pipelinetest.Study {
	t.Helper()
	study := pipelinetest.New(t, Kinds)
	testenv.Python(t, "import os, sys, h5py, nibabel as nb, numpy as np\nos.chdir(sys.argv[1])\n"+script, append([]string{study.Dir}, args...)...)
	return study
}

// imagesOf reads all of an artifact's images as a network would get them.
func imagesOf(t *testing.T, a *pipeline.Artifact) (*artifact.ImageSet, [][]float32) {
	t.Helper()
	set, err := artifact.Images{Input: a.Input()}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { set.Close() })
	if set.Len() != len(set.IDs) {
		t.Fatalf("%d images for %d ids", set.Len(), len(set.IDs))
	}
	all, raw := make([][]float32, set.Len()), make([]byte, images.Bytes(set))
	for row := range all {
		if err := set.Read(row, raw); err != nil {
			t.Fatal(err)
		}
		all[row] = make([]float32, array.Len(set.Shape()))
		array.Decode(all[row], raw, set.Type().Element())
	}
	return set, all
}

// cellsOf prints some columns of an artifact's table, as "a,b a,b …".
func cellsOf(t *testing.T, a *pipeline.Artifact, columns ...string) string {
	t.Helper()
	rows, err := table.ReadParquet(a.Path("table.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	lines := make([]string, rows.Len())
	for _, name := range columns {
		values, err := rows.Strings(name)
		if err != nil {
			t.Fatal(err)
		}
		for row, v := range values {
			lines[row] += "," + v
		}
	}
	return strings.TrimPrefix(strings.ReplaceAll(strings.Join(lines, " "), " ,", " "), ",")
}

// exportedImages is the path of an artifact's images.npy.
func exportedImages(t *testing.T, a *pipeline.Artifact) string {
	t.Helper()
	dir := t.TempDir()
	if err := a.Export(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "images.npy")
}

func failsSaying(t *testing.T, study *pipelinetest.Study, manifest string, words ...string) {
	t.Helper()
	_, err := study.Try(manifest)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s\nerror %v, want %q in it", manifest, err, word)
		}
	}
}

func oneStage(settings string) string { return "stages: {data: {run: " + settings + "}}" }

func TestRenderedScenesSurviveTheTripThroughHDF5(t *testing.T) {
	rendered := pipelinetest.New(t, Kinds).Run(oneStage("render_shapes, count: 90, seed: 3")).Artifact("data")
	_, pictures := imagesOf(t, rendered)
	scene, want := scenes.Sample(90, 3)[40], make([]byte, 64*64*3)
	if err := (scenes.Set{scene}).Read(0, want); err != nil || !slices.EqualFunc(pictures[40], want, func(a float32, b byte) bool { return a == float32(b) }) {
		t.Errorf("row 40 is not scene %d: %v", scene, err)
	}
	if got := strings.Fields(cellsOf(t, rendered, "id", "wall_hue"))[40]; got != fmt.Sprint("40,", scenes.Factors(scene)[1]) {
		t.Errorf("row 40 = %s for scene %d", got, scene)
	}

	study := imageStudy(t, `
import pandas
with h5py.File("3dshapes.h5", "w") as f:
    f.create_dataset("images", data=np.load(sys.argv[2]), chunks=(25, 4, 4, 1), compression="gzip")
    f["labels"] = pandas.read_parquet(sys.argv[3]).drop(columns="id").to_numpy()
h5py.File("other.h5", "w").update(images=np.zeros((2, 4, 4, 3)), labels=np.zeros(2))`, exportedImages(t, rendered), rendered.Path("table.parquet"))
	result := study.Run(`
stages:
  whole: {run: load_shapes3d, path: 3dshapes.h5}
  some: {run: render_shapes, published: 3dshapes.h5, count: 10, seed: 1}`)
	_, loaded := imagesOf(t, result.Artifact("whole"))
	if !slices.EqualFunc(loaded, pictures, slices.Equal) || cellsOf(t, result.Artifact("whole"), scenes.FactorNames[:]...) != cellsOf(t, rendered, scenes.FactorNames[:]...) {
		t.Error("the file's images or factors differ from those rendered")
	}
	if _, some := imagesOf(t, result.Artifact("some")); !slices.EqualFunc(some, seq.Pick(pictures, scenes.SampleOf(90, 10, 1)), slices.Equal) {
		t.Error("the sample is not the seed's")
	}
	failsSaying(t, study, oneStage("load_shapes3d, path: absent.h5"), "github.com/google-deepmind/3d-shapes")
	failsSaying(t, study, oneStage("load_shapes3d, path: other.h5"), "other.h5", "load_arrays")
}

func TestLoadArraysInEveryLayout(t *testing.T) {
	study := imageStudy(t, `
x = np.arange(4 * 5 * 6 * 3).reshape(4, 5, 6, 3) % 251
np.save("last.npy", x.astype("u1"))
np.save("first.npy", x.transpose(0, 3, 1, 2).astype("u1"))
np.save("floats.npy", np.asfortranarray(x.transpose(0, 3, 1, 2), ">f8"))
np.savez_compressed("halves.npz", other=np.zeros(9), x=x.astype("f2"))
h5py.File("nested.h5", "w").create_dataset("a/b", data=x.astype("i2"), compression="gzip")
np.save("volumes.npy", np.where(x == 1, np.nan, x).reshape(2, 6, 6, 5).astype("f4"))
np.save("flat.npy", x.reshape(4, -1))`)
	for _, name := range []string{"last.npy", "first.npy", "floats.npy", "halves.npz", "nested.h5"} {
		set, all := imagesOf(t, study.Run(oneStage("load_arrays, images: "+name)).Artifact("data"))
		if !slices.Equal(set.Shape(), []int{5, 6, 3}) || !slices.Equal(set.IDs, []string{"0", "1", "2", "3"}) {
			t.Errorf("%s: shape %v, ids %v", name, set.Shape(), set.IDs)
		}
		for i, v := range slices.Concat(all...) {
			if v != float32(i%251) {
				t.Fatalf("%s: value %d = %v", name, i, v)
			}
		}
	}
	set, all := imagesOf(t, study.Run(oneStage("load_arrays, images: volumes.npy")).Artifact("data"))
	if !slices.Equal(set.Shape(), []int{6, 6, 5, 1}) || !slices.Equal(all[0][:3], []float32{0, 0, 2}) {
		t.Errorf("volumes: shape %v, values %v", set.Shape(), all[0][:3])
	}
	same := testenv.Python(t, `
import sys, numpy as np
a, b = map(np.load, sys.argv[1:])
print(a.dtype == b.dtype and np.array_equal(a, b))`,
		exportedImages(t, study.Run(oneStage("load_arrays, images: floats.npy")).Artifact("data")), filepath.Join(study.Dir, "floats.npy"))
	if !bytes.HasPrefix(same, []byte("True")) {
		t.Error("the export differs from the imported array")
	}
	failsSaying(t, study, oneStage("load_arrays, images: flat.npy"), "flat.npy", "(4, 90)")
	failsSaying(t, study, oneStage("load_arrays, images: halves.npz, array: y"), `"x" (4, 5, 6, 3)`)
}

func TestLoadArraysMatchesRows(t *testing.T) {
	study := imageStudy(t, `
x = np.arange(10, 13, dtype="u1")[:, None, None] * np.ones((3, 5, 5), "u1")
np.save("x.npy", x)
h5py.File("named.h5", "w").update(images=x, ids=["007", "b", "c"], label=[4, 5, 6])
np.savez("pickled.npz", images=x, ids=np.array(["a", "b", "c"], object))
np.savez("names.npz", images=x, name=["a", "b", "c"])
np.savez("dsprites.npz", metadata=np.array({"a": 1}), imgs=x % 2, latents_classes=np.ones((3, 6), int), latents_values=np.arange(18.).reshape(3, 6))`)
	for _, c := range []struct{ settings, csv, want string }{
		{"images: x.npy", "age\n30\n40\n50\n", "0,30 1,40 2,50 [10 11 12]"},
		{"images: x.npy", "id,age\n2,50\n0,30\n", "0,30 2,50 [10 12]"},
		{"images: x.npy, ids: t.csv, id: name, where: age > 30", "name,age\nc,30\nb,40\na,50\n", "a,50 b,40 [12 11]"},
		{"images: named.h5, where: label < 6", "id,age\nz,1\nc,50\nb,40\n007,30\n", "007,30 b,40 [10 11]"},
	} {
		study.Write("t.csv", c.csv)
		a := study.Run(oneStage("load_arrays, tables: t.csv, " + c.settings)).Artifact("data")
		_, all := imagesOf(t, a)
		var first []float32
		for _, image := range all {
			first = append(first, image[0])
		}
		if got := fmt.Sprint(cellsOf(t, a, "id", "age"), " ", first); got != c.want {
			t.Errorf("%s with %q gave %s, want %s", c.settings, c.csv, got, c.want)
		}
	}
	for _, c := range []struct{ images, csv, want string }{
		{"x.npy", "age\n30\n40\n", "2 rows for the 3 images"},
		{"x.npy", "id,age\na,30\nb,40\n", "nothing ties them"},
		{"x.npy", ",age\n1,30\n2,40\n", "2 rows for the 3 images"},
		{"x.npy", ",age\n2,30\n0,40\n1,50\n", "is shuffled"},
		{"pickled.npz", "id,age\nc,30\nb,40\na,50\n", "pickled"},
		{"names.npz", "name,age\nc,30\nb,40\na,50\n", "name in another order"},
		{"named.h5", "name,age\nc,30\nb,40\n007,50\n", `holds the images' ids, such as "007"`},
	} {
		study.Write("t.csv", c.csv)
		failsSaying(t, study, oneStage("load_arrays, tables: t.csv, images: "+c.images), c.want)
	}

	sprites := study.Run(oneStage("load_arrays, images: dsprites.npz")).Artifact("data")
	if _, all := imagesOf(t, sprites); all[0][0] != 0 || all[1][0] != 255 || cellsOf(t, sprites, "shape", "pos_y") != "1,5 7,11 13,17" {
		t.Errorf("dSprites: pixels %v and %v, factors %s", all[0][0], all[1][0], cellsOf(t, sprites, "shape", "pos_y"))
	}
}

func TestDownsamplePictures(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	result := study.Run(`
stages:
  data: {run: render_shapes, count: 3}
  small: {run: downsample, data: data, shape: [32, 16], normalize: none}
  labels: {run: downsample, data: data, shape: [32, 16], labels: true}
  scored: {run: downsample, data: data}`)
	args := []string{}
	for _, stage := range []string{"data", "small", "labels", "scored"} {
		args = append(args, exportedImages(t, result.Artifact(stage)))
	}
	testenv.Python(t, `
import sys, numpy as np
from PIL import Image
data, small, labels, scored = map(np.load, sys.argv[1:])
resized = lambda how: np.array([Image.fromarray(x).resize((16, 32), how) for x in data], int)
assert small.dtype == "u1" and abs(small - resized(Image.BILINEAR))[:, 1:-1, 1:-1].max() <= 1
assert np.array_equal(labels, resized(Image.NEAREST))
assert np.allclose(scored, [(x - x.mean()) / x.std() for x in data], atol=1e-5)`, args...)
	const manifest = "stages: {data: {run: render_shapes, count: 3}, small: {run: downsample, data: data, %s}}"
	failsSaying(t, study, fmt.Sprintf(manifest, "voxel: 2"), "no place in space")
	failsSaying(t, study, fmt.Sprintf(manifest, "shape: [8, 8, 8]"), "give 2 numbers")
}
