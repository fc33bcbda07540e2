package uses

import (
	"context"
	"errors"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/supervised"
)

// TrainIndependent is the kind train_independent.
var TrainIndependent = pipeline.Kind{
	Name: "train_independent", Version: 2, Settings: &trainIndependent{},
	Help: "Trains a network as train does, with a penalty on the distance correlation between its features and something else. " +
		"That is another network's features, which stay as they are, or columns such as site or sex.",
	Makes:   []string{artifact.SortNetwork, artifact.SortTraining},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.PredictionsFile.Name, artifact.DependenceFile, artifact.NetworkExport}, Heavy: true,
}

type trainIndependent struct {
	Target  artifact.Target `yaml:"target" help:"the trait to predict"`
	Against pipeline.Input  `yaml:"against" accepts:"network,features,table" help:"what the features should be independent of"`
	Columns []string        `yaml:"columns" optional:"true" help:"the columns or expressions of a table or of features, each with a penalty of its own; text and class(column) count as classes"`
	layerPenalty
	training.Options
	artifact.ExportsNetwork

	formulas []*formula.Formula
	frozen   int // the values that the other network gives for an image
}

func (s *trainIndependent) Check(c *pipeline.Check) error {
	err := s.checkLayer(c, &s.Options)
	if err != nil {
		return err
	}
	network, isNetwork := artifact.As[artifact.Network](&s.Against)
	switch {
	case isNetwork && s.Columns != nil:
		return pipeline.Errorf("columns", "is for a table or features, and `against` is a network")
	case isNetwork:
		var spec arch.Spec
		if spec, err = network.CheckImages("against", s.Data); err == nil {
			s.frozen, err = training.TapColumns(spec, s.tap())
		}
	case s.Against.Is(artifact.SortTable) && len(s.Columns) == 0:
		return pipeline.Errorf("against", "is a table; say which of its `columns` to use, such as [site, sex]")
	default:
		s.formulas, err = expression.CheckColumns("columns", s.Columns, artifact.Table{Input: &s.Against})
	}
	return err
}

// Memory allows for two copies of another network's values.
func (s *trainIndependent) Memory() int64 {
	return s.TrainingMemory(1) + 2*4*int64(s.frozen)*int64(s.Data.Table().Rows())
}

func (s *trainIndependent) Run(ctx context.Context, job *pipeline.Job) error {
	return s.WithExamples(ctx, job, s.learn, s.Target)
}

func (s *trainIndependent) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) error {
	nuisances, err := s.readNuisances(ctx, job, device, e)
	if err != nil {
		return err
	}
	complete, widths, err := withNuisances(job, e, nuisances)
	if err != nil {
		return err
	}
	network := s.NewNetwork(e)
	t := s.Training(complete, losses.Independent(network.Spec, network.Target.Criterion(), s.penalty(), widths...))
	result, err := training.Run(ctx, job, device, t)
	if err != nil {
		return err
	}
	network.Weights = result.Weights
	baseline, err := supervised.Baseline(ctx, complete.Task(0))
	if err != nil {
		return err
	}
	evaluation, err := training.Evaluate(ctx, job, device, network, &baseline, e)
	if err != nil {
		return err
	}
	part, rows := lastPart(complete)
	own, err := training.LayerValues(ctx, device, &network.Network, s.tap(), e.ImageSet, rows, nil)
	if err != nil {
		return err
	}
	var left []artifact.NuisanceDependence
	for _, v := range nuisances {
		measured, err := measureDependence(ctx, job, len(rows), own, v.rows(rows))
		if err != nil {
			return err
		}
		left = append(left, artifact.NuisanceDependence{Against: v.name, Part: part, Dependence: measured})
		job.Summarize(evaluation.Summary("against", v.name, "rstar", measured.RStar)...)
	}
	return errors.Join(network.Write(job), evaluation.Write(job), e.Memorized(t).Write(job), artifact.NuisanceDependenceFile.Write(job, left...))
}
