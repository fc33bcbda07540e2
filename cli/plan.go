package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
)

func planCommand(kinds []pipeline.Kind) *cobra.Command {
	s := &study{engine: pipeline.Engine{Kinds: kinds}}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "plan MANIFEST",
		Short: "Show what a run would do, and why",
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := s.survey(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printPlanJSON(plan)
			}
			printPlan(plan)
			return nil
		},
	}
	s.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object in place of the tables")
	return cmd
}

// survey plans a manifest and asks the store about its steps.
func (s *study) survey(ctx context.Context, name string) (*pipeline.Plan, error) {
	display := messages.display()
	defer display.Close()
	s.engine.Observer = display
	plan, err := s.plan(ctx, name)
	if err != nil {
		return nil, err
	}
	return plan, plan.Survey(ctx, plan.Steps)
}

func printPlan(plan *pipeline.Plan) {
	reasons := plan.Reasons()
	steps := [][]string{{"STATE", "STEP", "KIND", "WHY"}}
	counts := map[*pipeline.Kind]map[pipeline.State]int{}
	var kinds []*pipeline.Kind
	for _, step := range plan.Steps {
		steps = append(steps, []string{string(step.State), step.String(), step.Kind.Name, reasons[step]})
		if counts[step.Kind] == nil {
			counts[step.Kind], kinds = map[pipeline.State]int{}, append(kinds, step.Kind)
		}
		counts[step.Kind][step.State]++
	}
	console.Table(os.Stdout, "", steps)
	fmt.Println()
	if len(plan.Manifest.Axes) > 0 {
		totals := [][]string{{"KIND", "STEPS", "CACHED", "TO RUN", "WAITING"}}
		for _, kind := range kinds {
			cached, toRun, waiting := counts[kind][pipeline.Cached], counts[kind][pipeline.ToRun], counts[kind][pipeline.Waiting]
			totals = append(totals, []string{kind.Name, fmt.Sprint(cached + toRun + waiting), fmt.Sprint(cached), fmt.Sprint(toRun), fmt.Sprint(waiting)})
		}
		console.Table(os.Stdout, "", totals)
		fmt.Println()
	}
	fmt.Printf("%d steps: %d cached, %d to run, %d waiting\n",
		len(plan.Steps), plan.Count(pipeline.Cached), plan.Count(pipeline.ToRun), plan.Count(pipeline.Waiting))
}

func printPlanJSON(plan *pipeline.Plan) error {
	reasons := plan.Reasons()
	steps := make([]map[string]any, len(plan.Steps))
	for i, step := range plan.Steps {
		axes := map[string]any{}
		for _, value := range step.Values {
			axes[value.Axis] = value.Value
		}
		steps[i] = map[string]any{
			"stage": step.Stage, "axes": axes, "kind": step.Kind.Name, "recipe": step.Recipe, "state": step.State, "reason": reasons[step],
		}
	}
	return printJSON(map[string]any{
		"cached": plan.Count(pipeline.Cached), "to_run": plan.Count(pipeline.ToRun), "waiting": plan.Count(pipeline.Waiting), "steps": steps,
	})
}
