package arrayfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
)

func TestPickGoesByContentAndNeverGuesses(t *testing.T) {
	testenv.Files(t, "misnamed", `
import h5py, numpy as np
np.save(open("single.h5", "wb"), np.zeros(1))
np.savez(open("one-fits", "wb"), a=np.zeros(3), b=np.zeros((2, 2)))
h5py.File("two-fit.npy", "w").update({"a": np.zeros((3, 2)), "g/b": np.zeros((4, 2))})
h5py.File("usual", "w").update(a=np.zeros((3, 2)), usual=np.zeros((5, 2)))
open("text", "w").write("1,2")`, func(dir string) {
		for _, c := range []struct{ file, name, want string }{
			{"single.h5", "", "shape (1,)"},
			{"one-fits", "", "shape (2, 2)"},
			{"usual", "", "shape (5, 2)"},
			{"two-fit.npy", "/g/b", "shape (4, 2)"},
			{"two-fit.npy", "", `name the array to read; the file holds "a" (3, 2), "g/b" (4, 2)`},
			{"two-fit.npy", "b", `no array "b"`},
			{"text", "", "not a .npy, .npz or HDF5 file"},
		} {
			if got := picked(filepath.Join(dir, c.file), c.name); !strings.Contains(got, c.want) {
				t.Errorf("%s, %q: got %s, want %s", c.file, c.name, got, c.want)
			}
		}
	})
}

// picked is the shape of the array that is picked, or the error.
func picked(path, name string) string {
	f, err := Open(path)
	if err != nil {
		return err.Error()
	}
	defer f.Close()
	a, err := Pick(f, name, func(a *array.Array) bool { return len(a.Shape) == 2 }, "usual")
	if err != nil {
		return err.Error()
	}
	return "shape " + array.FormatShape(a.Shape)
}
