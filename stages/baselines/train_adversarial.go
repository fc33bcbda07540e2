package baselines

import (
	"context"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

// TrainAdversarial is the kind train_adversarial.
var TrainAdversarial = pipeline.Kind{
	Name: "train_adversarial", Version: 3, Settings: &trainAdversarial{},
	Help: "Trains the baseline adversarial MTL: a network for each of two traits, with half of its features private and half shared. " +
		"A discriminator guesses the trait from the shared half, through a reversed gradient. " +
		"It keeps the heads, and the mean of the two shared halves on the held-out rows.",
	Makes:   []string{artifact.SortMultitask, artifact.SortFeatures},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.FeaturesFile, artifact.NetworkExport}, Heavy: true,
}

type trainAdversarial struct {
	trainMultitask
	Gamma             float64 `yaml:"gamma" default:"0.01" min:"0" max:"1e6" help:"the weight of the squared correlations between private and shared features"`
	Lambda            float64 `yaml:"lambda" default:"0.05" min:"0" max:"1e6" help:"the weight of the discriminator's reversed gradient"`
	DiscriminatorRate float64 `yaml:"discriminator_rate" default:"0.001" min:"1e-9" max:"1" help:"the discriminator's learning rate, or its peak"`
}

func (s *trainAdversarial) Check(c *pipeline.Check) error {
	if _, err := s.CheckTraining(trainer.Multitask); err != nil {
		return err
	}
	if s.Features%2 != 0 {
		return pipeline.Errorf("features", "%d cannot be cut into a private and a shared half; give an even number", s.Features)
	}
	artifact.DescribeTable(c, artifact.FeatureNames(artifact.FeaturePrefix, s.Features/2), 0)
	return nil
}

func (s *trainAdversarial) Memory() int64 { return s.TrainingMemory(2) }

func (s *trainAdversarial) Run(ctx context.Context, job *pipeline.Job) error {
	return s.WithExamples(ctx, job, s.learn, s.Y1, s.Y2)
}

func (s *trainAdversarial) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) error {
	t := s.Training(e, nil)
	model := losses.Adversarial{Spec: s.Spec(e.Shape(), 1), Reversal: s.Lambda, Orthogonality: s.Gamma, RateFactor: s.DiscriminatorRate / t.Rate}
	return learnMultitask(ctx, job, device, e, t, model.Spec, model)
}

// Export implements [pipeline.Exporter].
func (*trainAdversarial) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	return artifact.Multitask{Input: a.Input()}.Export(ctx, func(spec arch.Spec) nn.Function { return losses.Adversarial{Spec: spec}.Shared }, dir)
}
