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
type verdict struct {
	analysis.Verdict
	dependenceP float64
	predictions [2]analysis.Prediction
	heldOut     int
}

// judge gives one verdict from the rows of one or more fits, each a table like
// sharedRowsFile. A row that several fits held out counts once.
func judge(traits [2]targetFit, dependenceP float64, fits []*table.Table) (*verdict, error) {
	var held []*table.Table
	for _, rows := range fits {
		held = append(held, heldOutRows(rows))
	}
	t := meanByID(held, "y1", "y2", "predicted1", "predicted2")
	if t.Len() < fewestScoredRows {
		return nil, fmt.Errorf("%d test rows have features and both traits, and a verdict needs %d; give the split a larger `test` share, or fewer folds",
			t.Len(), fewestScoredRows)
	}
	groups, _ := analysis.Number(columnOf(t, "group").Strings())
	v := &verdict{dependenceP: dependenceP, heldOut: t.Len()}
	for i, n := range []string{"1", "2"} {
		v.predictions[i] = analysis.ScorePrediction(traits[i].Label, numbersOf(t, "predicted"+n), numbersOf(t, "y"+n), groups)
	}
	v.Verdict = analysis.Judge(dependenceP, v.predictions[0], v.predictions[1])
	return v, nil
}

func (v *verdict) table() *table.Table {
	first, second := v.predictions[0], v.predictions[1]
	return oneRow(
		"y1", first.Trait, "y2", second.Trait, "found", v.Found, "p", v.P, "p_holm", v.P, "reason", v.Reason,
		"p_dependence", v.dependenceP, "r2_1", first.R2, "p_predict1", first.P, "r2_2", second.R2, "p_predict2", second.P,
		"held_out", v.heldOut,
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
