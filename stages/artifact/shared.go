package artifact

import (
	"errors"
	"fmt"
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// ZFile holds Ẑ, as [ZTable] gives it, and whether each row was held out.
const ZFile = "shared.parquet"

// HeldOutColumn marks the rows of Ẑ or ψ that nothing behind them has learned from.
const HeldOutColumn = "held_out"

// withHeldOut marks the rows of a table that are among the test ids.
func withHeldOut(t *table.Table, test []string) *table.Table {
	flags := make([]bool, t.Len())
	for row, at := range table.Lookup(t.IDs(), test) {
		flags[row] = at >= 0
	}
	return t.With(table.Bool(HeldOutColumn, flags))
}

func (p *Partition) testIDs() []string { return seq.Pick(p.IDs, p.RowsIn(Test, p.IDs)) }

const (
	// sharedFitFile holds a [SharedFit]. Nothing in it comes from a test row.
	sharedFitFile = "shared.json"
	sharedFormat  = 1
	// sharedRowsFile has each row's id, outputs, place in the split and traits.
	sharedRowsFile = "rows.parquet"
)

// traitColumns name the two traits, in tables and in kinds' settings.
var traitColumns = [2]string{"y1", "y2"}

// Shared is one fit of the signal that two traits share, with its verdict. It
// refers to its canonical pairs through the edge cca.
type Shared struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Shared) Sort() pipeline.Sort { return whole(SortShared) }

// DescribeShared names the traits of a [Shared]. It blames y1 or y2 for one that is known to have another split.
func DescribeShared(c *pipeline.Check, targets [2]Target, split Split) (err error) {
	var traits [2]Scale
	for i, setting := range traitColumns {
		if traits[i], err = targets[i].CheckSplit(setting, split); err != nil {
			return err
		}
	}
	pipeline.Describe(c, traits)
	return nil
}

// Traits are what [DescribeShared] gave.
func (s Shared) Traits() [2]Scale { return pipeline.Described[[2]Scale](s.Input) }

// A SharedFit takes two networks' features, in the order of their columns, to Ẑ,
// to the surrogates and to the predicted traits.
type SharedFit struct {
	Format int `json:"format"`
	analysis.Fit
	Traits [2]Scale     `json:"traits"`
	Rules  [2]TraitRule `json:"rules"`
}

// ZTable has the ids and Ẑ's columns: z1, z2, …. z may be nil.
func ZTable(ids []string, z *mat.Dense) *table.Table { return table.FromMatrix(ids, zPrefix, z) }

// ZName is the name of a column of Ẑ, from 0.
func ZName(column int) string { return fmt.Sprint(zPrefix, column+1) }

const zPrefix = "z"

// WithOutputs adds the columns of [analysis.Outputs.Columns] or [analysis.Outputs.Results] to a table.
func WithOutputs(t *table.Table, columns iter.Seq2[string, []float64]) *table.Table {
	for name, values := range columns {
		if values != nil {
			t = t.With(table.Float64(name, values))
		}
	}
	return t
}

// SharedRows are the rows that a [SharedFit] was applied to.
type SharedRows struct {
	// Z is a [ZTable], and Outputs has the same ids with [analysis.Outputs.Columns].
	Z, Outputs *table.Table
	// Y has the two traits on those rows, and NaN where one is missing.
	Y     [2][]float64
	Split *Partition
}

func (r SharedRows) table() *table.Table {
	inSplit := table.Lookup(r.Outputs.IDs(), r.Split.IDs)
	return r.Outputs.With(
		table.Text(partColumn, r.Split.Parts).Take(inSplit), table.Text(groupColumn, r.Split.Groups).Take(inSplit),
		table.Float64(traitColumns[0], r.Y[0]), table.Float64(traitColumns[1], r.Y[1]))
}

// Fold is the fit with its rows, as [Shared.Fold] will give it.
func (f *SharedFit) Fold(rows SharedRows) (analysis.Fold, error) { return f.fold(rows.table()) }

func (f *SharedFit) fold(rows *table.Table) (analysis.Fold, error) {
	var errs []error
	column := func(name string) table.Column {
		c, err := rows.Column(name)
		errs = append(errs, err)
		return c
	}
	numbers := func(name string) []float64 { return column(name).Numbers() }
	fold := analysis.Fold{
		Shared: f.Shared, IDs: rows.IDs(), Groups: column(groupColumn).Strings(),
		Y: [2][]float64{numbers(traitColumns[0]), numbers(traitColumns[1])}, Outputs: analysis.OutputsFrom(numbers),
	}
	fold.Scores = [2]map[string]float64{f.Traits[0].Scores, f.Traits[1].Scores}
	for _, part := range column(partColumn).Strings() {
		fold.Test = append(fold.Test, part == Test)
	}
	return fold, errors.Join(errs...)
}

// Write stores the fit and its rows as an artifact of [SortShared]. The kind writes a [VerdictFile] too.
func (f *SharedFit) Write(job *pipeline.Job, rows SharedRows) error {
	f.Format = sharedFormat
	return errors.Join(job.WriteJSON(sharedFitFile, f),
		withHeldOut(rows.Z, rows.Split.testIDs()).WriteParquet(job.Path(ZFile)), rows.table().WriteParquet(job.Path(sharedRowsFile)))
}

// Read gives the fit.
func (s Shared) Read() (*SharedFit, error) {
	var fit SharedFit
	if err := s.Artifact().ReadJSON(sharedFitFile, &fit); err != nil {
		return nil, err
	}
	if fit.Format != sharedFormat {
		return nil, fmt.Errorf("the fit has format %d, and this dcid reads format %d; use a newer dcid", fit.Format, sharedFormat)
	}
	return &fit, nil
}

// Fold gives the fit, and its outputs on every row.
func (s Shared) Fold() (*SharedFit, analysis.Fold, error) {
	fit, errFit := s.Read()
	rows, errRows := table.ReadParquet(s.Artifact().Path(sharedRowsFile))
	if err := errors.Join(errFit, errRows); err != nil {
		return nil, analysis.Fold{}, err
	}
	fold, err := fit.fold(rows)
	return fit, fold, err
}

// Z gives Ẑ on every row, as a [ZTable].
func (s Shared) Z() (*table.Table, error) {
	z, err := table.ReadParquet(s.Artifact().Path(ZFile))
	if err != nil {
		return nil, err
	}
	return z.Without(HeldOutColumn), nil
}

// Verdict gives this fit's own verdict.
func (s Shared) Verdict() (Verdict, error) { return VerdictFile.readOne(s.Input) }

// Pairs are those that the fit was made from.
func (s Shared) Pairs() Pairs { return Pairs{s.Ref("cca")} }
