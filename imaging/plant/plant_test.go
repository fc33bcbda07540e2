package plant

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/io/array"
)

// ball is 1 within a radius of the middle of a grid, and 0 outside.
func ball(shape []int, radius float64) []float32 {
	image := make([]float32, array.Len(shape))
	f := findForeground(image, shape)
	for i, voxel := range f.voxels() {
		if squaredDistance(voxel, f.middle) <= radius*radius {
			image[i] = 1
		}
	}
	return image
}

func total(image []float32) (sum float64) {
	for _, v := range image {
		sum += float64(v)
	}
	return sum
}

func TestFactorsOfZeroChangeNothing(t *testing.T) {
	for _, shape := range [][]int{{20, 24, 1}, {12, 14, 10, 1}} {
		image := ball(shape, 4)
		changed := make([]float32, len(image))
		New(image, shape, Changes, 1, 1).Apply(changed, image, make([]float64, len(Changes)))
		if !slices.Equal(changed, image) {
			t.Errorf("an image of %v changed", shape)
		}
	}
}

func TestGlobalChangesHaveTheirStatedSize(t *testing.T) {
	shape := []int{40, 40, 40, 1}
	image := ball(shape, 12)
	changed := make([]float32, len(image))
	for change, want := range map[Change]float64{Stretch: 1 / (1 - 2*0.04), Gain: math.Exp(2 * 0.1), Turn: 1 / (1 + 0.2*0.2)} {
		p := New(image, shape, []Change{change}, 1, 1)
		p.Apply(changed, image, []float64{2})
		if got := total(changed) / total(image); math.Abs(got-want) > 0.005 {
			t.Errorf("%s of 2 multiplies the image's sum by %.4f, want %.4f", change, got, want)
		}
		if math.Abs(p.halfWidth[0]-12) > 0.2 {
			t.Errorf("a ball of radius 12 has the half-width %v", p.halfWidth[0])
		}
	}
}

func TestLocalChangesStayAtTheirPlacesInTheForeground(t *testing.T) {
	shape := []int{64, 64, 1}
	mean, image := ball(shape, 28), make([]float32, 64*64)
	for i := range image {
		image[i] = mean[i] * float32(2+math.Sin(float64(i%64)/2)*math.Sin(float64(i/64)/2))
	}
	for seed := range uint64(10) {
		p := New(mean, shape, []Change{Swelling, Brightness, Swelling}, 1, seed)
		for k, f := range p.Factors {
			values, changed := make([]float64, 3), make([]float32, len(image))
			values[k] = 1
			p.Apply(changed, image, values)
			var near, all float64
			for i, voxel := range p.voxels() {
				d := float64(changed[i] - image[i])
				if all += d * d; squaredDistance(voxel, f.Center) < 9*f.Radius[0]*f.Radius[0] {
					near += d * d
				}
			}
			next := p.Factors[(k+1)%3].Center
			if !(near > 0.95*all) || mean[int(f.Center[0])*64+int(f.Center[1])] != 1 || squaredDistance(f.Center, next) < f.Radius[0]*f.Radius[0] {
				t.Errorf("seed %d: %s at %v has %.3f of its change within three radii, and the next is at %v", seed, f.Change, f.Center, near/all, next)
			}
		}
	}
}

func TestDrawsAreIndependentAndStandard(t *testing.T) {
	var first, second, reseeded []float64
	for id := range 20000 {
		values := Draw(1, strconv.Itoa(id), 2)
		first, second, reseeded = append(first, values[0]), append(second, values[1]), append(reseeded, Draw(2, strconv.Itoa(id), 1)[0])
	}
	mean, sd := stat.MeanStdDev(first, nil)
	for name, got := range map[string]float64{
		"mean": mean, "sd less 1": sd - 1, "correlation of two factors": stat.Correlation(first, second, nil),
		"correlation of two seeds": stat.Correlation(first, reseeded, nil), "correlation of neighbours": stat.Correlation(first[1:], first[:len(first)-1], nil),
	} {
		if math.Abs(got) > 0.03 {
			t.Errorf("the %s is %.3f", name, got)
		}
	}
}
