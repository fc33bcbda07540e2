package hdf5_test

import (
	"context"
	"fmt"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/hdf5"
)

// The file was written by h5py:
//
//	with h5py.File("example.h5", "w") as f:
//	    f.create_dataset("train/x", data=np.arange(6, dtype="f4").reshape(2, 3), compression="gzip")
func Example() {
	f, err := hdf5.Open("testdata/example.h5")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer f.Close()
	a, err := f.Array("train/x")
	if err != nil {
		fmt.Println(err)
		return
	}
	values, err := array.Values[float64](context.Background(), a)
	fmt.Println(f.Names(), a.Type, a.Shape, values, err)
	// Output: [train/x] float32 [2 3] [0 1 2 3 4 5] <nil>
}
