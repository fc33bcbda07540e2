package npy_test

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
)

func open(t *testing.T, path, name string) (*array.Array, error) {
	t.Helper()
	f, err := npy.Open(path)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { f.Close() })
	return f.Array(name)
}

func values(t *testing.T, path, name string) ([]float64, error) {
	t.Helper()
	a, err := open(t, path, name)
	if err != nil {
		return nil, err
	}
	return array.Values[float64](t.Context(), a)
}

func TestReadsWhatNumPyWrites(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, `
import os, sys, numpy as np
os.chdir(sys.argv[1])
arrays = {}
for shape in [(), (184,), (5, 7), (3, 4, 5, 2), (0, 3)]:
    for kind in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split():
        for end, order in ("<C", ">C", "<F", ">F"):
            a = (np.arange(np.prod(shape, dtype=int)) % 101 - 50 * (kind[0] != "u")).reshape(shape)
            name = f"{kind}-{len(arrays)}"
            arrays[name] = np.array(a, end + kind, order=order)
            with open(name + ".npy", "wb") as f:
                np.lib.format.write_array(f, arrays[name], (1 + len(arrays) % 3, 0))
arrays["u1-long"] = (np.arange(9_000_000) % 101).astype("u1").reshape(-1, 30)
np.savez("plain.npz", **arrays)
np.savez_compressed("packed.npz", **arrays)`, dir)

	check := func(path, member, name string) {
		got, err := values(t, path, member)
		if err != nil {
			t.Fatal(err)
		}
		a, _ := open(t, path, member)
		if len(got) != array.Len(a.Shape) {
			t.Fatalf("%s: %d values for shape %v", a.Name, len(got), a.Shape)
		}
		offset := 50
		if name[0] == 'u' {
			offset = 0
		}
		for i, v := range got {
			if v != float64(i%101-offset) {
				t.Fatalf("%s: value %d = %v", a.Name, i, v)
			}
		}
	}
	singles, _ := filepath.Glob(filepath.Join(dir, "*.npy"))
	if len(singles) != 220 {
		t.Fatalf("%d files, want 220", len(singles))
	}
	for _, archive := range []string{"plain.npz", "packed.npz"} {
		check(filepath.Join(dir, archive), "u1-long", "u1-long")
		for _, path := range singles {
			name := strings.TrimSuffix(filepath.Base(path), ".npy")
			check(path, "", name)
			check(filepath.Join(dir, archive), name, name)
		}
	}
}

func TestEveryHalfPrecisionValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npz")
	testenv.Python(t, `
import sys, numpy as np
half = np.arange(65536, dtype="u2").view("f2")
np.savez(sys.argv[1], half=half, double=half.astype("f8"))`, path)
	got, _ := values(t, path, "half")
	want, _ := values(t, path, "double")
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	if len(got) != 65536 || !slices.EqualFunc(got, want, same) {
		t.Error("float16 values differ from NumPy's")
	}
}

func TestTextAndMembersThatAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npz")
	testenv.Python(t, `
import sys, numpy as np
np.savez(sys.argv[1], metadata=np.array({"a": 1}), fields=np.zeros(2, "i4,f4"), waves=np.zeros(2, complex),
    unicode=np.array(["007", "Zoë"]), swapped=np.array(["007", "Zoë"], ">U5"), bytes=np.array([b"007", "Zoë".encode()]))`, path)
	for name, want := range map[string]string{"metadata": "pickled", "fields": "structured", "waves": "c16"} {
		if _, err := open(t, path, name); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: error %v, want the path and %q", name, err, want)
		}
	}
	for _, name := range []string{"unicode", "swapped", "bytes"} {
		a, err := open(t, path, name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := array.Strings(t.Context(), a); err != nil || !slices.Equal(got, []string{"007", "Zoë"}) {
			t.Errorf("%s = %q, %v", name, got, err)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, `
import os, sys, numpy as np
os.chdir(sys.argv[1])
np.save("good.npy", np.arange(1000.)); np.savez("good.npz", a=np.arange(1000.))
npy, npz = open("good.npy", "rb").read(), open("good.npz", "rb").read()
open("short", "wb").write(npy[:-1])
open("header", "wb").write(npy[:40])
open("empty", "wb")
open("huge", "wb").write(npy.replace(b"(1000,), }" + b" " * 21, b"(4294967296, 4294967296, 10), }"))
open("cut", "wb").write(npz[:4000])
open("flipped", "wb").write(npz[:4000] + b"x" + npz[4001:])`, dir)
	for _, c := range []struct{ file, member, want string }{
		{"short", "", "cut short"}, {"header", "", "cut short"}, {"empty", "", "not a NumPy array"},
		{"huge", "", "corrupt"}, {"cut", "a", "cut short"}, {"flipped", "a", "checksum"},
	} {
		path := filepath.Join(dir, c.file)
		if _, err := values(t, path, c.member); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: error %v, want the path and %q", c.file, err, c.want)
		}
	}
}

func TestWriterMatchesNumPy(t *testing.T) {
	var got bytes.Buffer
	if err := npy.Write(&got, array.Float32, []int{1, 2, 3}, array.AsBytes([]float32{0, 1, 2, 3, 4, 5})); err != nil {
		t.Fatal(err)
	}
	want := testenv.Python(t, `
import io, sys, numpy as np
out = io.BytesIO()
np.save(out, np.arange(6, dtype="f4").reshape(1, 2, 3))
sys.stdout.buffer.write(out.getvalue())`)
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("wrote %q, want %q", &got, want)
	}
	if npy.Write(&got, array.Uint8, []int{3}, []byte{1, 2}) == nil {
		t.Error("too few elements were accepted")
	}
}
