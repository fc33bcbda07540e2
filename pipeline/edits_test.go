package pipeline_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// randomStage draws a stage that reads only the sheet and the stages before it.
// The choices are few, so that edits often come near something in the store.
func randomStage(t *rapid.T, position int) string {
	one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	choices := []func() string{
		func() string { return fmt.Sprintf("text, value: %s, times: %s", one("a", "aa", "$k"), one("1", "2")) },
		func() string { return "pick, data: data, column: " + one("age", "weight") },
		func() string { return "shout, files: " + one(`"scans/{id}.txt"`, "scans/*.txt", "scans/a.txt") },
	}
	if position > 0 {
		earlier := func() string { return fmt.Sprint("s", rapid.IntRange(0, position-1).Draw(t, "input")) }
		choices = append(choices,
			func() string { return fmt.Sprintf("grind, data: %s, rounds: 0, rate: %s", earlier(), one("1", "2")) },
			func() string {
				return fmt.Sprintf("join, parts: [%s, %s], aside: %s", earlier(), earlier(), one("null", earlier()))
			},
			func() string { return fmt.Sprintf("join, parts: {%s: %s}, over: k", one("x", "y"), earlier()) },
			func() string { return "trace, join: " + earlier() })
	}
	return fmt.Sprintf("  s%d: {run: %s}", position, choices[rapid.IntRange(0, len(choices)-1).Draw(t, "kind")]())
}

func contents(result *pipelinetest.Result) map[string]string {
	texts := map[string]string{}
	for _, output := range result.Plan.Outputs() {
		for _, cell := range output.Cells {
			texts[fmt.Sprint(output.Stage, cell.Values)] = toy.Text(cell.Artifact)
		}
	}
	return texts
}

func TestAnyEditGivesWhatAnEmptyStoreGives(t *testing.T) {
	warm := newStudy(t) // It keeps its store through all cases.
	stages, axis := make([]string, 5), "[a, b]"
	rapid.Check(t, func(r *rapid.T) {
		word := rapid.SampledFrom([]string{"a", "aa", "A"})
		for i := range stages {
			if stages[i] == "" || rapid.Bool().Draw(r, "edit") {
				stages[i] = randomStage(r, i)
			}
		}
		switch rapid.IntRange(0, 3).Draw(r, "input") {
		case 0:
			warm.Write("people.txt", fmt.Sprintf("age=%s weight=%s", word.Draw(r, "age"), word.Draw(r, "weight")))
		case 1:
			warm.Write("scans/"+rapid.SampledFrom([]string{"a", "b", "c"}).Draw(r, "scan")+".txt", word.Draw(r, "content"))
		case 2:
			_ = os.Remove(filepath.Join(warm.Dir, "scans", "b.txt"))
		case 3:
			axis = rapid.SampledFrom([]string{"[a]", "[b, a]", "[a, aa]", "[1, a]", `["1", a]`}).Draw(r, "axis")
		}
		text := "matrix: {k: " + axis + "}\nstages:\n  data: {run: sheet, path: people.txt}\n" + strings.Join(stages, "\n")
		cold := pipelinetest.New(t, toy.Kinds)
		cold.Dir = warm.Dir
		if got, want := contents(warm.Run(text)), contents(cold.Run(text)); !maps.Equal(got, want) {
			r.Fatalf("%s\n got %v\nwant %v", text, got, want)
		}
		if again := warm.Run(text); slices.ContainsFunc(again.Plan.Steps, func(s *pipeline.Step) bool { return s.State != pipeline.Cached }) {
			r.Fatalf("%s\n%v ran again", text, again.Ran)
		}
	})
}
