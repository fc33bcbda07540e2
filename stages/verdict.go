package stages

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

const verdictFile = "verdict.parquet"

// A verdict is the answer for two traits, with what it rests on.
type verdict struct{ analysis.Verdict }

func judge(traits [2]targetFit, dependenceP float64, folds analysis.Pool) (*verdict, error) {
	v, err := folds.Judge([2]string{traits[0].Label, traits[1].Label}, dependenceP)
	if err != nil {
		return nil, fmt.Errorf("%w; give the split a larger `test` share, or fewer folds", err)
	}
	return &verdict{v}, nil
}

func (v *verdict) table() *table.Table {
	first, second := v.Predictions[0], v.Predictions[1]
	return oneRow(
		"y1", first.Trait, "y2", second.Trait, "found", v.Found, "p", v.P, "p_holm", v.P, "reason", v.Reason,
		"p_dependence", v.DependenceP, "r2_1", first.R2, "p_predict1", first.P, "r2_2", second.R2, "p_predict2", second.P,
		"held_out", v.HeldOut,
	)
}

// summary is the verdict's printed row, followed by more names and values.
func (v *verdict) summary(more ...any) []any {
	answer := "not found"
	if v.Found {
		answer = "found"
	}
	return append([]any{"verdict", answer, "p", v.P}, more...)
}

// adjustsVerdicts gives a kind Holm's adjustment over the cells of a sweep.
type adjustsVerdicts struct{}

// AmendTable fills in p_holm once the verdicts are stacked.
func (adjustsVerdicts) AmendTable(file string) func(*table.Table) *table.Table {
	if file != verdictFile {
		return nil
	}
	return func(stacked *table.Table) *table.Table {
		return stacked.With(table.Float64("p_holm", analysis.Holm(numbersOf(stacked, "p"))))
	}
}

// AmendSummary prints p_holm beside p.
func (adjustsVerdicts) AmendSummary(output pipeline.Output, summary *pipeline.Summary) {
	if len(summary.Rows) < 2 {
		return
	}
	at := len(output.Axes) + slices.Index(summary.Columns[len(output.Axes):], "p")
	p := make([]float64, len(summary.Rows))
	for i, row := range summary.Rows {
		p[i] = row[at].(float64)
	}
	summary.Columns = slices.Insert(summary.Columns, at+1, "p_holm")
	for i, adjusted := range analysis.Holm(p) {
		summary.Rows[i] = slices.Insert(summary.Rows[i], at+1, any(adjusted))
	}
}
