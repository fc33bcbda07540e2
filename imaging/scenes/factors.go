// Package scenes renders a stand-in for the Shapes3D data set: one object on a
// floor before two walls under a strip of sky, with the same six factors, value
// grids and order. The pictures are our own, not the published ones.
package scenes

import (
	"math/rand/v2"
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

// Total is the number of scenes: every combination of the factors' values.
const Total = hues * hues * hues * geometries

const (
	hues         = 10
	scales       = 8
	shapes       = 4
	orientations = 15
	geometries   = scales * shapes * orientations
)

// FactorNames names the values that Factors returns, in Shapes3D's order.
var FactorNames = [6]string{"floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation"}

// Factors gives the factors of a scene in [0, Total) on their published scales:
// hues from 0 to 0.9, scale from 0.75 to 1.25, shape 0 to 3 (cube, cylinder,
// sphere, capsule) and orientation from −30° to 30°. The last varies fastest.
func Factors(scene int) [6]float64 {
	floor, wall, object := hueLevels(scene)
	return [6]float64{
		float64(floor) / hues,
		float64(wall) / hues,
		float64(object) / hues,
		0.75 + float64(scene/(shapes*orientations)%scales)/(2*(scales-1)),
		float64(scene / orientations % shapes),
		float64(60*(scene%orientations))/(orientations-1) - 30,
	}
}

func hueLevels(scene int) (floor, wall, object int) {
	n := scene / geometries
	return n / (hues * hues), n / hues % hues, n % hues
}

// Sample draws count distinct scenes, at most Total, and returns them in
// rising order. For one seed, a larger sample holds every smaller one.
func Sample(count int, seed uint64) []int { return SampleOf(Total, count, seed) }

// SampleOf is [Sample] among the first total scenes.
func SampleOf(total, count int, seed uint64) []int {
	all := seq.UpTo(total)
	if count >= total {
		return all
	}
	// PCG's raw stream is specified, so a stored sample outlives a Go release.
	random := rand.NewPCG(seed, Total)
	for i := range count {
		j := i + int(random.Uint64()%uint64(total-i))
		all[i], all[j] = all[j], all[i]
	}
	sample := slices.Clone(all[:count])
	slices.Sort(sample)
	return sample
}
