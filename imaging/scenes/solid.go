package scenes

import "math"

// The values of the shape factor.
const (
	cube = iota
	cylinder
	sphere
	capsule
)

// A solid is the object. It stands on the floor, above the origin.
type solid struct {
	shape  int
	radius float64 // half its width
	height float64
}

func newSolid(shape int, scale float64) solid {
	size := [shapes]struct{ radius, height float64 }{
		cube:     {0.46, 0.92},
		cylinder: {0.5, 1.05},
		sphere:   {0.55, 1.1},
		capsule:  {0.45, 1.5},
	}[shape]
	return solid{shape, mul(size.radius, scale), mul(size.height, scale)}
}

// A span is the stretch of a ray that lies inside something.
type span struct{ enter, leave float64 }

var nowhere = span{math.Inf(1), math.Inf(-1)}

func (s span) empty() bool { return s.enter > s.leave }

func (s span) and(o span) span { return span{max(s.enter, o.enter), min(s.leave, o.leave)} }

// between is where from + t·along lies in [low, high].
func between(from, along, low, high float64) span {
	a, b := (low-from)/along, (high-from)/along
	return span{min(a, b), max(a, b)}
}

// within is where from + t·along is no farther than radius from the origin.
func within(from, along vector, radius float64) span {
	a, b := along.dot(along), from.dot(along)
	d := mul(b, b) - mul(a, from.dot(from)-mul(radius, radius))
	if d < 0 {
		return nowhere
	}
	d = math.Sqrt(d)
	return span{(-b - d) / a, (-b + d) / a}
}

// hit reports where a ray from outside enters the solid.
func (s solid) hit(r ray) (t float64, ok bool) {
	var inside span
	switch s.shape {
	case cube:
		inside = between(r.from.x, r.along.x, -s.radius, s.radius).
			and(between(r.from.z, r.along.z, -s.radius, s.radius))
	default:
		inside = within(r.from.level(), r.along.level(), s.radius)
	}
	if inside.empty() {
		return 0, false
	}
	switch s.shape {
	case cube, cylinder:
		inside = inside.and(between(r.from.y, r.along.y, 0, s.height))
	default:
		// The ball nearest to where the ray meets the endless cylinder is the one it can hit.
		inside = within(r.from.sub(s.core(r.at(inside.enter))), r.along, mul(s.radius, 1+1e-9))
	}
	return inside.enter, !inside.empty() && inside.leave > 0
}

// core is the nearest point to p of the segment that a sphere or capsule surrounds.
func (s solid) core(p vector) vector {
	return vector{0, min(max(p.y, s.radius), s.height-s.radius), 0}
}

// normal is the outward direction at a visible point of the surface.
func (s solid) normal(p vector) vector {
	switch {
	case s.shape == sphere || s.shape == capsule:
		return p.sub(s.core(p)).unit()
	case p.y > s.height-1e-9:
		return vector{0, 1, 0}
	case s.shape == cylinder:
		return p.level().unit()
	case p.x > p.z:
		return vector{1, 0, 0}
	}
	return vector{0, 0, 1}
}
