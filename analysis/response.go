package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// leastCurveGain is the share by which a curve must raise a line's R² to be taken.
const leastCurveGain = 0.02

// A Response is a trait's mean as a function of Ẑ: a line, or a linear spline of that line.
// Its JSON form is a stored format.
type Response struct {
	Line Map `json:"line"`
	// Curve takes the line's value, and its excess over each knot. It is nil for a straight response.
	Knots []float64 `json:"knots,omitempty"`
	Curve *Map      `json:"curve,omitempty"`
}

// fitResponse takes a spline with knots at the quintiles if the Bayesian information criterion
// prefers it, and it explains noticeably more than the line.
func fitResponse(z *mat.Dense, y []float64, effectiveN int) (*Response, error) {
	line, err := Regress(z, FromColumns(y))
	if err != nil {
		return nil, err
	}
	fitted, curved := line.Vector(z), &Response{Line: line}
	sorted := slices.Sorted(slices.Values(fitted))
	for _, p := range []float64{0.2, 0.4, 0.6, 0.8} {
		curved.Knots = append(curved.Knots, stat.Quantile(p, stat.LinInterp, sorted, nil))
	}
	curve, err := Regress(curved.basis(fitted), FromColumns(y))
	if err != nil {
		return nil, err
	}
	curved.Curve = &curve
	ofLine, ofCurve, n := Explained(fitted, y), Explained(curved.Apply(z), y), float64(effectiveN)
	if ofCurve > (1+leastCurveGain)*ofLine && n*math.Log((1-ofLine)/(1-ofCurve)) > float64(len(curved.Knots))*math.Log(n) {
		return curved, nil
	}
	return &Response{Line: line}, nil
}

// Apply gives the response for each row of Ẑ.
func (r *Response) Apply(z *mat.Dense) []float64 {
	if r.Curve == nil {
		return r.Line.Vector(z)
	}
	return r.Curve.Vector(r.basis(r.Line.Vector(z)))
}

func (r *Response) basis(x []float64) *mat.Dense {
	basis := mat.NewDense(len(x), 1+len(r.Knots), nil)
	for i, value := range x {
		row := basis.RawRowView(i)
		row[0] = value
		for j, knot := range r.Knots {
			row[1+j] = max(0, value-knot)
		}
	}
	return basis
}
