package stages

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// drawPictures is Python that makes smooth pictures of any size, each with colours of its own.
const drawPictures = `
from PIL import Image
def draw(seed, height, width):
    y, x = np.indices((height, width))[..., None]
    phase = np.random.default_rng(seed).uniform(0, 7, (2, 3))
    return Image.fromarray((128 + 60 * np.sin(5 * x / width + phase[0]) + 60 * np.sin(4 * y / height + phase[1])).astype("u1"))
def save(picture, path, **options):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    picture.save(path, **options)
`

func pictureStudy(load, downsample string) string {
	return fmt.Sprintf("stages: {data: {run: load_images, %s}, small: {run: downsample, data: data, %s}}", load, downsample)
}

func TestPhotographsAreUsedAsTheyAre(t *testing.T) {
	photos := testenv.Shared(t, "data", "photos")
	result := pipelinetest.New(t, Kinds).Run(`
stages:
  data:  {run: load_images, images: '` + photos + `/{label}/{name}.jpg'}
  split: {run: split, data: data, stratify: label}
  class: {run: target, data: data, split: split, value: label}
  net:   {run: train, data: data, split: split, target: class, epochs: 1, width: 0.25}`)
	if groups := splitOf(t, result).Groups; len(slices.Compact(slices.Sorted(slices.Values(groups)))) != 600 {
		t.Errorf("the pictures of a class or of a name were grouped: %q", groups)
	}
	data := result.Artifact("data")
	testenv.Python(t, `
import sys, numpy as np, pandas as pd
from PIL import Image
got, rows = np.load(sys.argv[1]), pd.read_parquet(sys.argv[2])
assert list(rows) == ["id", "label", "name"] and rows.id[0] == "airplane_0000" and got.dtype == "u1", rows
want = np.stack([Image.open(f"{sys.argv[3]}/{row.label}/{row.name}.jpg") for row in rows.itertuples()])
assert got.shape == (600, 32, 32, 3) and abs(got - want.astype(int)).max() <= 3`, exportedImages(t, data), data.Path("table.parquet"), photos)
}

func TestMixedPicturesAreResizedAsPillowDoes(t *testing.T) {
	study := imageStudy(t, drawPictures+`
exif = Image.Exif()
exif[274] = 6
save(draw(0, 60, 120), "a.jpg", exif=exif); save(draw(1, 100, 100).convert("L"), "b.png"); save(draw(2, 15, 40).convert("RGBA"), "c.webp")
save(draw(3, 20, 30), "d.tif"); save(Image.fromarray(np.array(draw(4, 90, 45).convert("L")).astype("u2") * 257), "e.png")`)
	for _, aspect := range []string{"stretch", "crop", "pad"} {
		small := study.Run(pictureStudy("images: '{id}.*'", "shape: [20, 30], aspect: "+aspect)).Artifact("small")
		testenv.Python(t, `
import glob, sys, numpy as np
from PIL import Image, ImageOps
got, aspect = np.load(sys.argv[1]), sys.argv[3]
assert got.shape == (5, 20, 30, 3) and got.dtype == "u1"
for own, path in zip(got, sorted(glob.glob(sys.argv[2] + "/?.*"))):
    picture = ImageOps.exif_transpose(Image.open(path))
    picture = (Image.fromarray((np.array(picture) >> 8).astype("u1")) if picture.mode == "I;16" else picture).convert("RGB")
    want = np.array({"stretch": Image.Image.resize, "crop": ImageOps.fit, "pad": ImageOps.pad}[aspect](picture, (30, 20), Image.BILINEAR))
    # Pillow pads by whole pixels, and dcid keeps the middle exactly.
    gap = abs(own - want.astype(int))
    assert np.median(gap) <= 1 + 5 * (aspect == "pad" and picture.width == 40) and (aspect == "pad" or gap.max() < 9), (path, np.median(gap), gap.max())`,
			exportedImages(t, small), study.Dir, aspect)
	}
	const direct = "stages: {data: {run: load_images, images: '{id}.*'}, split: {run: split, data: data, test: 0.2, validation: 0}"
	study.Run(direct + "}")
	failsSaying(t, study, direct+", y: {run: target, data: data, split: split, value: 'id in [\"a\", \"c\"]'}, net: {run: train, data: data, split: split, target: y}}",
		"a has 60 × 120 pixels, and b has 100 × 100; read them through a downsample stage")
	if set, _ := imagesOf(t, study.Run(pictureStudy("images: '{id}.*', channels: grey", "normalize: zscore")).Artifact("small")); !slices.Equal(set.Shape(), []int{64, 64, 1}) {
		t.Errorf("the default shape in grey is %v", set.Shape())
	}
}

func TestDeepPicturesKeepTheirValues(t *testing.T) {
	study := imageStudy(t, drawPictures+`
for k, name in enumerate(["a.png", "b.tif"]): save(Image.fromarray(np.array([[k, 4095], [300, 65535]], "u2")), name)`)
	_, raw := imagesOf(t, study.Run(pictureStudy("images: '{id}.*'", "shape: [2, 2], normalize: none")).Artifact("small"))
	_, scaled := imagesOf(t, study.Run(pictureStudy("images: '{id}.*'", "shape: [2, 2]")).Artifact("small"))
	if !slices.Equal(raw[1], []float32{1, 4095, 300, 65535}) || slices.Max(scaled[1]) > 2 {
		t.Errorf("got %v, and by default %v", raw, scaled)
	}
}

func TestPicturesAreMatchedToTables(t *testing.T) {
	study := imageStudy(t, drawPictures+`
for k, path in enumerate(["cat/1", "cat/2", "dog/3", "dog/4"]): save(draw(k, 4, 4), path + ".png")`)
	study.Write("named.csv", "name,size\n3,30\n1,10\n2,20\n9,90\n")
	study.Write("both.csv", "label,name,size\ndog,3,30\ncat,1,10\ncat,2,20\n")
	study.Write("kinds.csv", "label,size\ncat,4\ndog,20\n")
	study.Write("list.csv", "path,id\ndog/3.png,x\ncat/1.png,y\n")
	const images = "images: '{label}/{name}.png'"
	for settings, want := range map[string]string{
		images:                          "[id label name] cat_1 cat_2 dog_3 dog_4",
		"images: '{label}/{id}.png'":    "[id label subject] 1 2 3 4",
		images + ", tables: named.csv":  "[id name size label subject] 1 2 3",
		images + ", tables: both.csv":   "[id label size name] cat_1 cat_2 dog_3",
		images + ", tables: kinds.csv":  "[id label size name subject] cat_1 cat_2 dog_3 dog_4",
		images + ", where: name != '2'": "[id label name] cat_1 dog_3 dog_4",
		"paths: list.csv":               "[id] x y",
	} {
		data := study.Run(oneStage("load_images, " + settings)).Artifact("data")
		rows, err := table.ReadParquet(data.Path("table.parquet"))
		if got := fmt.Sprint(rows.Names(), " ", cellsOf(t, data, "id")); err != nil || got != want {
			t.Errorf("%s gave %s, want %s; error %v", settings, got, want, err)
		}
	}
}

func TestAllBadPicturesAreListed(t *testing.T) {
	study := imageStudy(t, drawPictures+`
for k, name in enumerate(["good", "cut", "cut-too"]): save(draw(k, 200 + k, 200), name + ".jpg")
for name in "cut", "cut-too": os.truncate(name + ".jpg", 1500)
open("text.jpg", "w").write("not a picture"); open("empty.jpg", "w").close()`)
	failsSaying(t, study, pictureStudy("images: '{id}.jpg'", "shape: [8, 8]"), "4 of 5 pictures", "cut.jpg: it is cut short", "cut-too.jpg", "text.jpg: it is not a PNG", "empty.jpg")
	failsSaying(t, study, pictureStudy("images: 'c{id}.jpg'", "shape: [8, 8]"), "2 of 2 pictures", "cut.jpg", "cut-too.jpg")
	study.Run(pictureStudy("images: '{id}.jpg', where: id == 'good'", "shape: [8, 8]"))
}
