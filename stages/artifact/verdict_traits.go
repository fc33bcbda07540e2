package artifact

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// testedFile holds a [Shared]'s [TestedTraits].
const testedFile = "traits.parquet"

// TestedTraits are what a verdict tests: every row that has both traits, in
// whichever part and with or without features.
type TestedTraits struct {
	// rows has the id, the group, both traits before adjustment, and then the covariates of either.
	rows *table.Table
}

const firstCovariate = 4

// ReadTestedTraits joins two targets that were fitted under the split.
func ReadTestedTraits(targets [2]Target, split *Partition) (TestedTraits, error) {
	var sides [2]*table.Table
	for i, target := range targets {
		var err error
		if sides[i], err = target.unadjusted(); err != nil {
			return TestedTraits{}, err
		}
	}
	return NewTestedTraits(sides, split)
}

// NewTestedTraits joins two tables, each with the ids, a trait as it was measured, and its covariates.
func NewTestedTraits(sides [2]*table.Table, split *Partition) (TestedTraits, error) {
	ids, err := table.Common(sides[0].IDs(), sides[1].IDs())
	if err != nil {
		return TestedTraits{}, pipeline.Errorf("y2", "%w", err)
	}
	columns := []table.Column{table.Text(table.ID, ids), table.Text(groupColumn, split.Groups).Take(table.Lookup(ids, split.IDs))}
	var adjust []table.Column
	for i, side := range sides {
		own := side.Take(table.Lookup(ids, side.IDs())).Columns()
		columns = append(columns, own[1].Renamed(traitColumns[i]))
		for _, c := range own[2:] {
			if !slices.ContainsFunc(adjust, func(other table.Column) bool { return sameCovariate(c, other) }) {
				adjust = append(adjust, c.Renamed(fmt.Sprint(traitColumns[i], ".", c.Name())))
			}
		}
	}
	return TestedTraits{table.New(append(columns, adjust...)...)}, nil
}

// AsCovariate takes a column of text as classes, and any other as numbers.
func AsCovariate(c table.Column) covariates.Covariate {
	if c.Kind() != table.KindText {
		return covariates.Covariate{Values: c.Numbers()}
	}
	classes, _ := analysis.Number(c.Strings())
	return covariates.Covariate{Values: table.Int("", classes).Numbers(), Classes: true}
}

func sameCovariate(a, b table.Column) bool {
	return a.Kind() == b.Kind() && slices.Equal(AsCovariate(a).Values, AsCovariate(b).Values)
}

// Write stores the traits in an artifact of [SortShared].
func (t TestedTraits) Write(job *pipeline.Job) error {
	return t.rows.WriteParquet(job.Path(testedFile))
}

// TestedTraits gives those of this fit's verdict.
func (s Shared) TestedTraits() (TestedTraits, error) {
	rows, err := table.ReadParquet(s.Artifact().Path(testedFile))
	return TestedTraits{rows}, err
}

// Union adds the rows that only another fit of the same traits has. A fold lacks
// a row whose class of a covariate is in none of its training rows. t may be empty.
func (t TestedTraits) Union(other TestedTraits) TestedTraits {
	if t.rows == nil {
		return other
	}
	known := table.Lookup(other.rows.IDs(), t.rows.IDs())
	added := slices.DeleteFunc(seq.UpTo(len(known)), func(row int) bool { return known[row] >= 0 })
	if len(added) == 0 {
		return t
	}
	return TestedTraits{table.Stack(t.rows, other.rows.Take(added))}
}

// Judge gives one verdict for one or more fits of the traits.
func (t TestedTraits) Judge(scales [2]Scale, folds analysis.Pool) (analysis.Verdict, error) {
	columns := t.rows.Columns()
	traits := analysis.Traits{IDs: t.rows.IDs()}
	for side, y := range columns[firstCovariate-2 : firstCovariate] {
		if y.Kind() == table.KindText {
			traits.Classes[side] = y.Classes(nil)
			y = table.Int("", table.Lookup(y.Strings(), traits.Classes[side]))
		}
		traits.Names[side], traits.Y[side] = scales[side].Name(), y.Numbers()
	}
	traits.Groups, _ = analysis.Number(columns[1].Strings())
	for _, c := range columns[firstCovariate:] {
		traits.Covariates = append(traits.Covariates, AsCovariate(c))
	}
	v, err := folds.Judge(traits)
	if err != nil {
		return v, fmt.Errorf("%w; give the split a larger `test` share, or fewer folds", err)
	}
	return v, nil
}
