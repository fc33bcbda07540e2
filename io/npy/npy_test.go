package npy_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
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
	testenv.Files(t, "arrays", `
import numpy as np
arrays = {}
for shape in [(), (184,), (5, 7), (3, 4, 5, 2), (0, 3)]:
    for kind in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split():
        for end, order in ("<C", ">C", "<F", ">F"):
            a = (np.arange(np.prod(shape, dtype=int)) % 101 - 50 * (kind[0] != "u")).reshape(shape)
            name = f"{kind}-{len(arrays)}"
            arrays[name] = np.array(a, end + kind, order=order)
for name in list(arrays)[::5]:
    with open(name + ".npy", "wb") as f:
        np.lib.format.write_array(f, arrays[name], (1 + int(name.split("-")[1]) % 3, 0))
arrays["u1-long"] = (np.arange(4_500_000) % 101).astype("u1").reshape(-1, 30)
np.savez("plain.npz", **arrays)
np.savez_compressed("packed.npz", **arrays)`, func(dir string) { checkCounting(t, dir) })
}

// checkCounting reads a folder's arrays, which all count up to 101.
func checkCounting(t *testing.T, dir string) {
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
	for _, path := range singles {
		check(path, "", filepath.Base(path))
	}
	for _, archive := range []string{"plain.npz", "packed.npz"} {
		f, err := npy.Open(filepath.Join(dir, archive))
		if err != nil || len(singles) != 44 || len(f.Names()) != 221 {
			t.Fatalf("%s lacks arrays, or %d files are too few: %v", archive, len(singles), err)
		}
		for _, name := range f.Names() {
			check(filepath.Join(dir, archive), name, name)
		}
		f.Close()
	}
}

func TestHeadersOfOtherWriters(t *testing.T) {
	for _, text := range []string{
		`{'descr': '<i2', 'fortran_order': True, 'shape': (10L, 20L), }`,
		`{'descr': '<i2', 'fortran_order': True, 'shape': (10, 20)}`,
		`{"shape":(10,20,),"fortran_order":True,"descr":"<i2"}`,
	} {
		h, err := npy.ReadHeader(strings.NewReader(npy.Magic + "\x01\x00" + string([]byte{byte(len(text)), 0}) + text))
		if err != nil || !slices.Equal(h.Shape, []int{10, 20}) || !h.Fortran || h.Type.String() != "int16" {
			t.Errorf("%s gave %+v, %v", text, h, err)
		}
	}
}

func TestEveryHalfPrecisionValue(t *testing.T) {
	want := testenv.Answer(t, "float16.txt", 0, `
import hashlib, numpy as np
double = np.arange(65536, dtype="u2").view("f2").astype("f8")
print(hashlib.sha256(double[~np.isnan(double)].tobytes()).hexdigest(), end="")`)
	bits, got := make([]uint16, 1<<16), make([]float64, 1<<16)
	for i := range bits {
		bits[i] = uint16(i)
	}
	array.Decode(got, array.AsBytes(bits), array.Type{Kind: array.Float, Size: 2})
	if fmt.Sprintf("%x", sha256.Sum256(array.AsBytes(slices.DeleteFunc(got, math.IsNaN)))) != string(want) {
		t.Error("float16 values differ from NumPy's")
	}
}

func TestTextAndMembersThatAreRefused(t *testing.T) {
	testenv.Files(t, "text", `
import numpy as np
np.savez("a.npz", metadata=np.array({"a": 1}), fields=np.zeros(2, "i4,f4"), waves=np.zeros(2, complex),
    unicode=np.array(["007", "Zoë"]), swapped=np.array(["007", "Zoë"], ">U5"), bytes=np.array([b"007", "Zoë".encode()]))`, func(dir string) {
		path := filepath.Join(dir, "a.npz")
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
	})
}

func TestDamagedFiles(t *testing.T) {
	testenv.Files(t, "damaged", `
import numpy as np
np.save("good.npy", np.arange(1000.)); np.savez("good.npz", a=np.arange(1000.))
npy, npz = open("good.npy", "rb").read(), open("good.npz", "rb").read()
open("short", "wb").write(npy[:-1])
open("header", "wb").write(npy[:40])
open("empty", "wb")
open("huge", "wb").write(npy.replace(b"(1000,), }" + b" " * 21, b"(4294967296, 4294967296, 10), }"))
open("cut", "wb").write(npz[:4000])
open("flipped", "wb").write(npz[:4000] + b"x" + npz[4001:])`, func(dir string) {
		for _, c := range []struct{ file, member, want string }{
			{"short", "", "cut short"}, {"header", "", "cut short"}, {"empty", "", "not a NumPy array"},
			{"huge", "", "corrupt"}, {"cut", "a", "cut short"}, {"flipped", "a", "checksum"},
		} {
			path := filepath.Join(dir, c.file)
			if _, err := values(t, path, c.member); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: error %v, want the path and %q", c.file, err, c.want)
			}
		}
	})
}

func TestWriterMatchesNumPy(t *testing.T) {
	var got bytes.Buffer
	if err := npy.Write(&got, array.Float32, []int{1, 2, 3}, array.AsBytes([]float32{0, 1, 2, 3, 4, 5})); err != nil {
		t.Fatal(err)
	}
	want := testenv.Answer(t, "written.npy", 0, `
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
