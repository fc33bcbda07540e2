package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

var demographic = regexp.MustCompile(`(?i)(^|[^a-z])(age|sex|gender|site|scanner|diagnosis|dx|group|education|handedness|ethnicity|race|bmi)($|[^a-z])`)

const (
	mostCharacteristics = 16
	// A column with up to mostLevels values is counted by value, and a number needs fewer than fewNumbers for that.
	mostLevels, fewNumbers = 12, 4
)

// demographics describes the rows that the first split divided, or that a model was scored in: by the columns that the traits
// were made from, and by those with a name such as age or sex.
func (b *builder) demographics() *grid {
	at := slices.IndexFunc(b.plan.Steps, func(s *pipeline.Step) bool {
		return s.Done() && (s.Artifact().Is(artifact.SortSplit) || s.Artifact().Is(artifact.SortSurrogate))
	})
	if at < 0 {
		return nil
	}
	step := b.plan.Steps[at]
	data := artifact.Table{Input: step.Inputs()[0].Artifact().Input()}
	if !data.Is(artifact.SortTable) {
		return nil
	}
	t, err := data.Read(b.characteristics(data.Columns())...)
	if split, ok := artifact.As[artifact.Split](step.Artifact().Input()); ok && err == nil {
		var parts *artifact.Partition
		if parts, err = split.Read(); err == nil {
			t = t.Take(table.Lookup(parts.IDs, t.IDs()))
		}
	}
	if !b.ok(err) {
		return nil
	}
	summary := pipeline.Summary{Columns: []string{"characteristic", "mean (SD) or n (%)", "range", "missing"}}
	summary.Rows = [][]any{{"Number of " + b.noun, fmt.Sprint(t.Len()), "", ""}}
	for _, c := range t.Columns()[1:] {
		summary.Rows = append(summary.Rows, describeColumn(c)...)
	}
	return newGrid(summary, 0)
}

func (b *builder) characteristics(columns []string) []string {
	used := map[string]bool{}
	for _, step := range b.plan.Steps {
		if step.Done() && step.Artifact().Is(artifact.SortTarget) {
			for _, name := range artifact.ColumnsRead(step) {
				used[name] = true
			}
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return name == table.ID || !used[name] && !demographic.MatchString(name) })
	return chosen[:min(len(chosen), mostCharacteristics)]
}

func describeColumn(c table.Column) (rows [][]any) {
	counts, known := map[string]int{}, 0
	for row := range c.Len() {
		if c.IsNull(row) {
			continue
		}
		if known++; c.Kind() == table.KindText || len(counts) < fewNumbers { // Further numbers change nothing.
			counts[c.String(row)]++
		}
	}
	missing := fmt.Sprint(c.Len() - known)
	values := slices.DeleteFunc(slices.Clone(c.Numbers()), math.IsNaN)
	switch numeric := c.Kind() != table.KindText || len(values) == known; {
	case numeric && len(counts) >= fewNumbers:
		mean, sd := stat.MeanStdDev(values, nil)
		digits := max(0, min(6, 2-int(math.Floor(math.Log10(sd)))))
		return [][]any{{c.Name(), fmt.Sprintf("%.*f (%.*f)", digits, mean, digits, sd), fmt.Sprintf("%.*f to %.*f", digits, floats.Min(values), digits, floats.Max(values)), missing}}
	case len(counts) > mostLevels || known == 0:
		return [][]any{{c.Name(), fmt.Sprintf("%d values", len(counts)), "", missing}}
	}
	for level, count := range counts {
		rows = append(rows, []any{c.Name() + ": " + level, fmt.Sprintf("%d (%.0f%%)", count, 100*float64(count)/float64(known)), "", ""})
	}
	slices.SortFunc(rows, func(x, y []any) int { return strings.Compare(fmt.Sprint(x[0]), fmt.Sprint(y[0])) })
	rows[0][3] = missing
	return rows
}
