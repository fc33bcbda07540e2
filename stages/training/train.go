package training

import (
	"context"
	"errors"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
)

// Train is the kind train.
var Train = pipeline.Kind{
	Name: "train", Version: 1, Settings: &train{},
	Help: "Trains a network to predict a trait from the images: a number by squared error, or a class by cross-entropy. " +
		"It learns from the training rows only, and goes on from a checkpoint after an interrupt.",
	Makes:   []string{artifact.SortNetwork, artifact.SortTraining},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.PredictionsFile.Name}, Heavy: true,
}

type train struct {
	Target artifact.Target `yaml:"target" help:"the trait to predict"`
	Options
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
	network := s.NewNetwork(e)
	result, err := Run(ctx, job, device, s.Training(e, losses.Supervised(network.Spec, network.Target.Criterion())))
	if err != nil {
		return err
	}
	network.Weights = result.Weights
	evaluation, err := Evaluate(ctx, job, device, network, e)
	if err != nil {
		return err
	}
	job.Summarize(evaluation.Summary()...)
	return errors.Join(network.Write(job), evaluation.Write(job))
}
