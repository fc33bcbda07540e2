// Package arrayfile opens a file of arrays in any format that dcid reads: .npy, .npz or HDF5.
package arrayfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/stub"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/hdf5"
	"github.com/dcid/dcid/io/npy"
)

// Open opens a file by what it holds, whatever its name.
func Open(path string) (array.File, error) {
	if err := stub.Check(path); err != nil {
		return nil, InFile(path, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(npy.Magic))))
	if err != nil {
		return nil, err
	}
	if string(start) == npy.Magic || strings.HasPrefix(string(start), "PK") {
		return npy.Open(path)
	}
	f, err := hdf5.Open(path)
	if errors.Is(err, hdf5.ErrNotHDF5) {
		return nil, fmt.Errorf("%s is not a .npy, .npz or HDF5 file; save the array with numpy.save or h5py", path)
	}
	return f, err
}

// Pick opens the array of that name. With no name it opens the file's only
// array that fits, or of several the one with the first of the usual names.
func Pick(f array.File, name string, fits func(*array.Array) bool, usual ...string) (*array.Array, error) {
	names := f.Names()
	if name != "" {
		if name = strings.TrimPrefix(name, "/"); !slices.Contains(names, name) {
			return nil, fmt.Errorf("the file has no array %q; it holds %s", name, describe(f))
		}
		return f.Array(name)
	}
	if len(names) == 1 {
		return f.Array(names[0])
	}
	for _, name := range usual {
		if slices.Contains(names, name) {
			return f.Array(name)
		}
	}
	var fitting []*array.Array
	for _, name := range names {
		if a, err := f.Array(name); err == nil && !a.IsLink && fits(a) {
			fitting = append(fitting, a)
		}
	}
	if len(fitting) != 1 {
		return nil, fmt.Errorf("name the array to read; the file holds %s", describe(f))
	}
	return fitting[0], nil
}

// InFile puts a file's path before an error that does not begin with it.
func InFile(path string, err error) error {
	if strings.HasPrefix(err.Error(), path) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// describe lists a file's first arrays with their shapes.
func describe(f array.File) string {
	const most = 20
	var parts []string
	for i, name := range f.Names() {
		if i == most {
			parts = append(parts, "…")
			break
		}
		shape := "(unreadable)"
		if a, err := f.Array(name); err == nil {
			shape = array.FormatShape(a.Shape)
		}
		parts = append(parts, fmt.Sprintf("%q %s", name, shape))
	}
	if parts == nil {
		return "no arrays"
	}
	return strings.Join(parts, ", ")
}
