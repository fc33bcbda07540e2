package nifti

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
)

// answers is what nibabel says of a file, or of its canonical form.
type answers struct {
	Version        int `json:"nifti_version"`
	Shape          []int
	Dtype          string
	Affine         [][4]float64
	Min, Max, Mean float64
	NaNs           int `json:"nan_count"`
	Probes         []struct {
		Index []int
		Value any
	}
	Canonical *answers
}

func (want *answers) check(t *testing.T, shape []int, affine volume.Affine, value func(at int) float64, tolerance float64) {
	t.Helper()
	for r, row := range affine {
		if !floats.EqualApprox(row[:], want.Affine[r][:], 1e-6) {
			t.Errorf("affine = %v, want %v", affine, want.Affine)
		}
	}
	for _, probe := range want.Probes {
		at := 0
		for i, n := range slices.Backward(shape) {
			at = at*n + probe.Index[i]
		}
		number, ok := probe.Value.(float64)
		if got := value(at); ok && !scalar.EqualWithinAbsOrRel(got, number, tolerance, tolerance) || !ok && !math.IsNaN(got) {
			t.Errorf("voxel %v = %v, want %v", probe.Index, got, probe.Value)
		}
	}
}

func TestRealFilesMatchNibabel(t *testing.T) {
	dir := testenv.Shared(t, "data", "nifti")
	text, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var expected struct{ Files map[string]*answers }
	if err := json.Unmarshal(text, &expected); err != nil || len(expected.Files) < 30 {
		t.Fatalf("%d files: %v", len(expected.Files), err)
	}
	for name, want := range expected.Files {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(dir, name)
			h, values, err := Read(path)
			if refusal := map[string]string{"rgb24": "RGB", "complex64": "complex"}[want.Dtype]; refusal != "" {
				testenv.WantError(t, err, path, "voxels are "+refusal)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if h.Version != want.Version || !slices.Equal(h.Shape, want.Shape) || h.Type.String() != want.Dtype {
				t.Errorf("header = %+v", h)
			}
			want.check(t, h.Shape, h.Affine, func(at int) float64 { return values[at] }, 1e-12)
			numbers := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
			got := []float64{floats.Min(numbers), floats.Max(numbers), floats.Sum(numbers) / float64(len(numbers)), float64(len(values) - len(numbers))}
			if !floats.EqualApprox(got, []float64{want.Min, want.Max, want.Mean, float64(want.NaNs)}, 1e-9) {
				t.Errorf("min, max, mean, NaNs = %v", got)
			}

			v, err := ReadVolume(path)
			switch {
			case want.Canonical == nil && len(want.Shape) > 3:
				testenv.WantError(t, err, path, fmt.Sprintf("it is %dD", len(want.Shape)))
			case err != nil:
				t.Fatal(err)
			case want.Canonical != nil:
				ras := volume.Nearest(v, v.Canonical())
				want.Canonical.check(t, ras.Shape[:], ras.Affine, func(at int) float64 { return float64(ras.Data[at]) }, 1e-6)
			}
		})
	}
}

func TestEveryDatatypeAndForm(t *testing.T) {
	testenv.Files(t, "forms", `
import nibabel as nb, numpy as np
values = np.arange(60).reshape(3, 4, 5, order="F")
affine = np.array([[0, -2, 0, 5], [3, 0, 0, 6], [0, 0, -4, 7], [0, 0, 0, 1.]])
forms = {"1.nii": nb.Nifti1Image, "2.nii.gz": nb.Nifti2Image, "1.img": nb.Nifti1Pair, "2.img.gz": nb.Nifti2Pair}
for kind in "u1 i1 u2 i2 u4 i4 u8 i8 f4 f8".split():
    for end, order in ("<l", ">b"):
        for name, form in forms.items():
            image = form(values.astype(kind), None, form.header_class(endianness=end), dtype=kind)
            image.set_qform(affine, 1)
            image.header.set_slope_inter(0.5, -3)
            image.header.extensions.append(nb.nifti1.Nifti1Extension("comment", b"a note"))
            nb.save(image, f"{kind}{order}{name}")`, func(dir string) {
		paths, _ := filepath.Glob(filepath.Join(dir, "*"))
		if len(paths) != 120 {
			t.Fatalf("%d files, want 120", len(paths))
		}
		var reader Reader
		for _, path := range paths {
			v, err := reader.Volume(Locate(path))
			if err != nil {
				t.Fatal(err)
			}
			if corner := v.Affine.Apply([3]float64{1, 1, 1}); !floats.EqualApprox(corner[:], []float64{3, 9, 3}, 1e-5) {
				t.Errorf("%s: voxel (1, 1, 1) lies at %v", path, corner)
			}
			for i, got := range v.Data {
				if got != float32(i)/2-3 {
					t.Fatalf("%s: voxel %d = %v", path, i, got)
				}
			}
		}
	})
}

// small is a file of 2×3×4 voxels that count from 0.
func small(t testing.TB) []byte {
	v := &volume.Volume{Lattice: volume.Upright([3]int{2, 3, 4}, [3]float64{1, 2, 3}, [3]float64{10, 20, 30})}
	for i := range v.Len() {
		v.Data = append(v.Data, float32(i))
	}
	var file bytes.Buffer
	if err := Write(&file, v); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func zipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

func save(t testing.TB, path string, data []byte) string {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNibabelReadsWhatIsWritten(t *testing.T) {
	// The digest ties the recorded answer to the bytes that are written today.
	got := testenv.Answer(t, "written.txt", 0, `
import hashlib, sys, nibabel as nb
print(hashlib.md5(open(sys.argv[1], "rb").read()).hexdigest(), end=" ")
image = nb.load(sys.argv[1])
print(image.shape, image.affine[:3].tolist(), image.get_fdata()[1, 2, 1], image.header.get_xyzt_units()[0], end="")`,
		save(t, filepath.Join(t.TempDir(), "a.nii"), small(t)))
	if want := fmt.Sprintf("%x ", md5.Sum(small(t))) + "(2, 3, 4) [[1.0, 0.0, 0.0, 9.5], [0.0, 2.0, 0.0, 18.0], [0.0, 0.0, 3.0, 25.5]] 11.0 mm"; string(got) != want {
		t.Errorf("nibabel read %s, want %s", got, want)
	}
}

func TestUnusualButSoundFiles(t *testing.T) {
	good := small(t)
	noOffset, metres, quad := slices.Clone(good), slices.Clone(good), slices.Clone(good[:352])
	put[float32](noOffset, offsetField, 0)
	put[uint8](metres, unitsField, 1)
	put[float32](metres, sformField, .001, 0, 0, 0, 0, .002, 0, 0, 0, 0, .003, 0)
	put[int16](quad, datatypeField, 1536)
	for range 24 {
		// 23 is 1.4375 × 2⁴.
		quad = binary.LittleEndian.AppendUint64(append(quad, make([]byte, 8)...), (16383+4)<<48|7<<44)
	}
	for name, data := range map[string][]byte{
		"gzipped.nii": zipped(good), "plain.nii.gz": good, "offset.nii": noOffset, "metres.nii": metres, "quad.nii": quad,
		"members.nii.gz": append(zipped(good[:100]), zipped(good[100:])...),
		"padded.nii.gz":  zipped(append(slices.Clone(good), make([]byte, 999)...)),
	} {
		path := save(t, filepath.Join(t.TempDir(), name), data)
		if _, err := new(Reader).Lattice(Locate(path)); err != nil {
			t.Fatal(err)
		}
		if v, err := ReadVolume(path); err != nil || v.Data[23] != 23 || math.Abs(v.Spacing()[2]-3) > 1e-6 {
			t.Errorf("%s: %v, %v", name, v, err)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	good := small(t)
	edited := func(edit func([]byte)) []byte {
		data := slices.Clone(good)
		edit(data)
		return data
	}
	large := edited(func(b []byte) { put[int16](b, dimField, 3, 700, 700, 700) })
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "not a NIfTI file"},
		{[]byte("some text"), "not a NIfTI file"},
		{[]byte("version https://git-lfs"), "Git LFS pointer"},
		{good[:200], "cut short"},
		{good[:len(good)-1], "cut short"},
		{zipped(good[:len(good)-1]), "cut short"},
		{zipped(good)[:len(zipped(good))-12], "cut short"},
		{zipped(good)[:30], "cut short"},
		{large, "cut short"},
		{zipped(large), "over 500 times"},
		{zipped(append(slices.Clone(good), make([]byte, 20<<20)...)), "far more than its header"},
		{edited(func(b []byte) { put[int16](b, dimField, 3, 30000, 30000, 30000) }), "over the limit"},
		{edited(func(b []byte) { put[int16](b, dimField, 3, 2, -3, 4) }), "impossible"},
		{edited(func(b []byte) { put[int16](b, dimField, 9) }), "impossible"},
		{edited(func(b []byte) { put[int16](b, datatypeField, 3) }), "datatype code 3"},
		{edited(func(b []byte) { put[float32](b, offsetField, 1e12) }), "start at byte"},
		{edited(func(b []byte) { put[float32](b, sformField, 0) }), "singular"},
		{edited(func(b []byte) { put(b, sformField, float32(math.NaN())) }), "singular"},
		{edited(func(b []byte) { put(b, scalingField, 2, float32(math.Inf(1))) }), "scl_inter"},
		{edited(func(b []byte) { b[344] = 0 }), "Analyze"},
		{edited(func(b []byte) { b[345] = 'i' }), "header of a pair"},
	} {
		path := save(t, filepath.Join(t.TempDir(), "bad.nii"), c.data)
		_, err := new(Reader).Lattice(Locate(path))
		testenv.WantError(t, err, path, c.want)
		_, err = ReadVolume(path)
		testenv.WantError(t, err, path, c.want)
	}
}

func FuzzRead(f *testing.F) {
	qformOnly := small(f)
	put[int16](qformOnly, codesField, 1, 0)
	second := append([]byte("\x1c\x02\x00\x00n+2\x00\r\n\x1a\n\x02\x00\x08\x00\x01\x00\x00\x00\x00\x00\x00\x00\x08"), make([]byte, 540)...)
	for _, seed := range [][]byte{small(f), zipped(small(f)), qformOnly, second} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "a.nii")
	var reader Reader
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := reader.Volume(Locate(save(t, path, data)))
		if err != nil {
			testenv.WantError(t, err, path)
			return
		}
		grid, err := volume.FitGrid([]volume.Lattice{v.Lattice}, volume.GridOptions{Shape: []int{3, 3}})
		if err != nil {
			t.Fatal(err)
		}
		image, err := (&volume.Preprocessing{Grid: grid, Normalize: volume.ZScore}).Apply(v, nil)
		if err != nil || volume.ZeroNonFinite(image.Values) > 0 {
			t.Fatalf("values %v, error %v", image.Values, err)
		}
	})
}

func TestStreamingGivesTheSameImage(t *testing.T) {
	dir := testenv.Shared(t, "data", "nifti")
	// Several slabs, plain and gzipped, with the last axis reversed.
	v := &volume.Volume{Lattice: volume.Upright([3]int{200, 200, 50}, [3]float64{1, 1, -2}, [3]float64{})}
	for i := range v.Len() {
		v.Data = append(v.Data, float32(i%1009))
	}
	var large bytes.Buffer
	if err := Write(&large, v); err != nil {
		t.Fatal(err)
	}
	paths := []string{save(t, filepath.Join(t.TempDir(), "a.nii"), large.Bytes()), save(t, filepath.Join(t.TempDir(), "a.nii.gz"), zipped(large.Bytes()))}
	for _, name := range []string{"anatomical.nii", "resampled_anat_moved.nii", "t1_seg_gif.nii.gz", "someones_epi.nii.gz", "minimal.hdr"} {
		paths = append(paths, filepath.Join(dir, name))
	}
	var reader Reader
	for _, path := range paths {
		whole, err := ReadVolume(path)
		if err != nil {
			t.Fatal(err)
		}
		p := volume.Preprocessing{Normalize: volume.ZScore}
		p.Grid, _ = volume.FitGrid([]volume.Lattice{whole.Lattice}, volume.GridOptions{Shape: []int{11, 12, 23}})
		want, _ := p.Apply(whole, nil)
		scan, err := reader.Open(Locate(path))
		if err != nil {
			t.Fatal(err)
		}
		// One of the files has NaN, and two are oblique.
		got, ok, err := p.Stream(scan, volume.Identity())
		if err != nil || ok && !slices.Equal(got.Values, want.Values) || !ok && !regexp.MustCompile("moved|epi|seg").MatchString(path) {
			t.Errorf("%s: the streamed image differs; error %v", path, err)
		}
		scan.Close()
	}
}
