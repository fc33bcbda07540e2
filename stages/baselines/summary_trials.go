package baselines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// trials are all scores of one method, with a member of list for each of scores.
type trials struct {
	list   []analysis.Trial
	scores []artifact.Placed[artifact.GridScore]
}

// readTrials reads a method's scores, each once: its inputs repeat along the axes of other methods' settings.
func (s *summary) readTrials(method []artifact.Scores) (*trials, error) {
	roles := slices.Concat(s.alongAxes(), s.Scenario, s.Repeats)
	settings := settingAxes(method, roles)
	all := &trials{}
	for _, same := range groupInputs(method, func(in artifact.Scores) string { return describeAxes(in, slices.Concat(roles, settings)) }) {
		in := same[0]
		scores, err := in.Read()
		if err != nil {
			return nil, err
		}
		for _, score := range scores {
			score.Setting = strings.TrimSpace(describeAxes(in, settings) + " " + score.Setting)
			all.list = append(all.list, analysis.Trial{Setting: score.Setting, Tunes: s.tunes[describeAxes(in, s.Scenario)], Score: score.ICM})
			all.scores = append(all.scores, artifact.Placed[artifact.GridScore]{Place: placeOf(in, roles), Row: score})
		}
	}
	return all, nil
}

// settingAxes lists the axes that have none of the roles and that change a method's scores.
func settingAxes(method []artifact.Scores, roles []string) (settings []string) {
	var all []string
	for _, value := range method[0].Over {
		all = append(all, value.Axis)
	}
	differ := func(inputs []artifact.Scores) bool {
		return slices.ContainsFunc(inputs, func(in artifact.Scores) bool { return in.Artifact().Digest() != inputs[0].Artifact().Digest() })
	}
	// An axis is dropped only if those that are left still tell all scores apart, as axes that `where` ties together may not.
	left := all
	for _, axis := range all {
		if slices.Contains(roles, axis) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(left), func(name string) bool { return name == axis })
		if slices.ContainsFunc(groupInputs(method, func(in artifact.Scores) string { return describeAxes(in, others) }), differ) {
			settings = append(settings, axis)
		} else {
			left = others
		}
	}
	return settings
}

// groupInputs gathers the inputs with the same key, in the order of their first members.
func groupInputs(inputs []artifact.Scores, key func(artifact.Scores) string) [][]artifact.Scores {
	keys := make([]string, len(inputs))
	for i, in := range inputs {
		keys[i] = key(in)
	}
	numbers, count := analysis.Number(keys)
	groups := make([][]artifact.Scores, count)
	for i, number := range numbers {
		groups[number] = append(groups[number], inputs[i])
	}
	return groups
}

// placeOf is an input's method, with its values of some axes.
func placeOf(in artifact.Scores, axes []string) artifact.Place {
	values := slices.DeleteFunc(slices.Clone(in.Over), func(value pipeline.AxisValue) bool { return !slices.Contains(axes, value.Axis) })
	return artifact.Place{Method: in.Label, Axes: values}
}

// describeAxes is like "z=scale seed=1".
func describeAxes(in artifact.Scores, axes []string) string {
	var parts []string
	for _, value := range placeOf(in, axes).Axes {
		parts = append(parts, fmt.Sprintf("%s=%v", value.Axis, value.Value))
	}
	return strings.Join(parts, " ")
}

// axisTable has a row for each input, and a column for each of the axes.
func axisTable(inputs []artifact.Scores, axes []string) *table.Table {
	rows := make([]*table.Table, len(inputs))
	for i, in := range inputs {
		rows[i] = artifact.AxisRow(placeOf(in, axes).Axes)
	}
	return table.Stack(rows...)
}
