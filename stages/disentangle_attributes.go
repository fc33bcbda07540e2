package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/formula"
)

// shownEdits is the most values of one attribute that are shown unasked.
const shownEdits = 4

// An attribute is a trait that only some images are labelled with.
type attribute struct {
	attributeScale
	// values has each image's, in its own units or as a position in Classes, or NaN.
	values []float64
	// taught lists the training rows whose labels are used.
	taught []int
}

func (s *disentangle) readAttributes(e *examples) ([]attribute, error) {
	t, err := readOperands(s.Data.Artifact(), s.formulas...)
	if err != nil {
		return nil, err
	}
	shuffled := slices.Clone(e.parts[partTrain])
	rand.New(rand.NewPCG(uint64(s.Seed), 0)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	chosen := shuffled[:int(math.Ceil(s.Labelled*float64(len(shuffled))))]
	slices.Sort(chosen)
	attributes := make([]attribute, len(s.formulas))
	for i, f := range s.formulas {
		if attributes[i], err = newAttribute(f, t, chosen); err != nil {
			return nil, settingError("attributes", err)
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
	a := attribute{Label: f.Name(), SD: 1, taught: slices.DeleteFunc(slices.Clone(chosen), c.IsNull)}
	var varies bool
	switch {
	case len(a.taught) == 0:
	case c.Kind() == table.KindText:
		if a.Classes, err = classesOf(c, a.taught); err != nil {
			return a, err
		}
		positions := table.Lookup(c.Strings(), a.Classes)
		a.values, varies = table.Int("", seq.UpTo(len(a.Classes))).Take(positions).Numbers(), len(a.Classes) > 1
	default:
		a.values = c.Numbers()
		a.Mean, a.SD, varies = formula.Spread(c.Take(a.taught).Numbers())
	}
	if !varies {
		return a, fmt.Errorf("%s does not vary over the %d training rows that are labelled with it; label more rows", a.Label, len(a.taught))
	}
	a.Examples = a.spreadValues()
	return a, nil
}

// spreadValues are a few values from all along the labels. Numbers keep the digits that tell them apart.
func (a attribute) spreadValues() []float64 {
	values := slices.Sorted(slices.Values(seq.Pick(a.values, a.taught)))
	if a.hasClasses() {
		values = slices.Compact(values)
	}
	digits := 1 - int(math.Floor(math.Log10(a.SD)))
	var shown []float64
	for i := range shownEdits {
		shown = append(shown, scalar.Round(values[(2*i+1)*len(values)/(2*shownEdits)], digits))
	}
	return slices.Compact(shown)
}

// label is the two values with which a [losses.Disentangler] is told of a value.
func (a attributeScale) label(value float64) []float32 { return []float32{a.standardize(value), 1} }

// labels has those two values for each image. It labels the taught rows and the given ones.
func (a attribute) labels(validation []int) []float32 {
	labels := make([]float32, 2*len(a.values))
	for _, row := range slices.Concat(a.taught, validation) {
		if !math.IsNaN(a.values[row]) {
			copy(labels[2*row:], a.label(a.values[row]))
		}
	}
	return labels
}
