package inference

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/stages/traits"
)

// Predict is the kind predict.
var Predict = pipeline.Kind{
	Name: "predict", Version: 1, Settings: &predict{}, Headings: artifact.VerdictHeadings, Heavy: true,
	Help: "Scores a study's model in another cohort, with the study's own traits and adjustment, and gives what a surrogate stage does. " +
		"Nothing is fitted again, and an image that the model learned from is not scored.",
	Makes: []string{artifact.SortSurrogate},
	Exports: []string{
		ModelPredictionsFile, artifact.SurrogateFile, artifact.CorrelationsFile.Name, artifact.VarianceFile.Name, artifact.VerdictFile.Name, artifact.LeftOutFile.Name,
	},
}

// ModelPredictionsFile has the table of [model.Applied].
const ModelPredictionsFile = "predictions.parquet"

type predict struct {
	Model pipeline.File   `yaml:"model" help:"the model file of a shared or a surrogate stage"`
	Data  artifact.Cohort `yaml:"data" help:"the scans or arrays as they were loaded, with the traits' columns; the model does its own preprocessing"`
	Group []string        `yaml:"group" optional:"true" help:"columns that tie rows together, as in split"`
	Keep  bool            `yaml:"keep" default:"false" help:"use flagged scans too"`
	Masks []scanMask      `yaml:"masks" optional:"true" help:"each scan's own mask, if the study's had them"`
	artifact.AdjustsVerdicts

	model    *model.Model
	grouping *traits.Grouping
	// rules has those of each fit.
	rules [][2]*traits.Rule
}

func (s *predict) Check(*pipeline.Check) (err error) {
	if s.model, err = model.Read(s.Model.Path); err != nil {
		return pipeline.Errorf("model", "%w", err)
	}
	if s.model.Study == nil {
		return pipeline.Errorf("model", "an older dcid wrote it, without the traits' expressions and adjustment; run the study's manifest again to export a new one")
	}
	if err := s.checkImages(); err != nil {
		return err
	}
	for _, fit := range s.model.Fits() {
		var rules [2]*traits.Rule
		for side := range rules {
			if rules[side], err = traits.CheckRule("data", fit.Study.Fit.Rules[side], fit.Study.Fit.Traits[side], s.Data.Table()); err != nil {
				return err
			}
		}
		s.rules = append(s.rules, rules)
	}
	s.grouping, err = traits.CheckGrouping(s.Data.Table(), &s.Group)
	s.Data.Table().UseAll()
	return err
}

func (s *predict) Run(ctx context.Context, job *pipeline.Job) error {
	rows, groups, err := s.grouping.Read(ctx, job)
	if err != nil {
		return err
	}
	// The traits come first, so that a fault in the table is found before any image is read.
	cohort := &artifact.Partition{IDs: rows.IDs(), Groups: groups}
	measured, tested, err := s.measure(job, cohort)
	if err != nil {
		return err
	}
	applied, err := s.apply(ctx, job, cohort.IDs)
	if err != nil {
		return err
	}
	if err := applied.Table(cohort.GroupsOf(cohort.IDs)).WriteParquet(job.Path(ModelPredictionsFile)); err != nil {
		return err
	}
	pool, err := s.pool(job, applied, cohort, measured)
	if err != nil {
		return err
	}
	scales := s.model.Study.Fit.Traits
	verdict, err := tested.Judge(scales, pool)
	if err != nil {
		return pipeline.Errorf("data", "%w", err)
	}
	if !s.model.Found {
		job.Warnf("the study that made the model found no shared signal: %s", s.model.Reason)
	}
	job.Note("fits", strconv.Itoa(len(pool)))
	psi := pool.Surrogates(verdict, *cmp.Or(s.model.Tolerance, new(analysis.DefaultTolerance)))
	return writeSurrogates(job, psi, verdict, scales)
}

// measure gives each fit's two traits, and the rows that the verdict tests.
func (s *predict) measure(job *pipeline.Job, cohort *artifact.Partition) (all [][2]*traits.Measured, tested artifact.TestedTraits, err error) {
	for _, rules := range s.rules {
		var both [2]*traits.Measured
		for side, rule := range rules {
			if both[side], err = rule.Measure(job); err != nil {
				return nil, tested, pipeline.Errorf("data", "%w", err)
			}
		}
		own, err := artifact.NewTestedTraits([2]*table.Table{both[0].Unadjusted, both[1].Unadjusted}, cohort)
		if err != nil {
			return nil, tested, err
		}
		all, tested = append(all, both), tested.Union(own)
	}
	return all, tested, nil
}

// pool has a fold for each fit that holds out a row, with all rows that are not flagged.
func (s *predict) pool(job *pipeline.Job, applied model.Applied, cohort *artifact.Partition, measured [][2]*traits.Measured) (pool analysis.Pool, err error) {
	flagged := applied.Flagged()
	applied = applied.Take(slices.DeleteFunc(seq.UpTo(len(flagged)), func(row int) bool { return flagged[row] }))
	ids := applied.IDs()
	if len(ids) == 0 {
		return nil, pipeline.Errorf("data", "every scan is flagged as unlike the study's, so none can be scored")
	}
	groups, learned := seq.Pick(cohort.Groups, table.Lookup(ids, cohort.IDs)), slices.Repeat([]bool{true}, len(ids))
	for k, fit := range s.model.Fits() {
		fold := analysis.Fold{
			Shared: fit.Study.Fit.Shared, IDs: ids, Groups: groups, Test: applied.HeldOut(k, cohort.GroupsOf(ids)), Outputs: applied.Outputs(k), Aligned: true,
		}
		for side, y := range measured[k] {
			fold.Y[side], fold.Scores[side] = y.At(ids), y.Scores
		}
		for row, held := range fold.Test {
			learned[row] = learned[row] && !held
		}
		if slices.Contains(fold.Test, true) {
			pool = append(pool, fold)
		}
	}
	if pool == nil {
		return nil, pipeline.Errorf("data", "the model has learned from all of these %d images or their subjects, so none can be scored; give it another cohort's", len(ids))
	}
	_, err = artifact.HeldOut(job, "data", ids, seq.UpTo(len(ids)), learned)
	return pool, err
}
