package report

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/stages/artifact"
)

// mostHits is how many of a screen's columns are taken further.
const mostHits = 5

// fullStudy has the stages that follow a screen. A value in capitals stands for that setting of the screen, and @ for its name.
var fullStudy = []string{
	"@y1 target data:DATA split:SPLIT value:VALUE adjust:ADJUST",
	"@y2 target data:DATA split:SPLIT value:$@hit adjust:ADJUST",
	"@net1 train data:DATA split:SPLIT target:@y1",
	"@net2 train data:DATA split:SPLIT target:@y2",
	"@b1 extract network:@net1 data:DATA",
	"@b2 extract network:@net2 data:DATA",
	"@pairs cca a:@b1 b:@b2 split:SPLIT",
	"@z shared cca:@pairs y1:@y1 y2:@y2",
	"@psi surrogate shared:@z",
}

// followUp writes the manifest that takes a screen's best columns through the full study, and gives its command.
func (b *builder) followUp(o pipeline.Output) *nextStep {
	if !slices.Contains(o.Kind.Makes, artifact.SortScreen) {
		return nil
	}
	hits := b.hits(o)
	m, err := manifest.Parse(o.Stage, b.plan.Resolved(), ".", nil)
	prefix := strings.ReplaceAll(o.Stage, "-", "_") + "_"
	if len(hits) == 0 || !b.ok(err) || slices.ContainsFunc(m.Axes, func(a manifest.Axis) bool { return a.Name == prefix+"hit" }) {
		return nil
	}
	screen := m.Stages[slices.IndexFunc(m.Stages, func(s manifest.Stage) bool { return s.Name == o.Stage })]
	m.Axes = append(m.Axes, manifest.Axis{Name: prefix + "hit", Values: hits})
	for _, line := range fullStudy {
		m.Stages = append(m.Stages, stageAfter(screen, strings.Fields(strings.ReplaceAll(line, "@", prefix))))
	}
	last := &m.Stages[len(m.Stages)-1]
	last.Over = screen.Over
	file := o.Stage + "-hits.yaml"
	b.files[file] = m.YAML()
	words := []string{"dcid", "run", filepath.ToSlash(filepath.Join(b.dir, file)), "--only", last.Name}
	if store, _ := filepath.Abs(".dcid"); store != b.plan.Engine.Store.Dir() {
		words = append(words, "--cache", b.plan.Engine.Store.Dir())
	}
	return &nextStep{
		Note: fmt.Sprintf("This takes the best %d through the full study, which gives their surrogates. They were chosen on the same participants, "+
			"so report the q-values from here, and not that study's p-values.", len(hits)),
		Command: shellLine(words),
	}
}

// hits are the expressions of the best discoveries, the first of each cell before the second.
func (b *builder) hits(o pipeline.Output) (values []*manifest.Value) {
	var cells [][]artifact.Screened
	for _, cell := range o.Cells[:min(len(o.Cells), mostCategories)] {
		rows, err := view[artifact.Screen](cell).Read()
		if !b.ok(err) {
			return nil
		}
		cells = append(cells, rows)
	}
	seen := map[string]bool{}
	for rank := range mostHits {
		for _, rows := range cells {
			if rank < len(rows) && rows[rank].Q <= analysis.Level && !seen[rows[rank].Value] && len(values) < mostHits {
				seen[rows[rank].Value], values = true, append(values, manifest.Text(rows[rank].Value))
			}
		}
	}
	return values
}

// stageAfter makes a stage from a line of [fullStudy].
func stageAfter(screen manifest.Stage, words []string) manifest.Stage {
	stage := manifest.Stage{Name: words[0], Run: manifest.Text(words[1]), Settings: &manifest.Value{Shape: manifest.Mapping}}
	for _, word := range words[2:] {
		name, text, _ := strings.Cut(word, ":")
		value := &manifest.Value{Shape: manifest.Scalar, Text: text}
		if text == strings.ToUpper(name) {
			if value = screen.Settings.Get(name); value != nil && name == "split" {
				value = value.AsList()[0]
			}
		}
		if value != nil {
			stage.Settings.Fields = append(stage.Settings.Fields, manifest.Field{Name: name, Value: value})
		}
	}
	return stage
}

var plainWord = regexp.MustCompile(`^[\w./:=,+-]+$`)

// shellLine quotes the words that a POSIX shell would change.
func shellLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
