package artifact

import (
	"errors"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// TargetFile has the id and the value of each row that has the trait, and the raw value if it was adjusted.
const TargetFile = "target.parquet"

const (
	scaleFile      = "target.json"
	covariatesFile = "covariates.parquet"

	valueColumn = "value"
	rawColumn   = "raw"
)

// A Target is a trait to predict. It refers to the split that it was fitted under through the edge split.
type Target struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Target) Sort() pipeline.Sort { return whole(SortTarget) }

// DescribeTarget gives the label and the covariates of a [Target].
func DescribeTarget(c *pipeline.Check, y Scale) { pipeline.Describe(c, y) }

// CheckSplit blames a setting if the plan shows that [Target.Read] would. It returns what [DescribeTarget] gave.
func (t Target) CheckSplit(setting string, split Split) (Scale, error) {
	y := pipeline.Described[Scale](t.Input)
	if own, other := t.Split().division(), split.division(); own != nil && other != nil && *own != *other {
		return y, anotherSplit(setting, y.Label)
	}
	return y, nil
}

func anotherSplit(setting, trait string) error {
	return pipeline.Errorf(setting, "%s was fitted on another split, which would leak test rows; give both stages the same `split`", trait)
}

// TargetRows are what a kind stores of a trait.
type TargetRows struct {
	Scale
	IDs []string
	// Value holds numbers, or else the names of classes.
	Value table.Column
	// Covariates is set for a trait that has some: the ids, and a column of numbers or of text for each of Adjust.
	Covariates *table.Table
	// Raw is then the value before adjustment, for a trait of numbers. Indicators, for
	// one of classes, has the ids and the adjusted indicator of each class.
	Raw        []float64
	Indicators *table.Table
	Rule       TraitRule
}

// Write stores an artifact of [SortTarget].
func (r TargetRows) Write(job *pipeline.Job) (err error) {
	t := table.New(table.Text(table.ID, r.IDs), r.Value.Renamed(valueColumn))
	if r.Raw != nil {
		t = t.With(table.Float64(rawColumn, r.Raw))
	}
	for file, more := range map[string]*table.Table{covariatesFile: r.Covariates, indicatorsFile: r.Indicators} {
		if more != nil {
			err = errors.Join(err, more.WriteParquet(job.Path(file)))
		}
	}
	return errors.Join(err, job.WriteJSON(scaleFile, r.Scale), job.WriteJSON(ruleFile, r.Rule), writeWithParts(job, TargetFile, t))
}

// A Trait is the content of a [Target].
type Trait struct {
	Scale
	// IDs are the rows that have the trait.
	IDs []string
	// Values are in the trait's own units, or are positions in Classes.
	Values []float64
}

// At is the values of the rows with these ids, and NaN where one lacks the trait.
func (y *Trait) At(ids []string) []float64 {
	return table.Float64("", y.Values).Take(table.Lookup(ids, y.IDs)).Numbers()
}

// Read gives the trait. It blames a setting if the target was fitted under
// another split than this one, whose test rows its scale and its adjustment may have seen.
func (t Target) Read(setting string, split Split) (*Trait, error) {
	rows, err := table.ReadParquet(t.Artifact().Path(TargetFile), table.ID, valueColumn)
	if err != nil {
		return nil, err
	}
	y := &Trait{IDs: rows.IDs()}
	if err := t.Artifact().ReadJSON(scaleFile, &y.Scale); err != nil {
		return nil, err
	}
	if !t.Split().Equal(split) {
		return nil, anotherSplit(setting, y.Label)
	}
	value := rows.Columns()[1]
	if y.HasClasses() {
		value = table.Int("", table.Lookup(value.Strings(), y.Classes))
	}
	y.Values = value.Numbers()
	return y, nil
}

// unadjusted gives the ids and the trait as it was measured, and then the covariates if there
// are any. The trait is text only if it needs scores.
func (t Target) unadjusted() (*table.Table, error) {
	var y Scale
	rows, err := table.ReadParquet(t.Artifact().Path(TargetFile))
	if err := errors.Join(err, t.Artifact().ReadJSON(scaleFile, &y)); err != nil {
		return nil, err
	}
	measured := rows.Columns()[len(rows.Columns())-1]
	if y.HasClasses() && !y.needsScores() {
		measured = table.Int(valueColumn, table.Lookup(measured.Strings(), y.Classes))
	}
	rows = table.New(rows.Columns()[0], measured)
	if !t.Artifact().Has(covariatesFile) {
		return rows, nil
	}
	covariates, err := table.ReadParquet(t.Artifact().Path(covariatesFile))
	if err != nil {
		return nil, err
	}
	return rows.With(covariates.Without(table.ID).Columns()...), nil
}

// Split is the one that the target was fitted under.
func (t Target) Split() Split { return Split{t.Ref("split")} }
