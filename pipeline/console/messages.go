package console

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/pipeline"
)

// Warnings lists what the finished steps have to tell, each message once.
func Warnings(plan *pipeline.Plan) []string {
	return gather(plan.Steps, func(step *pipeline.Step) []string {
		if !step.Done() {
			return nil
		}
		return step.Record.Warnings
	})
}

// Failures lists why steps failed, each cause once.
func Failures(plan *pipeline.Plan) []string {
	return gather(plan.Failures(), func(step *pipeline.Step) []string { return []string{step.Err.Error()} })
}

func gather(steps []*pipeline.Step, messagesOf func(*pipeline.Step) []string) (lines []string) {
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
		lines = append(lines, who+": "+message)
	}
	if len(messages) > shown {
		lines = append(lines, fmt.Sprintf("%d more; provenance.json has them all", len(messages)-shown))
	}
	return lines
}
