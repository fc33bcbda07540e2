package scenes

import "math"

// What a ray can end on.
const (
	floor = iota
	wall
	object
	sky
	materials
)

// The room. The walls are the planes x = −wallDistance and z = −wallDistance,
// and at orientation 0 the camera faces the corner between them.
const (
	wallDistance   = 2.6
	wallHeight     = 2.0
	cameraDistance = 3.6
	cameraHeight   = 1.5
	cameraPitch    = 13   // degrees below the horizon
	viewWidth      = 0.86 // of the picture, at unit distance from the camera

	ambient = 0.55 // the share of light that reaches a shadow
)

// sun points towards the light.
var sun = vector{0.72, 1, -0.22}.unit()

// A mix is one pixel before it is coloured: how much of each material's colour
// it shows, out of 255 in all.
type mix [materials]uint8

// A view is a camera and the object that it looks at.
type view struct {
	eye, forward, right, down vector
	solid                     solid
}

func newView(geometry int) *view {
	factors := Factors(geometry)
	sin, cos := sinCos(45 + factors[5])
	sinPitch, cosPitch := sinCos(cameraPitch)
	back, up := vector{sin, 0, cos}, vector{0, 1, 0}
	return &view{
		eye:     back.times(cameraDistance).add(up.times(cameraHeight)),
		forward: back.times(-cosPitch).sub(up.times(sinPitch)),
		right:   vector{cos, 0, -sin},
		down:    back.times(sinPitch).sub(up.times(cosPitch)),
		solid:   newSolid(int(factors[4]), factors[3]),
	}
}

// A sample is what one ray sees.
type sample struct {
	material int
	light    float64 // in [0, 1]
}

// trace follows the ray through a point of the picture, given in pixels from its top left corner.
func (v *view) trace(x, y float64) sample {
	across, below := mul(x-Side/2, viewWidth/Side), mul(y-Side/2, viewWidth/Side)
	r := ray{v.eye, v.forward.add(v.right.times(across)).add(v.down.times(below))}
	if t, ok := v.solid.hit(r); ok {
		return sample{object, lit(v.solid.normal(r.at(t)))}
	}
	t, normal := nearestWall(r)
	switch height := r.at(t).y; {
	case height > wallHeight:
		return sample{sky, 1}
	case height > 0:
		return sample{wall, lit(normal)}
	}
	if _, shaded := v.solid.hit(ray{r.at(-r.from.y / r.along.y), sun}); shaded {
		return sample{floor, ambient}
	}
	return sample{floor, lit(vector{0, 1, 0})}
}

// nearestWall is where a ray meets the walls, were they endlessly high and deep.
func nearestWall(r ray) (t float64, normal vector) {
	t = math.Inf(1)
	if r.along.x < 0 {
		t, normal = (-wallDistance-r.from.x)/r.along.x, vector{1, 0, 0}
	}
	if tz := (-wallDistance - r.from.z) / r.along.z; r.along.z < 0 && tz < t {
		t, normal = tz, vector{0, 0, 1}
	}
	return t, normal
}

// lit is Lambert's law, with the sun strong enough to bring the floor near full brightness.
func lit(normal vector) float64 {
	return min(ambient+mul(0.52, max(normal.dot(sun), 0)), 1)
}

// render traces the corners of every pixel, and looks closer only where they differ.
func (v *view) render() *[Side * Side]mix {
	var corners [Side + 1][Side + 1]sample
	for y := range corners {
		for x := range corners[y] {
			corners[y][x] = v.trace(float64(x), float64(y))
		}
	}
	var picture [Side * Side]mix
	for y := range Side {
		for x := range Side {
			samples := []sample{corners[y][x], corners[y][x+1], corners[y+1][x], corners[y+1][x+1]}
			if alike(samples) {
				picture[y*Side+x] = blend(samples)
			} else {
				picture[y*Side+x] = v.edgePixel(x, y)
			}
		}
	}
	return &picture
}

func alike(samples []sample) bool {
	for _, s := range samples[1:] {
		if s.material != samples[0].material || math.Abs(s.light-samples[0].light) > 0.06 {
			return false
		}
	}
	return true
}

// edgePixel averages eight rays, of which no two share a row or a column, so
// that a nearly level or upright edge gets eight shades.
func (v *view) edgePixel(x, y int) mix {
	var samples [8]sample
	for row, column := range [8]int{3, 6, 0, 4, 7, 2, 5, 1} {
		samples[row] = v.trace(mul(float64(16*x+2*column+1), 1.0/16), mul(float64(16*y+2*row+1), 1.0/16))
	}
	return blend(samples[:])
}

func blend(samples []sample) mix {
	var light [materials]float64
	for _, s := range samples {
		light[s.material] += s.light
	}
	var m mix
	for material, sum := range light {
		m[material] = uint8(mul(sum, 255/float64(len(samples))))
	}
	return m
}
