package nulls

import (
	"slices"
	"strconv"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
)

// Judge gives the verdict on [Cohort.Fit].
func (c *Cohort) Judge(crossFit bool) (analysis.Verdict, error) {
	pool, err := c.Fit(crossFit)
	if err != nil {
		return analysis.Verdict{}, err
	}
	return pool.Judge(c.Traits)
}

// Fit does what the stages do after the networks: it splits by group, and adjusts the traits and
// predicts them from the training rows. It cross-fits in five folds, or else holds out the first of three.
func (c *Cohort) Fit(crossFit bool) (analysis.Pool, error) {
	parts, fits, groups := 3, 1, c.groups()
	if crossFit {
		parts, fits = 5, 5
	}
	labels := make([]string, c.rows)
	for row, group := range groups {
		labels[row] = strconv.Itoa(group)
	}
	pool := make(analysis.Pool, fits)
	for k := range pool {
		fold := analysis.Fold{IDs: c.IDs, Groups: labels, Test: make([]bool, c.rows)}
		for row, group := range groups {
			fold.Test[row] = group%parts == k
		}
		training := slices.DeleteFunc(seq.UpTo(c.rows), func(row int) bool { return fold.Test[row] })
		if err := c.adjusted(&fold, c.design(training), training); err != nil {
			return nil, err
		}
		for side, features := range c.Features {
			readout, err := analysis.FitReadout(analysis.TakeRows(features, training), seq.Pick(fold.Y[side], training))
			if err != nil {
				return nil, err
			}
			fold.Predicted[side] = readout.Vector(features)
		}
		pool[k] = fold.Oriented(pool[0])
	}
	return pool, nil
}

// groups gives each row its own, if the rows are independent.
func (c *Cohort) groups() []int {
	if c.Groups == nil {
		return seq.UpTo(c.rows)
	}
	return c.Groups
}

func (c *Cohort) design(training []int) *covariates.Design {
	var terms []covariates.Term
	for _, covariate := range c.Covariates {
		if !covariate.Classes {
			terms = append(terms, covariates.Curve("", covariate.Values, training)...)
			continue
		}
		for class := range int(slices.Max(covariate.Values)) {
			terms = append(terms, covariates.Term{Values: c.draw(func(row int) float64 { return step(covariate.Values[row] - float64(class)) })})
		}
	}
	return covariates.NewDesign(terms, training)
}

// A Family is a kind of study.
type Family struct {
	Name string
	// Rows are the sizes that its studies take in turn.
	Rows []int
	// Dependent says that the traits depend on each other, given the covariates.
	Dependent bool
	// FeaturesOnly marks a family that is null only while each trait sees its own features alone.
	FeaturesOnly bool
	Draw         func(*Cohort)
}

// A Tally counts the studies that pass each test.
type Tally struct{ Studies, Dependence, Imaged, Found int }

// Add counts a study by the p-values of its verdict.
func (t *Tally) Add(dependence, imaged, p float64) {
	t.Studies++
	for count, p := range map[*int]float64{&t.Dependence: dependence, &t.Imaged: imaged, &t.Found: p} {
		if p <= analysis.Level {
			*count++
		}
	}
}

// Run judges studies with consecutive seeds. Every other one of each size is cross-fitted.
func (f Family) Run(firstSeed uint64, studies int) (Tally, error) {
	var tally Tally
	for i := range studies {
		c := NewCohort(f.Rows[i%len(f.Rows)], firstSeed+uint64(i))
		f.Draw(c)
		v, err := c.Judge(i/len(f.Rows)%2 == 0)
		if err != nil {
			return tally, err
		}
		tally.Add(v.Dependence.P, v.Imaged.P, v.P)
	}
	return tally, nil
}
