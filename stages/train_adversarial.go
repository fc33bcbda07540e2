package stages

import (
	"context"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
)

var trainAdversarialKind = pipeline.Kind{
	Name: "train_adversarial", Version: 1, Settings: &trainAdversarial{},
	Help: "Trains the baseline adversarial MTL: a network for each of two traits, with half of its features private and half shared. " +
		"A discriminator guesses the trait from the shared half, through a reversed gradient. " +
		"It keeps the heads, and the mean of the two shared halves on the held-out rows.",
	Makes: []string{"multitask", "features"}, Exports: []string{historyFile, fitFile, featuresFile}, Heavy: true,
}

type trainAdversarial struct {
	trainMultitask
	Gamma             float64 `yaml:"gamma" default:"0.01" min:"0" max:"1e6" help:"the weight of the squared correlations between private and shared features"`
	Lambda            float64 `yaml:"lambda" default:"0.05" min:"0" max:"1e6" help:"the weight of the discriminator's reversed gradient"`
	DiscriminatorRate float64 `yaml:"discriminator_rate" default:"0.001" min:"1e-9" max:"1" help:"the discriminator's learning rate, or its peak"`
}

func (s *trainAdversarial) Check(c *pipeline.Check) error {
	if _, err := s.checkTraining(trainer.Multitask); err != nil {
		return err
	}
	if s.Features%2 != 0 {
		return pipeline.Errorf("features", "%d cannot be cut into a private and a shared half; give an even number", s.Features)
	}
	c.Output.Columns = featureNames("f", s.Features/2)
	return nil
}

func (s *trainAdversarial) Memory() int64 { return s.trainingMemory(2) }

func (s *trainAdversarial) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn, &s.Y1, &s.Y2)
}

func (s *trainAdversarial) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	t := s.training(e, nil)
	model := losses.Adversarial{Spec: s.spec(e.Shape(), 1), Reversal: s.Lambda, Orthogonality: s.Gamma, RateFactor: s.DiscriminatorRate / t.Rate}
	return learnMultitask(ctx, job, device, e, t, model)
}
