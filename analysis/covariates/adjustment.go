package covariates

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/internal/seq"
)

// A Column is a covariate with a number for each row, or else the name of its class.
type Column struct {
	Numbers []float64
	Labels  []string
}

// An Adjustment is the fitted effects of covariates on one or more responses. It can
// be applied to the rows of another cohort. Its JSON form is a stored format.
type Adjustment struct {
	Bases []Basis `json:"bases"`
	// Centers has the mean of each of the bases' terms over the fitting rows.
	Centers []float64 `json:"centers"`
	// Weights has each response's coefficients on those terms, and Means its mean.
	Weights [][]float64 `json:"weights"`
	Means   []float64   `json:"means"`
}

// A Basis gives one covariate's terms: an indicator for each class but the first, or a spline.
type Basis struct {
	Classes []string `json:"classes,omitempty"`
	Spline  Spline   `json:"spline,omitzero"`
}

func (b Basis) terms(c Column) (terms []Term) {
	if b.Classes == nil {
		return b.Spline.terms("", c.Numbers)
	}
	for _, class := range b.Classes[1:] {
		indicator := make([]float64, len(c.Labels))
		for row, label := range c.Labels {
			if label == class {
				indicator[row] = 1
			}
		}
		terms = append(terms, Term{class, indicator})
	}
	return terms
}

// Fit regresses each response on a [Curve] of each number and a mean for each class, over the fitting rows.
func Fit(columns []Column, fitRows []int, responses ...[]float64) (*Adjustment, error) {
	a := &Adjustment{}
	var terms []Term
	for _, c := range columns {
		var b Basis
		if c.Labels != nil {
			b.Classes = slices.Compact(slices.Sorted(slices.Values(seq.Pick(c.Labels, fitRows))))
		} else {
			b.Spline = newSpline(seq.Pick(c.Numbers, fitRows), mostKnots)
		}
		a.Bases, terms = append(a.Bases, b), append(terms, b.terms(c)...)
	}
	if 2*len(terms) > len(fitRows) {
		return nil, fmt.Errorf("%d terms are too many to fit on %d training rows; use fewer covariates, or ones with fewer classes", len(terms), len(fitRows))
	}
	for _, term := range terms {
		a.Centers = append(a.Centers, stat.Mean(seq.Pick(term.Values, fitRows), nil))
	}
	design := NewDesign(terms, fitRows)
	for _, y := range responses {
		fitted := seq.Pick(y, fitRows)
		a.Means = append(a.Means, stat.Mean(fitted, nil))
		a.Weights = append(a.Weights, design.coefficients(design.subtractFit(nil, fitted), len(terms)))
	}
	return a, nil
}

// FewestUnseen is the number of rows that a class needs, if no fitting row had it, to be adjusted for.
const FewestUnseen = 5

// Apply is a response less the covariates' effects, with its units and its level. The rows of
// a class that no fitting row had, such as a new site's, are given that level as their mean.
func (a *Adjustment) Apply(response int, y []float64, columns []Column) []float64 {
	adjusted, at := slices.Clone(y), 0
	for i, b := range a.Bases {
		for _, term := range b.terms(columns[i]) {
			floats.AddScaled(adjusted, -a.Weights[response][at], term.Values)
			floats.AddConst(a.Weights[response][at]*a.Centers[at], adjusted)
			at++
		}
	}
	for i, b := range a.Bases {
		for _, rows := range Unseen(columns[i].Labels, b.Classes) {
			shift := a.Means[response] - stat.Mean(seq.Pick(adjusted, rows), nil)
			for _, row := range rows {
				adjusted[row] += shift
			}
		}
	}
	return adjusted
}

// Unseen lists the rows of each label that is not among the sorted classes.
func Unseen(labels, classes []string) map[string][]int {
	rows := map[string][]int{}
	for row, label := range labels {
		if _, seen := slices.BinarySearch(classes, label); !seen {
			rows[label] = append(rows[label], row)
		}
	}
	return rows
}

// Fits reports whether a stored adjustment is whole, and has so many covariates and responses.
func (a *Adjustment) Fits(covariates, responses int) bool {
	terms := 0
	for _, b := range a.Bases {
		if terms += len(b.Spline.Powers); b.Classes != nil {
			terms += len(b.Classes) - 1 - len(b.Spline.Powers)
		}
		if b.Classes != nil && len(b.Classes) == 0 || slices.ContainsFunc(b.Spline.Powers, func(p Power) bool { return p.Degree > 3 }) {
			return false
		}
	}
	return len(a.Bases) == covariates && len(a.Centers) == terms && len(a.Weights) == responses && len(a.Means) == responses &&
		!slices.ContainsFunc(a.Weights, func(w []float64) bool { return len(w) != terms })
}
