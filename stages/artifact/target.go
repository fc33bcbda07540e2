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

// TargetRows are what a kind stores of a trait.
type TargetRows struct {
	Scale
	IDs []string
	// Value holds numbers, or else the names of classes.
	Value table.Column
	// Raw and Covariates are set for a trait that was adjusted. Covariates has the
	// ids, and a column of numbers or of text for each of Adjust.
	Raw        []float64
	Covariates *table.Table
}

// Write stores an artifact of [SortTarget].
func (r TargetRows) Write(job *pipeline.Job) (err error) {
	t := table.New(table.Text(table.ID, r.IDs), r.Value.Renamed(valueColumn))
	if r.Covariates != nil {
		t, err = t.With(table.Float64(rawColumn, r.Raw)), r.Covariates.WriteParquet(job.Path(covariatesFile))
	}
	return errors.Join(err, job.WriteJSON(scaleFile, r.Scale), writeWithParts(job, TargetFile, t))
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
		return nil, pipeline.Errorf(setting, "%s was fitted on another split, which would leak test rows; give both stages the same `split`", y.Label)
	}
	value := rows.Columns()[1]
	if y.HasClasses() {
		value = table.Int("", table.Lookup(value.Strings(), y.Classes))
	}
	y.Values = value.Numbers()
	return y, nil
}

// ReadNumericTraits reads the settings y1 and y2, which must be traits of numbers that were fitted under the split.
func ReadNumericTraits(targets [2]Target, split Split) (y [2]*Trait, err error) {
	for i, setting := range traitColumns {
		if y[i], err = targets[i].Read(setting, split); err != nil {
			return y, err
		}
		if err := y[i].CheckNumbers(setting); err != nil {
			return y, err
		}
	}
	return y, nil
}

// unadjusted gives the ids and the trait as it was measured, and then the covariates if there are any.
func (t Target) unadjusted() (*table.Table, error) {
	if !t.Artifact().Has(covariatesFile) {
		return table.ReadParquet(t.Artifact().Path(TargetFile), table.ID, valueColumn)
	}
	raw, errRaw := table.ReadParquet(t.Artifact().Path(TargetFile), table.ID, rawColumn)
	covariates, errCovariates := table.ReadParquet(t.Artifact().Path(covariatesFile))
	if err := errors.Join(errRaw, errCovariates); err != nil {
		return nil, err
	}
	return raw.With(covariates.Without(table.ID).Columns()...), nil
}

// Split is the one that the target was fitted under.
func (t Target) Split() Split { return Split{t.Ref("split")} }
