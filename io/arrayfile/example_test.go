package arrayfile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
)

// The same lines read a .npy, a .npz or, as here, an HDF5 file.
func Example() {
	f, err := arrayfile.Open("../hdf5/testdata/example.h5")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	matrix, err := arrayfile.Pick(f, "", func(a *array.Array) bool { return len(a.Shape) == 2 })
	if err != nil {
		fmt.Println(err)
		return
	}
	values, err := array.Values[float32](context.Background(), matrix)
	fmt.Println(matrix.Key, matrix.Shape, values, err)
	// Output: train/x [2 3] [0 1 2 3 4 5] <nil>
}
