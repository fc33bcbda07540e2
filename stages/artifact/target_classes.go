package artifact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// indicatorsFile holds [TargetRows.Indicators].
const indicatorsFile = "indicators.parquet"

// ReadNumericTraits reads the settings y1 and y2, which must have been fitted under
// the split, as traits of numbers. Two classes count as 0 and 1. More get their
// [Scale.Scores] from the training rows, by [analysis.ScoreClasses].
func ReadNumericTraits(targets [2]Target, split Split) (y [2]*Trait, err error) {
	for i, setting := range traitColumns {
		if y[i], err = targets[i].Read(setting, split); err != nil {
			return y, err
		}
	}
	parts, err := split.readAll()
	if err != nil {
		return y, err
	}
	if y[0].needsScores() || y[1].needsScores() {
		if err := scoreClasses(targets, y, parts); err != nil {
			return y, err
		}
	}
	for _, trait := range y {
		if trait.HasClasses() {
			trait.Classes = nil
			trait.Mean, trait.SD = stat.PopMeanStdDev(seq.Pick(trait.Values, parts.RowsIn(Train, trait.IDs)), nil)
			trait.SD = cmp.Or(trait.SD, 1)
		}
	}
	return y, nil
}

// needsScores reports whether the trait has more than two classes, in any part of the split.
func (y Scale) needsScores() bool { return y.HasClasses() && y.Scores == nil }

// scoreClasses sets the scores, and the values, of the traits that need them.
func scoreClasses(targets [2]Target, y [2]*Trait, parts *Partition) error {
	ids, err := table.Common(y[0].IDs, y[1].IDs)
	if err != nil {
		return pipeline.Errorf("y2", "%w", err)
	}
	if ids = seq.Pick(ids, parts.RowsIn(Train, ids)); len(ids) < analysis.FewestHeldOut {
		return pipeline.Errorf("y2", "%d training rows have both traits, and scoring classes needs %d; check the traits' missing values", len(ids), analysis.FewestHeldOut)
	}
	var all, training [2]*mat.Dense
	for i, trait := range y {
		if all[i], err = targets[i].columns(trait); err != nil {
			return err
		}
		training[i] = analysis.TakeRows(all[i], table.Lookup(ids, trait.IDs))
	}
	scores, err := analysis.ScoreClasses(training)
	if err != nil {
		return err
	}
	for i, trait := range y {
		if !trait.needsScores() {
			continue
		}
		mat.NewVecDense(len(trait.Values), trait.Values).MulVec(all[i], mat.NewVecDense(len(scores[i]), scores[i]))
		trait.Scores = map[string]float64{}
		for k, class := range trait.Classes {
			trait.Scores[class] = scores[i][k]
		}
	}
	return nil
}

// columns are the indicators of a trait that needs scores, and else its values.
func (t Target) columns(y *Trait) (*mat.Dense, error) {
	switch {
	case !y.needsScores():
		return analysis.FromColumns(y.Values), nil
	case t.Artifact().Has(indicatorsFile):
		indicators, err := table.ReadParquet(t.Artifact().Path(indicatorsFile))
		if err != nil {
			return nil, err
		}
		return indicators.Matrix()
	}
	indicators := mat.NewDense(len(y.Values), len(y.Classes), nil)
	for row, class := range y.Values {
		indicators.Set(row, int(class), 1)
	}
	return indicators, nil
}

// DescribeScores lists classes from the lowest score up, as in "F = 0, M = 1".
func DescribeScores(scores map[string]float64) string {
	classes := slices.Sorted(maps.Keys(scores))
	slices.SortStableFunc(classes, func(a, b string) int { return cmp.Compare(scores[a], scores[b]) })
	for i, class := range classes {
		classes[i] = class + " = " + strings.TrimSuffix(fmt.Sprintf("%.2f", scores[class]), ".00")
	}
	return strings.Join(classes, ", ")
}
