package scenes

import "math"

// mul is the only way this package multiplies floats. The conversion forbids a
// fused multiply-add, which rounds differently and only on some processors.
func mul(a, b float64) float64 { return float64(a * b) }

// A vector is a point or direction in the room; y is up.
type vector struct{ x, y, z float64 }

func (a vector) add(b vector) vector    { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vector) sub(b vector) vector    { return vector{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vector) times(s float64) vector { return vector{mul(a.x, s), mul(a.y, s), mul(a.z, s)} }
func (a vector) dot(b vector) float64   { return mul(a.x, b.x) + mul(a.y, b.y) + mul(a.z, b.z) }
func (a vector) unit() vector           { return a.times(1 / math.Sqrt(a.dot(a))) }
func (a vector) level() vector          { return vector{a.x, 0, a.z} }

// sinCos takes degrees, up to 90 either way. It sums the Taylor series, since
// math.Sincos differs in its last bits between platforms.
func sinCos(degrees float64) (sin, cos float64) {
	x := mul(degrees, math.Pi/180)
	term := 1.0
	for n := 1.0; n < 20; n += 2 {
		cos += term
		term = mul(term, x) / n
		sin += term
		term = -mul(term, x) / (n + 1)
	}
	return sin, cos
}

// A ray is the points from + t·along, for t > 0.
type ray struct{ from, along vector }

func (r ray) at(t float64) vector { return r.from.add(r.along.times(t)) }
