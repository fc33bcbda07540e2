package arch

import (
	"math"
	"slices"
	"testing"
)

func TestEnlargedMapsLieWhereTheirPixelsLook(t *testing.T) {
	for _, c := range []struct {
		model, layer  string
		first, stride float32
	}{{"encoder2d", "conv2", 4.5, 4}, {"resnet2d", "stage3", 0, 8}} {
		spec := Spec{Model: c.model, Input: []int{64, 47, 3}, Width: 1, Features: 2, Outputs: 1}
		layers, err := spec.Layers()
		if err != nil {
			t.Fatal(err)
		}
		layer := layers[slices.IndexFunc(layers, func(l Layer) bool { return l.Name == c.layer })]
		var places []float32
		for y := range layer.Dims[0] {
			for x := range layer.Dims[1] {
				places = append(places, 100*(c.first+c.stride*float32(y))+c.first+c.stride*float32(x))
			}
		}
		if got := spec.Enlarge(layer, places); len(got) != 64*47 || math.Abs(float64(got[30*47+21])-3021) > 0.01 {
			t.Errorf("%s: row 30, column 21 has %v", c.model, got[30*47+21])
		}
	}
}
