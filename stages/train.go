package stages

import (
	"context"

	"github.com/dcid/dcid/pipeline"
)

var trainKind = pipeline.Kind{
	Name: "train", Version: 1, Settings: &train{},
	Help: "Trains a network to predict a trait from the images. " +
		"It learns from the training rows only, and goes on from a checkpoint after an interrupt.",
	Makes: []string{"network"}, Exports: []string{historyFile, fitFile, predictionsFile}, Heavy: true,
}

type train struct {
	Target pipeline.Input `yaml:"target" accepts:"target" help:"the trait to predict"`
	trainOptions
}

func (s *train) Check(c *pipeline.Check) (err error) {
	c.Output.Detail, err = s.checkTraining()
	return err
}

func (s *train) Memory() int64 { return s.trainingMemory(1) }

func (s *train) Run(ctx context.Context, job *pipeline.Job) error {
	e, err := s.openExamples(job, &s.Target)
	if err != nil {
		return err
	}
	defer e.Close()
	device, err := openDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()

	network := &storedNetwork{Target: e.targets[0].targetFit}
	if len(network.Target.Classes) > 0 {
		return pipeline.Errorf("target", "%s has classes, and train needs a number", network.Target.Label)
	}
	network.Spec = s.spec(e.Shape(), 1)
	result, err := runTraining(ctx, job, device, s.training(e, network.Spec.Regression))
	if err != nil {
		return err
	}
	network.Weights = result.Weights
	if err := network.write(job); err != nil {
		return err
	}
	return writeFit(ctx, job, device, network, e)
}
