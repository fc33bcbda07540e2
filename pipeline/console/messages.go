package console

import (
	"fmt"
	"io"
	"slices"

	"github.com/dcid/dcid/pipeline"
)

// Warnings writes what the finished steps have to tell, each message once.
func Warnings(w io.Writer, plan *pipeline.Plan) {
	report(w, "warning", plan.Steps, func(step *pipeline.Step) []string {
		if !step.Done() {
			return nil
		}
		return step.Record.Warnings
	})
}

// Failures writes why steps failed, each cause once.
func Failures(w io.Writer, plan *pipeline.Plan) {
	report(w, "error", plan.Failures(), func(step *pipeline.Step) []string { return []string{step.Err.Error()} })
}

func report(w io.Writer, heading string, steps []*pipeline.Step, messagesOf func(*pipeline.Step) []string) {
	const shown = 30
	var messages []string
	tellers := map[string][]*pipeline.Step{}
	for _, step := range steps {
		for _, message := range messagesOf(step) {
			if tellers[message] == nil {
				messages = append(messages, message)
			}
			if told := tellers[message]; !slices.Contains(told[max(len(told)-1, 0):], step) {
				tellers[message] = append(told, step)
			}
		}
	}
	for _, message := range messages[:min(len(messages), shown)] {
		who := tellers[message][0].String()
		if others := len(tellers[message]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		Lines(w, fmt.Sprintf("%s: %s: %s", heading, who, message))
	}
	if len(messages) > shown {
		fmt.Fprintf(w, "%s: %d more; provenance.json has them all\n", heading, len(messages)-shown)
	}
}
