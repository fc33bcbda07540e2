package images_test

import (
	"fmt"
	"log"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
)

// A picture of 1 × 2 pixels is stored with its three channels first, as PyTorch keeps them.
func ExampleLayout_Set() {
	stack := &images.Stack{Len: 1, Shape: []int{3, 1, 2}, Type: array.Uint8, Read: func(_ int, dst []byte) error {
		copy(dst, []byte{255, 0, 0, 0, 0, 255})
		return nil
	}}
	set, err := images.Layout{Channels: images.ChannelsFirst}.Set(stack)
	if err != nil {
		log.Fatal(err)
	}
	seen, err := images.Load(set, []int{0})
	fmt.Println(seen.Dims, seen.Values, err)
	// Output: [1 2 3] [0.5 -0.5 -0.5 -0.5 -0.5 0.5] <nil>
}
