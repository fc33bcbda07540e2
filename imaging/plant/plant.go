// Package plant changes real images by known factors, so that a method can be
// scored on images like those that it will be used on.
//
// A position is measured from the middle of the cohort's foreground, in units of
// the foreground's half-width along each axis. Pictures are volumes of one slice.
package plant

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
)

// A Change is what a factor does to an image.
type Change string

// The changes. The first two are local, and fall off as a Gaussian around a place.
const (
	Swelling   Change = "swelling"
	Brightness Change = "brightness"
	Stretch    Change = "stretch"
	Turn       Change = "turn"
	Gain       Change = "gain"
)

// Changes lists every change.
var Changes = []Change{Swelling, Brightness, Stretch, Turn, Gain}

// perSD is each change's size for a factor of 1: a share of lengths or of
// brightness at the place's centre, or an angle in radians.
var perSD = map[Change]float64{Swelling: 0.2, Brightness: 0.2, Stretch: 0.04, Turn: 0.1, Gain: 0.1}

// Local reports whether the change has a place.
func (c Change) Local() bool { return c == Swelling || c == Brightness }

const (
	// radius is the standard deviation of a local change's Gaussian.
	radius = 0.3
	// reach bounds a place's distance from the middle.
	reach = 0.7
	// A place is the one of so many random candidates that is farthest from the earlier places.
	candidates = 16
)

// A Factor is a change with its place.
type Factor struct {
	Change Change
	// Center and Radius are in voxels, along each spatial axis. A global change has the foreground's.
	Center, Radius [3]float64

	// shift moves each voxel's source, and gain scales its brightness, for a factor of 1. Either may be nil.
	shift [][3]float32
	gain  []float32
}

// A Planter changes images of one shape.
type Planter struct {
	Factors []Factor
	foreground
}

// New places the changes in the foreground of a cohort's mean image, whose shape is
// two or three spatial axes and then its channels. A strength of 1 gives the usual sizes.
func New(mean []float32, shape []int, changes []Change, strength float64, seed uint64) *Planter {
	p := &Planter{foreground: findForeground(mean, shape)}
	random := rand.New(rand.NewPCG(seed, 0))
	var places [][3]float64
	for i, change := range changes {
		f := Factor{Change: change, Center: p.middle, Radius: p.halfWidth}
		if change.Local() {
			place := p.farFrom(places, random)
			places = append(places, place)
			for axis := range place {
				f.Center[axis], f.Radius[axis] = p.middle[axis]+place[axis]*p.halfWidth[axis], radius*p.halfWidth[axis]
			}
		}
		// Several stretches or turns take the axes in turn.
		earlier := len(slices.DeleteFunc(slices.Clone(changes[:i]), func(other Change) bool { return other != change }))
		p.fill(&f, strength*perSD[change], earlier)
		p.Factors = append(p.Factors, f)
	}
	return p
}

// Most is how many factors of a change can be told apart in images with so many spatial axes.
func (c Change) Most(axes int) int {
	switch c {
	case Stretch:
		return axes
	case Turn:
		return axes * (axes - 1) / 2
	case Gain:
		return 1
	}
	return math.MaxInt
}

func (p *Planter) farFrom(places [][3]float64, random *rand.Rand) (best [3]float64) {
	farthest := -1.0
	for range candidates {
		place := [3]float64{reach, reach}
		for squaredDistance(place, [3]float64{}) > reach*reach {
			for axis := range p.axes {
				place[axis] = reach * (2*random.Float64() - 1)
			}
		}
		nearest := math.Inf(1)
		for _, other := range places {
			nearest = min(nearest, squaredDistance(place, other))
		}
		if nearest > farthest {
			best, farthest = place, nearest
		}
	}
	return best
}

func squaredDistance(a, b [3]float64) (sum float64) {
	for axis := range a {
		sum += (a[axis] - b[axis]) * (a[axis] - b[axis])
	}
	return sum
}

// fill works out a factor's fields.
func (p *Planter) fill(f *Factor, size float64, earlier int) {
	first := (1 + earlier) % p.axes
	second := (first + 1) % p.axes
	for _, voxel := range p.voxels() {
		var offset, scaled, shift [3]float64
		for axis := range p.axes {
			offset[axis] = voxel[axis] - f.Center[axis]
			scaled[axis] = offset[axis] / f.Radius[axis]
		}
		here := size
		if f.Change.Local() {
			here *= math.Exp(-squaredDistance(scaled, [3]float64{}) / 2)
		}
		switch f.Change {
		case Brightness, Gain:
			f.gain = append(f.gain, float32(here))
			continue
		case Swelling:
			shift = offset
		case Stretch:
			shift[first] = offset[first]
		case Turn:
			shift[first], shift[second] = -offset[second], offset[first]
		}
		f.shift = append(f.shift, [3]float32{float32(-here * shift[0]), float32(-here * shift[1]), float32(-here * shift[2])})
	}
}

// Apply writes src into dst, changed by each factor's value. It is safe for concurrent use.
func (p *Planter) Apply(dst, src []float32, values []float64) {
	for i, voxel := range p.voxels() {
		logGain := 0.0
		for k := range p.Factors {
			if f := &p.Factors[k]; f.gain != nil {
				logGain += values[k] * float64(f.gain[i])
			} else {
				for axis, shift := range f.shift[i] {
					voxel[axis] += values[k] * float64(shift)
				}
			}
		}
		out, gain := dst[i*p.channels:][:p.channels], float32(math.Exp(logGain))
		p.sample(out, src, voxel)
		for c, background := range p.background {
			out[c] = background + gain*(out[c]-background)
		}
	}
}

// Draw gives independent standard normal values that follow from the seed and a row's id alone.
func Draw(seed uint64, id string, count int) []float64 {
	hash := xxh3.HashString128(id)
	random := rand.New(rand.NewPCG(hash.Hi, hash.Lo+seed*0x9e3779b97f4a7c15))
	values := make([]float64, count)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}
