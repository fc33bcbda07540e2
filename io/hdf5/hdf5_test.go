package hdf5

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
)

// saveAnswers is Python that writes h5py's reading of every dataset of the files
// in paths to a .npz file of the same name, in the folder sys.argv[1].
const saveAnswers = `
for path in paths:
    arrays = {}
    def keep(name, d):
        if hasattr(d, "shape"):
            arrays[name] = np.array(d.asstr("utf-8")[()], str) if h5py.check_string_dtype(d.dtype) else d[()].view(d.dtype.str)
    with h5py.File(path) as f:
        f.visititems(keep)
        for name in f.attrs.get("links", []): keep(name, f[name])
    np.savez(os.path.join(sys.argv[1], os.path.basename(path) + ".npz"), **arrays)`

const imports = "import glob, os, sys, h5py, numpy as np\n"

// compare checks a file against h5py's answers, and returns the first refusal.
func compare(t *testing.T, path, answers string) (refusal error) {
	t.Helper()
	want, err := npy.Open(answers)
	if err != nil {
		t.Fatal(err)
	}
	defer want.Close()
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !slices.Equal(f.Names(), want.Names()) {
		t.Errorf("%s holds %v, want %v", path, f.Names(), want.Names())
	}
	for _, name := range f.Names() {
		a, err := f.Array(name)
		if err != nil {
			refusal = errors.Join(refusal, err)
			continue
		}
		b, err := want.Array(name)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(a.Shape, b.Shape) || !equal(t, a, b) {
			t.Errorf("%s, of shape %v, differs from h5py's", a.Name, a.Shape)
		}
	}
	return refusal
}

func equal(t *testing.T, a, b *array.Array) bool {
	if a.Type.Numeric() {
		return slices.Equal(must(array.Values[float64](t.Context(), a)), must(array.Values[float64](t.Context(), b)))
	}
	return slices.Equal(must(array.Strings(t.Context(), a)), must(array.Strings(t.Context(), b)))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestSamplesMatchH5py(t *testing.T) {
	samples, dir := testenv.Shared(t, "data", "hdf5"), t.TempDir()
	testenv.Python(t, imports+`paths = glob.glob(sys.argv[2] + "/*.h5")`+saveAnswers, dir, samples)
	refused := map[string]string{
		"latest_btree2.h5": "version 2 B-tree", "latest_extensible_array.h5": "extensible array",
		"latest_fixed_array.h5": "fixed array",
	}
	paths := must(filepath.Glob(filepath.Join(samples, "*.h5")))
	if len(paths) < 14 {
		t.Fatalf("only %d samples", len(paths))
	}
	for _, path := range paths {
		name := filepath.Base(path)
		answers := filepath.Join(dir, name+".npz")
		err := compare(t, path, answers)
		if feature, ok := refused[name]; ok {
			testenv.WantError(t, err, path, feature, convertCommand)
			converted := filepath.Join(dir, name)
			testenv.Python(t, strings.Split(convertCommand, `"`)[1], path, converted)
			err = compare(t, converted, answers)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

// written is Python that writes files of every layout that is read, and h5py's reading of them.
const written = imports + `
sys.argv[1:] = ["."]
random = np.random.default_rng(0)
paths = [sys.argv[1] + name for name in ("/plain.h5", "/matlab.h5", "/newer.h5", "/dense.h5")]
with h5py.File(paths[0], "w") as f:
    for k in range(45):
        shape = random.integers(1, 7, random.integers(1, 5))
        data = random.integers(0, 100, shape).astype(random.choice(["u1", ">i2", "f2", "f4", ">f8", "i8"]))
        f.create_dataset(f"random/{k}", data=data, chunks=tuple(random.integers(1, shape + 2)), maxshape=(None,) * len(shape),
            compression=[None, "gzip", "lzf"][k % 3], shuffle=k % 2 == 0, fletcher32=k % 5 == 0)
    f.create_dataset("windows", data=(np.arange(1_500_000, dtype="f4") % 11).reshape(-1, 50, 10), chunks=(300, 7, 3))
    f.create_dataset("ones", data=np.full(70001, 255, "u1"), chunks=(70001,), fletcher32=True)
    f.create_dataset("unwritten", (3, 4), "f4", chunks=(2, 2), fillvalue=7)
    f["flags"], f["scalar"], f["empty"] = np.arange(5) > 2, 1.5, np.zeros((0, 3))
    f["fixed"], f["variable"] = np.array([b"007", b"x"]), ["Zoë", ""] + [f"sub-{k}" for k in range(700)]
    f["random/parent"], f["soft"] = f["/"], h5py.SoftLink("/nowhere")
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    f.create_dataset("compact", data=np.arange(9), dcpl=compact)
for path, options in (paths[1], dict(userblock_size=512)), (paths[2], dict(libver="v108", track_order=True)):
    with h5py.File(path, "w", **options) as f:
        d = f.create_dataset("grüppe/x", data=np.arange(60).reshape(6, 10), compression="gzip", shuffle=True, fillvalue=1)
        f["y"], f["soft"] = [1.5], h5py.SoftLink("/y")
        f["g"], f["grüppe/near"], f["loop"] = h5py.SoftLink("grüppe"), h5py.SoftLink("x"), h5py.SoftLink("/loop")
        f.attrs["links"] = ["soft", "g/x", "grüppe/near"]
        for k in range(6):
            d.attrs[str(k)] = np.arange(50)
with h5py.File(paths[3], "w", libver="v108") as f:
    for count, length in (9, 1), (60, 1), (1300, 450):  # one block and leaf; several; tables of tables under three levels
        for k in range(count):
            f[f"{count}/{k:0{length}}"] = [k]
    del f["60/7"]` + saveAnswers

func TestWhatH5pyWrites(t *testing.T) {
	testenv.Files(t, "written", written, func(dir string) {
		for _, name := range []string{"plain.h5", "matlab.h5", "newer.h5", "dense.h5"} {
			if err := compare(t, filepath.Join(dir, name), filepath.Join(dir, name+".npz")); err != nil {
				t.Error(err)
			}
		}
	})
}

// specimens is Python that writes a small file for each structure that the tests below damage.
const specimens = imports + `
def images(*shape): return (np.arange(np.prod(shape)) % 251).astype("u1").reshape(shape)
def write(name, data, libver=None, **options):
    with h5py.File(name + ".h5", "w", libver=libver) as f:
        f.create_dataset("images", data=data, **options)
write("contiguous", images(20, 8, 10, 3))
write("chunked", images(50, 6, 7, 3), chunks=(13, 4, 4, 1), compression="gzip")
write("deep", np.zeros((65, 65), "u1"), chunks=(1, 1))
write("summed", images(30, 17), chunks=(7, 5), fletcher32=True)
write("shuffled", images(30, 17).astype(">f4"), chunks=(8, 5), shuffle=True, compression="gzip")
write("lzf", images(20, 8, 10, 3) // 64, compression="lzf")
write("latest", images(30, 17), "latest", chunks=(8, 5), maxshape=(None, None))
write("strings", ["a", "bc"], "v108")`

// A slab over the budget is read in windows that begin and end inside chunks.
func TestWindowsInsideChunks(t *testing.T) {
	testenv.Files(t, "specimens", specimens, func(dir string) {
		f := must(Open(filepath.Join(dir, "chunked.h5")))
		defer f.Close()
		d := &dataset{file: f}
		if err := d.parse(f.datasets["images"]); err != nil {
			t.Fatal(err)
		}
		c := must(newChunks(d))
		c.windowRows = 5
		var got []byte
		err := c.blocks(t.Context(), 3, func(block []byte) error { got = append(got, block...); return nil })
		if err != nil || !bytes.Equal(got, must(array.Values[uint8](t.Context(), &d.Array))) {
			t.Errorf("the values differ; error %v", err)
		}
	})
}

// readAll saves a file and reads all its arrays.
func readAll(ctx context.Context, path string, data []byte) error {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, name := range f.Names() {
		a, failure := f.Array(name)
		if failure == nil && a.Text != nil && array.Len(a.Shape) < 1000 {
			_, failure = array.Strings(ctx, a)
		} else if failure == nil {
			failure = a.Blocks(ctx, 2, func([]byte) error { return nil })
		}
		err = errors.Join(err, failure)
	}
	return err
}

func TestBadFilesAreNamed(t *testing.T) {
	testenv.Files(t, "specimens", specimens, func(dir string) { checkBadFiles(t, dir) })
}

func checkBadFiles(t *testing.T, dir string) {
	sample := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
	word := func(values ...uint64) []byte { return must(binary.Append(nil, binary.LittleEndian, values)) }

	// The first child of the root of the chunks' B-tree is that root.
	looping := sample("deep.h5")
	root := bytes.Index(looping, []byte("TREE\x01\x02"))
	copy(looping[root+24+32:], word(uint64(root)))

	flipped := sample("chunked.h5")
	flipped[bytes.Index(flipped, []byte("\x78\x5e"))+40] ^= 1

	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "not an HDF5 file"},
		{sample("chunked.h5")[:5000], "cut short"},
		{sample("latest.h5"), "version 2 B-tree"},
		{looping, "loops"},
		{flipped, "the chunk at byte"},
		{bytes.Replace(sample("summed.h5"), []byte{17, 18, 19, 20, 21, 34}, []byte{0, 18, 19, 20, 21, 34}, 1), "fletcher32"},
		{bytes.ReplaceAll(sample("contiguous.h5"), word(20, 8, 10, 3), word(2000, 8, 10, 3)), "outside the file"},
		{bytes.ReplaceAll(sample("chunked.h5"), word(50, 6, 7, 3), word(1<<40, 6, 7, 3)), "over 500 times"},
		{bytes.ReplaceAll(sample("chunked.h5"), word(50, 6, 7, 3), word(700_000, 6, 7, 3)), "never written"},
		{bytes.ReplaceAll(sample("lzf.h5"), []byte("\x00\x7d\x08\x00"), []byte("\x01\x7d\x08\x00")), "number 32001"},
	} {
		path := filepath.Join(t.TempDir(), "bad.h5")
		testenv.WantError(t, readAll(t.Context(), path, c.data), path, c.want)
	}
}

func FuzzRead(f *testing.F) {
	testenv.Files(f, "specimens", specimens, func(dir string) {
		for _, name := range []string{"lzf", "latest", "summed", "shuffled", "strings"} {
			f.Add(must(os.ReadFile(filepath.Join(dir, name+".h5"))))
		}
	})
	path := filepath.Join(f.TempDir(), "a.h5")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := readAll(t.Context(), path, data); err != nil {
			testenv.WantError(t, err, path)
		}
	})
}
