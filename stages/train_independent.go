package stages

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/formula"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

var trainIndependentKind = pipeline.Kind{
	Name: "train_independent", Version: 1, Settings: &trainIndependent{},
	Help: "Trains a network as train does, with a penalty on the distance correlation between its features and something else. " +
		"That is another network's features, which stay as they are, or columns such as site or sex.",
	Makes: []string{"network"}, Exports: []string{historyFile, fitFile, predictionsFile, dependenceFile}, Heavy: true,
}

// mostPenalized bounds the values that a penalised layer gives for an image.
const mostPenalized = 1024

// penalizedLayer is the setting that picks the layer under a penalty.
type penalizedLayer struct {
	Layer string `yaml:"layer" default:"features" help:"the layer that is penalised, in both networks if there are two; an inner layer is summed over neighbouring pixels, down to 1,024 values"`
}

func (l penalizedLayer) tap() trainer.Tap { return trainer.Tap{Layer: l.Layer, Most: mostPenalized} }

// checkPenalized checks a training, this layer of its network, and then its penalty.
func (l penalizedLayer) checkPenalized(c *pipeline.Check, o *trainOptions, checkPenalty func(*trainOptions) error) error {
	spec, err := o.checkTraining()
	if err != nil {
		return err
	}
	c.Output.Detail = spec
	if _, err := tapColumns(buildable(spec), l.tap()); err != nil {
		return err
	}
	return checkPenalty(o)
}

type trainIndependent struct {
	Target  pipeline.Input `yaml:"target" accepts:"target" help:"the trait to predict"`
	Against pipeline.Input `yaml:"against" accepts:"network,features,table" help:"what the features should be independent of"`
	Columns []string       `yaml:"columns" optional:"true" help:"the columns or expressions of a table or of features, each with a penalty of its own; text and class(column) count as classes"`
	penaltyOptions
	penalizedLayer
	trainOptions

	formulas []*formula.Formula
	frozen   int // the values that the other network gives for an image
}

func (s *trainIndependent) Check(c *pipeline.Check) error {
	err := s.checkPenalized(c, &s.trainOptions, s.checkPenalty)
	if err != nil {
		return err
	}
	switch {
	case s.Against.Is("network") && s.Columns != nil:
		return pipeline.Errorf("columns", "is for a table or features, and `against` is a network")
	case s.Against.Is("network"):
		var spec trainer.Spec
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

// A nuisance is one variable that the features should be independent of.
type nuisance struct {
	name  string
	width int
	// values has a row for each image, with NaN for what is missing.
	values []float32
}

func (v nuisance) row(row int) []float32 { return v.values[row*v.width:][:v.width] }

func (v nuisance) rows(rows []int) (values []float32) {
	for _, row := range rows {
		values = append(values, v.row(row)...)
	}
	return values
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
	training := s.training(complete, network.Spec.Independent(network.Target.criterion(), s.on(s.tap()), widths...))
	result, err := runTraining(ctx, job, device, mixValidation(training))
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
		left = append(left, oneRow(append([]any{"against", v.name, "part", part}, measured...)...))
		network.summarize(job, fit, "against", v.name, "R*", numbersOf(left[len(left)-1], "rstar")[0])
	}
	return errors.Join(network.write(job), fit.WriteParquet(job.Path(fitFile)), predictions.WriteParquet(job.Path(predictionsFile)),
		table.Stack(left...).WriteParquet(job.Path(dependenceFile)))
}

func (s *trainIndependent) readNuisances(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) ([]nuisance, error) {
	a := s.Against.Artifact()
	if a.Is("network") {
		other, err := readNetwork(ctx, a)
		if err != nil {
			return nil, err
		}
		values, err := other.layerValues(ctx, device, s.tap(), e.imageSet, seq.UpTo(e.Len()), job.Progress(int64(e.Len()), "images"))
		return []nuisance{{"network", len(values) / e.Len(), values}}, err
	}
	if s.formulas == nil {
		t, err := table.ReadParquet(a.Path(featuresFile))
		if err != nil {
			return nil, err
		}
		v, err := nuisanceOf("features", t, e)
		return []nuisance{v}, err
	}
	var nuisances []nuisance
	for _, f := range s.formulas {
		t, err := evalExpressions("columns", a, []*formula.Formula{f}, analysis.Take(e.IDs, e.parts[partTrain]))
		if err != nil {
			return nil, err
		}
		v, err := nuisanceOf(f.Name(), t, e)
		if err != nil {
			return nil, err
		}
		nuisances = append(nuisances, v)
	}
	return nuisances, nil
}

// nuisanceOf lines a table's columns up with the images. It centres them and
// scales them alike, which changes no distance correlation and lets float32 hold them.
func nuisanceOf(name string, t *table.Table, e *examples) (nuisance, error) {
	if _, err := table.Common(e.IDs, t.IDs()); err != nil {
		return nuisance{}, pipeline.Errorf("against", "matching it with the images: %w", err)
	}
	columns := t.Take(table.Lookup(e.IDs, t.IDs())).Without(table.ID).Columns()
	means, widest := make([]float64, len(columns)), 0.0
	for k, c := range columns {
		mean, sd, varies := formula.Spread(slices.DeleteFunc(c.Take(e.parts[partTrain]).Numbers(), math.IsNaN))
		if means[k] = mean; varies {
			widest = max(widest, sd)
		}
	}
	if widest == 0 {
		return nuisance{}, pipeline.Errorf("against", "%s does not vary over the training rows, so there is nothing to be independent of", name)
	}
	v := nuisance{name, len(columns), make([]float32, e.Len()*len(columns))}
	for k, c := range columns {
		for row, value := range c.Numbers() {
			v.row(row)[k] = float32((value - means[k]) / widest)
		}
	}
	return v, nil
}

// withNuisances is the examples that have every nuisance, with those after the target.
func withNuisances(job *pipeline.Job, e *examples, nuisances []nuisance) (complete *examples, widths []int, err error) {
	complete = new(*e)
	complete.parts = map[string][]int{}
	lacks := func(row int) bool {
		return slices.ContainsFunc(nuisances, func(v nuisance) bool {
			return slices.ContainsFunc(v.row(row), func(x float32) bool { return math.IsNaN(float64(x)) })
		})
	}
	var left []int
	for _, part := range []string{partTrain, partValidation, partTest} {
		for _, row := range e.parts[part] {
			if lacks(row) {
				left = append(left, row)
			} else {
				complete.parts[part] = append(complete.parts[part], row)
			}
		}
	}
	warnLeftOut(job, analysis.Take(e.IDs, left), "no value of what the features should be independent of")
	for _, v := range nuisances {
		complete.data, widths = complete.data.With(v.values), append(widths, v.width)
	}
	return complete, widths, complete.checkPenalizable("against")
}
