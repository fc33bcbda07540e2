package npy_test

import (
	"context"
	"fmt"
	"os"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
)

func Example() {
	file, err := os.CreateTemp("", "*.npy")
	if err != nil {
		panic(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := npy.Write(file, array.Float32, []int{2, 3}, array.AsBytes([]float32{1, 2, 3, 4, 5, 6})); err != nil {
		panic(err)
	}

	f, err := npy.Open(file.Name())
	if err != nil {
		panic(err)
	}
	defer f.Close()
	a, err := f.Array("")
	if err != nil {
		panic(err)
	}
	values, err := array.Values[float64](context.Background(), a)
	fmt.Println(a.Type, a.Shape, values, err)
	// Output: float32 [2 3] [1 2 3 4 5 6] <nil>
}
