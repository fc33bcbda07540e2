package training

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/supervised"
)

// Train is the kind train.
var Train = pipeline.Kind{
	Name: "train", Version: 2, Settings: &train{},
	Help: "Trains a network to predict a trait from the images: a number by squared error, or a class by cross-entropy. " +
		"Rows that it does not train on choose its best epoch and its blend with a linear model; test rows have no say. " +
		"It goes on from a checkpoint after an interrupt.",
	Makes:   []string{artifact.SortNetwork, artifact.SortTraining},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.PredictionsFile.Name, artifact.NetworkExport}, Heavy: true,
}

type train struct {
	Target artifact.Target `yaml:"target" help:"the trait to predict"`
	Options
	artifact.ExportsNetwork
}

func (s *train) Check(c *pipeline.Check) error {
	spec, err := s.CheckTraining(trainer.Supervised)
	artifact.DescribeNetwork(c, spec)
	return err
}

func (s *train) Memory() int64 { return s.TrainingMemory(1) }

func (s *train) Run(ctx context.Context, job *pipeline.Job) error {
	return s.WithExamples(ctx, job, s.learn, s.Target)
}

func (s *train) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *Examples) error {
	plan := supervised.NewPlan(s.options(), e.Task(0))
	plan.Hooks, plan.Room = Hooks(job, plan.Images()), job.Room
	fit, err := plan.Fit(ctx, device)
	if err != nil {
		return err
	}
	network := &artifact.Predictor{Network: fit.Network, Target: e.Targets[0].Scale}
	evaluation, err := Evaluate(ctx, job, device, network, &fit.Baseline, e)
	if err != nil {
		return err
	}
	memorized, err := memorizedBy(plan, fit, e)
	if err != nil {
		return err
	}
	job.Summarize(evaluation.Summary()...)
	return errors.Join(network.Write(job), evaluation.Write(job), memorized.Write(job), recordTrainings(job, plan, fit))
}

// recordTrainings stores the first network's history, and notes what was chosen.
func recordTrainings(job *pipeline.Job, plan *supervised.Plan, fit *supervised.Fit) error {
	if len(fit.Results) == 0 {
		return artifact.WriteHistory(job, &trainer.Result{})
	}
	noteSettings(job, plan.Trainings[0])
	var kept []string
	for _, result := range fit.Results {
		kept = append(kept, strconv.Itoa(result.Kept))
	}
	job.Note("kept epochs", strings.Join(kept, ", "))
	job.Note("blend", fmt.Sprintf("%.3g network + %.3g linear", fit.NetworkWeight, fit.LinearWeight))
	return artifact.WriteHistory(job, fit.Results[0])
}

func memorizedBy(plan *supervised.Plan, fit *supervised.Fit, e *Examples) (*artifact.Memorized, error) {
	if plan.Plain {
		return e.Memorized(plan.Trainings[0]), nil
	}
	m, held := &artifact.Memorized{IDs: seq.Pick(e.IDs, plan.Rows)}, fit.OutOfFold
	for i, row := range held.Rows {
		hash, err := artifact.ImageHash(e.ImageSet, row)
		if err != nil {
			return nil, err
		}
		m.OutOfFold = append(m.OutOfFold, artifact.OutOfFoldRow{
			ID: e.IDs[row], Image: hash, First: plan.Folds != nil && i < len(plan.Folds[0]),
			Features: analysis.ToFloat32(held.Features.RowView(i)), Outputs: analysis.ToFloat32(held.Outputs.RowView(i)),
		})
	}
	return e.withInherited(m), nil
}
