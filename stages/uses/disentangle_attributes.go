package uses

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/stages/training"
)

// shownEdits is the most values of one attribute that are shown unasked.
const shownEdits = 4

// An attribute is a trait that only some images are labelled with.
type attribute struct {
	artifact.Attribute
	// values has each image's, in its own units or as a position in Classes, or NaN.
	values []float64
	// labelled lists the training rows whose labels are used in the loss.
	labelled []int
}

func (s *disentangle) readAttributes(e *training.Examples) ([]attribute, error) {
	t, err := expression.Operands(s.Data.Table(), s.formulas...)
	if err != nil {
		return nil, err
	}
	shuffled := slices.Clone(e.Parts[artifact.Train])
	rand.New(rand.NewPCG(uint64(s.Seed), 0)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	chosen := shuffled[:int(math.Ceil(s.Labelled*float64(len(shuffled))))]
	slices.Sort(chosen)
	attributes := make([]attribute, len(s.formulas))
	for i, f := range s.formulas {
		if attributes[i], err = newAttribute(f, t, chosen); err != nil {
			return nil, expression.Blame("attributes", err)
		}
	}
	return attributes, nil
}

// newAttribute learns an attribute's scale or classes from those of the chosen rows that have it.
func newAttribute(f *formula.Formula, t *table.Table, chosen []int) (attribute, error) {
	c, err := f.Eval(t, chosen)
	if err != nil {
		return attribute{}, err
	}
	a := attribute{Label: f.Name(), SD: 1, labelled: slices.DeleteFunc(slices.Clone(chosen), c.IsNull)}
	var varies bool
	switch {
	case len(a.labelled) == 0:
	case c.Kind() == table.KindText:
		if a.Classes, err = expression.Classes(c, a.labelled); err != nil {
			return a, err
		}
		positions := table.Lookup(c.Strings(), a.Classes)
		a.values, varies = table.Int("", seq.UpTo(len(a.Classes))).Take(positions).Numbers(), len(a.Classes) > 1
	default:
		a.values = c.Numbers()
		a.Mean, a.SD, varies = formula.Spread(c.Take(a.labelled).Numbers())
	}
	if !varies {
		return a, fmt.Errorf("%s does not vary over the %d training rows that are labelled with it; label more rows", a.Label, len(a.labelled))
	}
	a.Examples = a.spreadValues()
	return a, nil
}

// spreadValues are a few values from all along the labels. Numbers keep the digits that tell them apart.
func (a attribute) spreadValues() []float64 {
	values := slices.Sorted(slices.Values(seq.Pick(a.values, a.labelled)))
	if a.HasClasses() {
		values = slices.Compact(values)
	}
	digits := 1 - int(math.Floor(math.Log10(a.SD)))
	var shown []float64
	for i := range shownEdits {
		shown = append(shown, scalar.Round(values[(2*i+1)*len(values)/(2*shownEdits)], digits))
	}
	return slices.Compact(shown)
}

// labelValues encodes a known value for a [losses.Disentangler]: the value, and 1 for "labelled".
func labelValues(a artifact.Attribute, value float64) []float32 {
	return []float32{a.Standardize(value), 1}
}

// labels has those two values for each image. It labels the labelled rows and the given ones.
func (a attribute) labels(validation []int) []float32 {
	labels := make([]float32, 2*len(a.values))
	for _, row := range slices.Concat(a.labelled, validation) {
		if !math.IsNaN(a.values[row]) {
			copy(labels[2*row:], labelValues(a.Attribute, a.values[row]))
		}
	}
	return labels
}
