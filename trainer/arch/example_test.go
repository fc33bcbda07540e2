package arch_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

// An architecture is registered before the command line starts. A manifest can
// then say `model: shallow`, and so can Go code, as here.
func ExampleRegister() {
	arch.Register(arch.Architecture{
		Name: "shallow", Version: 1,
		Build: func(s nn.Scope, x *nn.Node, spec arch.Spec) *nn.Node {
			x = s.Mark("conv", s.ConvBlock("conv", x, spec.Scaled(8), nn.Isotropic(3, 2, x), nn.ReLU))
			return s.DenseBlock("features", nn.AveragePool(x), spec.Features)
		},
	})

	// Each of 100 pictures has one brightness, which is also its trait.
	set := &images.Floats{Dims: []int{8, 8, 1}}
	data, rows := trainer.Data{Images: set, Columns: 1}, []int{}
	for row := range 100 {
		brightness := float32(row)/50 - 1
		set.Values = append(set.Values, slices.Repeat([]float32{brightness}, 64)...)
		data.Values, rows = append(data.Values, brightness), append(rows, row)
	}

	options := trainer.Options{Model: "shallow", Features: 4, Epochs: 40}
	spec, training := options.Spec(set.Shape(), 1), options.Training(data, rows, nil)
	training.Loss = losses.Regression(spec)
	device, err := trainer.Open("cpu", func() int { return 1 })
	if err != nil {
		log.Fatal(err)
	}
	result, err := device.Train(context.Background(), training)
	device.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(spec.Layers())
	fmt.Println("learned:", result.History[39].Loss < result.History[0].Loss/5)
	// Output:
	// [{conv [4 4 8]} {features [4]} {output [1]}] <nil>
	// learned: true
}
