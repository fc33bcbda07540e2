package uses

import (
	"cmp"
	"context"
	"errors"

	"github.com/dcid/dcid/internal/seq"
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
	Name: "train_independent", Version: 3, Settings: &trainIndependent{},
	Help: "Trains a network as train does, with a penalty on the distance correlation between its features and something else. " +
		"That is another network's features, which stay as they are, or columns such as site or sex, which a probe then tries to read. " +
		"Against columns it has 16 features under `form: auto`, unless told otherwise.",
	Makes:   []string{artifact.SortNetwork, artifact.SortTraining},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.PredictionsFile.Name, artifact.DependenceFile, artifact.NetworkExport}, Heavy: true,
}

// invariantFeatures is the default number of features against columns. Those that the trait does not need only give the columns room to hide.
const invariantFeatures = 16

type trainIndependent struct {
	Target  artifact.Target `yaml:"target" help:"the trait to predict"`
	Against pipeline.Input  `yaml:"against" accepts:"network,features,table" help:"what the features should be independent of"`
	Columns []string        `yaml:"columns" optional:"true" help:"the columns or expressions of a table or of features, each with a penalty of its own; text and class(column) count as classes"`
	layerPenalty
	training.Options
	artifact.ExportsNetwork

	formulas []*formula.Formula
	// frozen has the other network's layer for each penalised one.
	frozen []arch.Tap
}

func (s *trainIndependent) Check(c *pipeline.Check) error {
	if s.settle(); s.auto() && s.Columns != nil && !s.Init.Given() {
		s.Features = cmp.Or(s.Features, invariantFeatures)
	}
	own, err := s.checkLayer(c, &s.Options)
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
			err = s.matchLayers(own, spec)
		}
	case s.Against.Is(artifact.SortTable) && len(s.Columns) == 0:
		return pipeline.Errorf("against", "is a table; say which of its `columns` to use, such as [site, sex]")
	default:
		s.formulas, err = expression.CheckColumns("columns", s.Columns, artifact.Table{Input: &s.Against})
	}
	return err
}

// matchLayers gives each penalised layer the other network's at the same share of its depth.
func (s *trainIndependent) matchLayers(own, other arch.Spec) error {
	ours, err1 := s.apartTaps(own)
	theirs, err2 := s.apartTaps(other)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	for i := range ours {
		s.frozen = append(s.frozen, theirs[((i+1)*len(theirs)-1)/len(ours)])
	}
	return nil
}

// penalty sets the network apart from another's values, or keeps columns out of one layer.
func (s *trainIndependent) penalty(spec arch.Spec) (losses.Penalty, error) {
	if s.formulas == nil {
		return s.apart(fixedWeight, spec)
	}
	penalty := s.on(nuisanceWeight, s.tap())
	penalty.Whiten = s.auto()
	return penalty, nil
}

// Memory allows for two copies of another network's values.
func (s *trainIndependent) Memory() int64 {
	bytes := s.TrainingMemory(1)
	for _, tap := range s.frozen {
		bytes += 2 * 4 * int64(tap.Most) * int64(s.Data.Table().Rows())
	}
	return bytes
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
	penalty, err := s.penalty(network.Spec)
	if err != nil {
		return err
	}
	t := s.Training(complete, losses.Independent(network.Spec, network.Target.Criterion(), penalty, widths...))
	result, err := training.Run(ctx, job, device, t)
	if err != nil {
		return err
	}
	network.Weights = result.Weights.Part(losses.NetworkScope)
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
	left := make([]artifact.NuisanceDependence, len(nuisances))
	for i, v := range nuisances {
		left[i] = artifact.NuisanceDependence{Against: v.name, Part: part, Probed: notProbed}
		if left[i].Dependence, err = measureDependence(ctx, job, len(rows), own, v.measured(rows)); err != nil {
			return err
		}
		printed := []any{"against", v.name, "rstar", left[i].RStar}
		if s.formulas != nil {
			y, values := v.trait(rows)
			if left[i].Probed, err = measureProbe(ctx, device, own, seq.Pick(e.Groups, rows), y, values); err != nil {
				return err
			}
			printed = append(printed, artifact.Fields(left[i].Probed)...)
		}
		job.Summarize(evaluation.Summary(printed...)...)
	}
	return errors.Join(network.Write(job), evaluation.Write(job), e.Memorized(t).Write(job), artifact.NuisanceDependenceFile.Write(job, left...))
}
