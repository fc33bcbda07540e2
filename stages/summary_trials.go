package stages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// trials are all scores of one method, with a member of list for each row of scores.
type trials struct {
	list   []analysis.Trial
	scores *table.Table
}

// readTrials reads a method's scores, each once: its inputs repeat along the axes of other methods' settings.
func (s *summary) readTrials(method pipeline.Inputs) (*trials, error) {
	roles := slices.Concat(s.alongAxes(), s.Scenario, s.Repeats)
	settings := settingAxes(method, roles)
	all := &trials{}
	var tables []*table.Table
	for _, same := range groupInputs(method, func(in *pipeline.Input) string { return describeAxes(in, slices.Concat(roles, settings)) }) {
		in := same[0]
		scores, err := table.ReadParquet(in.Artifact().Path(scoresFile))
		if err != nil {
			return nil, err
		}
		names := make([]string, scores.Len())
		if scores.Has(settingColumn) {
			copy(names, columnOf(scores, settingColumn).Strings())
		}
		for row, score := range numbersOf(scores, "icm") {
			names[row] = strings.TrimSpace(describeAxes(in, settings) + " " + names[row])
			all.list = append(all.list, analysis.Trial{Setting: names[row], Tunes: s.tunes[describeAxes(in, s.Scenario)], Score: score})
		}
		place := oneRow(append([]any{"method", in.Label}, axisFields(in, roles)...)...).Take(make([]int, scores.Len()))
		tables = append(tables, place.With(table.Text(settingColumn, names)).With(scores.Without(settingColumn).Columns()...))
	}
	all.scores = table.Stack(tables...)
	return all, nil
}

// settingAxes lists the axes that have none of the roles and that change a method's scores.
func settingAxes(method pipeline.Inputs, roles []string) (settings []string) {
	var all []string
	for _, value := range method[0].Over {
		all = append(all, value.Axis)
	}
	differ := func(inputs pipeline.Inputs) bool {
		return slices.ContainsFunc(inputs, func(in *pipeline.Input) bool { return in.Artifact().Digest() != inputs[0].Artifact().Digest() })
	}
	// An axis is dropped only if those that are left still tell all scores apart, as axes that `where` ties together may not.
	left := all
	for _, axis := range all {
		if slices.Contains(roles, axis) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(left), func(name string) bool { return name == axis })
		if slices.ContainsFunc(groupInputs(method, func(in *pipeline.Input) string { return describeAxes(in, others) }), differ) {
			settings = append(settings, axis)
		} else {
			left = others
		}
	}
	return settings
}

// groupInputs gathers the inputs with the same key, in the order of their first members.
func groupInputs(inputs pipeline.Inputs, key func(*pipeline.Input) string) []pipeline.Inputs {
	keys := make([]string, len(inputs))
	for i, in := range inputs {
		keys[i] = key(in)
	}
	numbers, count := analysis.Number(keys)
	groups := make([]pipeline.Inputs, count)
	for i, number := range numbers {
		groups[number] = append(groups[number], inputs[i])
	}
	return groups
}

// axisFields is the names and values of some axes, at an input.
func axisFields(in *pipeline.Input, axes []string) (namesAndValues []any) {
	for _, value := range in.Over {
		if !slices.Contains(axes, value.Axis) {
			continue
		}
		if whole, ok := value.Value.(int64); ok {
			value.Value = int(whole)
		}
		namesAndValues = append(namesAndValues, value.Axis, value.Value)
	}
	return namesAndValues
}

// describeAxes is like "z=scale seed=1".
func describeAxes(in *pipeline.Input, axes []string) string {
	var parts []string
	for pair := range slices.Chunk(axisFields(in, axes), 2) {
		parts = append(parts, fmt.Sprintf("%s=%v", pair[0], pair[1]))
	}
	return strings.Join(parts, " ")
}

// axisTable has a row for each input, and a column for each of the axes.
func axisTable(inputs pipeline.Inputs, axes []string) *table.Table {
	rows := make([]*table.Table, len(inputs))
	for i, in := range inputs {
		rows[i] = oneRow(axisFields(in, axes)...)
	}
	return table.Stack(rows...)
}
