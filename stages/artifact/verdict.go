package artifact

import (
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// VerdictFile has one row, in a [Shared] and in a [Surrogate].
var VerdictFile = Records[Verdict]{"verdict.parquet"}

// A Verdict says whether two traits share a signal, and on what evidence.
type Verdict struct {
	Y1    string  `column:"y1"`
	Y2    string  `column:"y2"`
	Found bool    `column:"found"`
	P     float64 `column:"p"`
	// PHolm is P until the verdicts of a sweep are stacked; see [AdjustsVerdicts].
	PHolm       float64 `column:"p_holm"`
	Reason      string  `column:"reason"`
	PDependence float64 `column:"p_dependence"`
	R2First     float64 `column:"r2_1"`
	PFirst      float64 `column:"p_predict1"`
	R2Second    float64 `column:"r2_2"`
	PSecond     float64 `column:"p_predict2"`
	HeldOut     int     `column:"held_out"`
}

// NewVerdict is the row for a verdict.
func NewVerdict(v analysis.Verdict) Verdict {
	first, second := v.Predictions[0], v.Predictions[1]
	return Verdict{
		Y1: first.Trait, Y2: second.Trait, Found: v.Found, P: v.P, PHolm: v.P, Reason: v.Reason, PDependence: v.DependenceP,
		R2First: first.R2, PFirst: first.P, R2Second: second.R2, PSecond: second.P, HeldOut: v.HeldOut,
	}
}

// The columns of a verdict's p-value, in its table and in its printed row.
const (
	pColumn    = "p"
	holmColumn = "p_holm"
)

// Summary is the verdict's printed row, followed by more names and values.
func (v Verdict) Summary(more ...any) []any {
	answer := "not found"
	if v.Found {
		answer = "found"
	}
	return append([]any{"verdict", answer, pColumn, v.P}, more...)
}

// GivesVerdict reports whether the kind's artifacts have a [VerdictFile].
func GivesVerdict(kind *pipeline.Kind) bool { return slices.Contains(kind.Exports, VerdictFile.Name) }

// AdjustsVerdicts, embedded in a kind's settings, applies Holm's adjustment over the cells of a sweep.
type AdjustsVerdicts struct{}

// AmendTable fills in p_holm once the verdicts are stacked.
func (AdjustsVerdicts) AmendTable(file string) func(*table.Table) (*table.Table, error) {
	if file != VerdictFile.Name {
		return nil
	}
	return func(stacked *table.Table) (*table.Table, error) {
		p, err := stacked.Floats(pColumn)
		if err != nil {
			return nil, err
		}
		return stacked.With(table.Float64(holmColumn, analysis.Holm(p))), nil
	}
}

// AmendSummary prints p_holm beside p.
func (AdjustsVerdicts) AmendSummary(output pipeline.Output, summary *pipeline.Summary) {
	if len(summary.Rows) < 2 {
		return
	}
	at := len(output.Axes) + slices.Index(summary.Columns[len(output.Axes):], pColumn)
	p := slices.Repeat([]float64{1}, len(summary.Rows))
	for i, row := range summary.Rows {
		if value, ok := row[at].(float64); ok {
			p[i] = value
		}
	}
	summary.Columns = slices.Insert(summary.Columns, at+1, holmColumn)
	for i, adjusted := range analysis.Holm(p) {
		summary.Rows[i] = slices.Insert(summary.Rows[i], at+1, any(adjusted))
	}
}
