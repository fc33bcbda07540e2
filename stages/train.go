package stages

import (
	"context"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
)

var trainKind = pipeline.Kind{
	Name: "train", Version: 1, Settings: &train{},
	Help: "Trains a network to predict a trait from the images: a number by squared error, or a class by cross-entropy. " +
		"It learns from the training rows only, and goes on from a checkpoint after an interrupt.",
	Makes: []string{"network"}, Exports: []string{historyFile, fitFile, predictionsFile}, Heavy: true,
}

type train struct {
	Target pipeline.Input `yaml:"target" accepts:"target" help:"the trait to predict"`
	trainOptions
}

func (s *train) Check(c *pipeline.Check) (err error) {
	c.Output.Detail, err = s.checkTraining(trainer.Supervised)
	return err
}

func (s *train) Memory() int64 { return s.trainingMemory(1) }

func (s *train) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn, &s.Target)
}

func (s *train) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	network := s.newNetwork(e)
	result, err := runTraining(ctx, job, device, s.training(e, losses.Supervised(network.Spec, network.Target.criterion())))
	if err != nil {
		return err
	}
	network.Weights = result.Weights
	return network.writeWithFit(ctx, job, device, e)
}
