package stages

import (
	"context"
	"errors"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

var trainIndependentKind = pipeline.Kind{
	Name: "train_independent", Version: 1, Settings: &trainIndependent{},
	Help: "Trains a network as train does, with a penalty on the distance correlation between its features and something else. " +
		"That is another network's features, which stay as they are, or columns such as site or sex.",
	Makes: []string{"network"}, Exports: []string{historyFile, fitFile, predictionsFile, dependenceFile}, Heavy: true,
}

type trainIndependent struct {
	Target  pipeline.Input `yaml:"target" accepts:"target" help:"the trait to predict"`
	Against pipeline.Input `yaml:"against" accepts:"network,features,table" help:"what the features should be independent of"`
	Columns []string       `yaml:"columns" optional:"true" help:"the columns or expressions of a table or of features, each with a penalty of its own; text and class(column) count as classes"`
	layerPenalty
	trainOptions

	formulas []*formula.Formula
	frozen   int // the values that the other network gives for an image
}

func (s *trainIndependent) Check(c *pipeline.Check) error {
	err := s.checkLayer(c, &s.trainOptions)
	if err != nil {
		return err
	}
	switch {
	case s.Against.Is("network") && s.Columns != nil:
		return pipeline.Errorf("columns", "is for a table or features, and `against` is a network")
	case s.Against.Is("network"):
		var spec arch.Spec
		if spec, err = checkNetwork("against", &s.Against, &s.Data); err == nil {
			s.frozen, err = tapColumns(spec, s.tap())
		}
	case s.Against.Is("table") && len(s.Columns) == 0:
		return pipeline.Errorf("against", "is a table; say which of its `columns` to use, such as [site, sex]")
	default:
		s.formulas, err = checkExpressions("columns", s.Columns, &s.Against)
	}
	return err
}

// Memory allows for two copies of another network's values.
func (s *trainIndependent) Memory() int64 {
	return s.trainingMemory(1) + 2*4*int64(s.frozen)*int64(s.Data.Description().Rows)
}

func (s *trainIndependent) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn, &s.Target)
}

func (s *trainIndependent) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	nuisances, err := s.readNuisances(ctx, job, device, e)
	if err != nil {
		return err
	}
	complete, widths, err := withNuisances(job, e, nuisances)
	if err != nil {
		return err
	}
	network := s.newNetwork(e)
	training := s.training(complete, losses.Independent(network.Spec, network.Target.criterion(), s.penalty(), widths...))
	result, err := runTraining(ctx, job, device, training)
	if err != nil {
		return err
	}
	network.Weights = result.Weights
	fit, predictions, err := network.score(ctx, job, device, e)
	if err != nil {
		return err
	}
	part, rows := complete.lastPart()
	own, err := network.layerValues(ctx, device, s.tap(), e.imageSet, rows, nil)
	if err != nil {
		return err
	}
	var left []*table.Table
	for _, v := range nuisances {
		measured, err := measureDependence(ctx, job, len(rows), own, v.rows(rows))
		if err != nil {
			return err
		}
		left = append(left, oneRow(measured.after("against", v.name, "part", part)...))
		network.summarize(job, fit, "against", v.name, "R*", measured.rstar)
	}
	return errors.Join(network.write(job), fit.WriteParquet(job.Path(fitFile)), predictions.WriteParquet(job.Path(predictionsFile)),
		table.Stack(left...).WriteParquet(job.Path(dependenceFile)))
}
