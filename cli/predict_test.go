package cli

import (
	"archive/zip"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

// predictedStudy needs a stage called data, and the params y1 and y2.
const predictedStudy = `
  split: {run: split, data: data, validation: 0, test: 0.3}
  y1: {run: target, data: data, split: split, value: $y1}
  y2: {run: target, data: data, split: split, value: $y2}
  net1: {run: train, data: data, split: split, target: y1, epochs: 2, width: 0.5, features: 8}
  net2: {run: train, data: data, split: split, target: y2, epochs: 2, width: 0.5, features: 8}
  b1: {run: extract, network: net1, data: data}
  b2: {run: extract, network: net2, data: data, layer: conv4, pool: true}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z: {run: shared, cca: pairs, y1: y1, y2: y2, threshold: 0.1}
`

// takeModel runs a study and leaves only its exports, as on another machine. It returns the pipeline's own results.
func (f folder) takeModel(t *testing.T, head, exports string) *table.Table {
	t.Helper()
	f.write(t, "m.yaml", head+predictedStudy+"export: "+exports)
	f.study(t, "m.yaml", "--out", "out", "--cache", "store")
	z, err := table.ReadParquet(f.path("out/z/shared.parquet"))
	must(t, err)
	rows, err := table.ReadParquet(f.path(f.glob("store/*/*/*/rows.parquet")[0]), "psi1", "psi2", "predicted1", "predicted2")
	must(t, err, os.RemoveAll(f.path("store")))
	return z.With(rows.Columns()...)
}

func (f folder) wantPredictions(t *testing.T, want *table.Table, files ...string) {
	t.Helper()
	f.start(t, append([]string{"predict", "out/z/model.dcid", "--out", "later/new.parquet"}, files...)...).exits(t, 0)
	f.write(t, "mine.csv", "id,age\na,1\n")
	f.start(t, append([]string{"predict", "out/z/model.dcid", "--out", "mine.csv"}, files...)...).exits(t, statusWrongCall)
	got, err := table.ReadParquet(f.path("later/new.parquet"))
	must(t, err)
	if !want.Has("z1") || got.Len() != want.Len() || len(got.Names()) != len(want.Names()) {
		t.Fatalf("got %d rows of %q, want %d of %q", got.Len(), got.Names(), want.Len(), want.Names())
	}
	for _, column := range want.Columns()[1:] {
		values, err := got.Floats(column.Name())
		must(t, err)
		for row, v := range column.Numbers() {
			if !(math.Abs(values[row]-v) <= 1e-5*max(1, math.Abs(v))) {
				t.Fatalf("%s of row %d is %v, and %v in the study", column.Name(), row, values[row], v)
			}
		}
	}
}

func (f folder) wantRefusal(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	p := f.start(t, append([]string{"predict"}, args...)...).exits(t, status)
	if !strings.Contains(p.stderr.String(), message) || p.stdout.Len() > 0 {
		t.Errorf("predict %q printed %q and said %q, want %q", args, &p.stdout, &p.stderr, message)
	}
}

func TestPredictScans(t *testing.T) {
	f, ixi := folder(t.TempDir()), testenv.Shared(t, "data", "ixi")
	want := f.takeModel(t, `
params: {y1: ICV, y2: GM}
stages:
  cohort: {run: load_nifti, images: "`+ixi+`/t1/{MRID}_T1.nii.gz", tables: "`+ixi+`/roi_derived.csv", id: MRID, where: ICV > 1.45e6}
  data: {run: downsample, data: cohort, shape: [20, 20, 20]}`, "[z]")
	var scans []string
	for _, id := range want.IDs() {
		scans = append(scans, filepath.Join(ixi, "t1", id+"_T1.nii.gz"))
	}
	f.wantPredictions(t, want, scans...)
	f.wantPredictions(t, want.Take([]int{7}), scans[7])

	others := testenv.Shared(t, "data", "nifti")
	p := f.start(t, "predict", "out/z/model.dcid", scans[0], filepath.Join(others, "anatomical.nii")).exits(t, 0)
	lines := strings.Split(p.stdout.String(), "\n")
	if !strings.Contains(p.stderr.String(), "anatomical.nii is flagged") || strings.Contains(lines[1], ",,") || !strings.Contains(lines[2], "anatomical.nii,,,") {
		t.Errorf("a part of a head gave %q and the messages %q", lines, &p.stderr)
	}
	if p = f.start(t, "predict", "out/z/model.dcid", "--keep", filepath.Join(others, "anatomical.nii")).exits(t, 0); strings.Contains(p.stdout.String(), ",,") {
		t.Errorf("--keep gave %q", &p.stdout)
	}
	for name, value := range map[string]float32{"blank": 0, "mostly NaN": float32(math.NaN())} {
		head, err := nifti.ReadVolume(scans[0])
		must(t, err)
		head.Data = slices.Repeat([]float32{value}, head.Len())
		must(t, artifact.WriteVolume(f.path("empty.nii.gz"), head, nifti.Frame{}))
		p = f.start(t, "predict", "out/z/model.dcid", "empty.nii.gz").exits(t, 0)
		if !strings.Contains(p.stderr.String(), "empty.nii.gz is flagged, and its values are left empty: "+name) || !strings.Contains(p.stdout.String(), "empty.nii.gz,,,") {
			t.Errorf("a scan that is %s gave %q and the messages %q", name, &p.stdout, &p.stderr)
		}
	}
	f.wantRefusal(t, 1, "functional.nii", "out/z/model.dcid", filepath.Join(others, "anatomical.nii"), filepath.Join(others, "functional.nii"))
	f.wantRefusal(t, 1, "had no masks", "out/z/model.dcid", scans[0], "--mask", scans[1])
}

func TestPredictArrays(t *testing.T) {
	for name, data := range map[string]string{"plain": "render_shapes, count: 400", "resized": "downsample, data: scenes, shape: [48, 40]"} {
		t.Run(name, func(t *testing.T) {
			f := folder(t.TempDir())
			want := f.takeModel(t, `
params: {y1: scale + floor_hue, y2: scale + wall_hue}
stages:
  scenes: {run: render_shapes, count: 400}
  data: {run: `+data+"}", "[z, scenes]")
			f.wantPredictions(t, want, "out/scenes/images.npy")

			all, err := os.ReadFile(f.path("out/scenes/images.npy"))
			must(t, err)
			last := all[len(all)-64*64*3:]
			save := func(name string, kind array.Type, shape ...int) string {
				file, err := os.Create(f.path(name))
				must(t, err)
				must(t, npy.Write(file, kind, shape, append(last, make([]byte, 4*len(last))...)[:array.Len(shape)*kind.Size]), file.Close())
				return name
			}
			f.wantPredictions(t, want.Take([]int{399}), save("one.npy", array.Uint8, 64, 64, 3))
			f.wantRefusal(t, 1, "with 3 channels", "out/z/model.dcid", save("grey.npy", array.Uint8, 2, 64, 64))
			f.wantRefusal(t, 1, "were uint8", "out/z/model.dcid", save("floats.npy", array.Float32, 1, 64, 64, 3))
		})
	}
}

func TestPredictRefusesOtherModels(t *testing.T) {
	f := folder(t.TempDir())
	f.write(t, "text", "not a model")
	f.wantRefusal(t, 2, "is not a dcid model", "text", "x.npy")
	f.write(t, "out/z/fold=1/model.dcid", "")
	for _, path := range []string{"out", "out/z", "out/z/model.dcid"} {
		f.wantRefusal(t, 2, "such as "+filepath.FromSlash("out/z/fold=1/model.dcid"), path, "x.npy")
	}
	f.wantRefusal(t, 2, "or shared stage is in `export`", "model.dcid.bak", "x.npy")
	for description, message := range map[string]string{`{"format": 3, "sides": 1}`: "use a newer dcid", `{"format": 1}`: "trained1.npy"} {
		file, err := os.Create(f.path("m.dcid"))
		must(t, err)
		archive := zip.NewWriter(file)
		member, err := archive.Create("model.json")
		must(t, err)
		_, err = member.Write([]byte(description))
		must(t, err, archive.Close(), file.Close())
		f.wantRefusal(t, 2, message, "m.dcid", "x.npy")
	}
}

func TestPredictClasses(t *testing.T) {
	f := folder(t.TempDir())
	f.write(t, "m.yaml", `
params: {y1: 'floor_hue < 0.3 ? "warm" : floor_hue < 0.6 ? "green" : "cold"', y2: 'floor_hue + wall_hue > 0.9 ? "high" : "low"'}
stages:
  data: {run: render_shapes, count: 400}`+predictedStudy+`
  maps: {run: saliency, shared: z, data: data, method: plain, count: 8}
export: [z, data, net1, maps]`)
	f.study(t, "m.yaml", "--out", "out", "--cache", "store")
	p := f.start(t, "predict", "out/z/model.dcid", "out/data/images.npy", "--out", "new.parquet").exits(t, 0)
	got, errGot := table.ReadParquet(f.path("new.parquet"))
	want, errWant := table.ReadParquet(f.path("out/net1/predictions.parquet"), "id", "part", "predicted_class", "probability")
	must(t, errGot, errWant)
	if !strings.Contains(p.stderr.String(), "with high = 0, low = 1") || !got.Has("probability2_low") {
		t.Fatalf("predict gave %q and said %q", got.Names(), &p.stderr)
	}
	likeliest, err := got.Strings("class1")
	must(t, err)
	for i, row := range table.Lookup(want.IDs(), table.RowNumbers(got.Len())) {
		if want.Columns()[1].String(i) != "test" {
			continue
		}
		class, probability := want.Columns()[2].String(i), want.Columns()[3].Numbers()[i]
		probabilities, err := got.Floats("probability1_" + class)
		must(t, err)
		if likeliest[row] != class || math.Abs(probabilities[row]-probability) > 1e-4 {
			t.Fatalf("row %d is %s at %v, and %s at %v in the study", row, likeliest[row], probabilities[row], class, probability)
		}
	}
}
