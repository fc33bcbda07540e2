package scenes_test

import (
	"fmt"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
)

func Example() {
	set := scenes.Set{0, scenes.Total - 1}
	picture := make([]byte, images.Bytes(set))
	err := set.Read(1, picture)
	fmt.Println(set.Shape(), scenes.Factors(set[1]), err)
	fmt.Printf("the sky is %d\n", picture[:3])
	// Output:
	// [64 64 3] [0.9 0.9 0.9 1.25 3 30] <nil>
	// the sky is [153 217 250]
}
