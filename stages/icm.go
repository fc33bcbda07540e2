package stages

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/formula"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

var icmKind = pipeline.Kind{
	Name: "icm", Version: 1, Settings: &icm{},
	Help:  "Scores Ẑ against the true factors, where those are known. It regresses and scores on the test rows.",
	Makes: []string{"scores"}, Exports: []string{scoresFile},
}

const scoresFile = "scores.parquet"

type icm struct {
	Shared  pipeline.Input `yaml:"shared" accepts:"shared" help:"the estimate"`
	Data    pipeline.Input `yaml:"data" accepts:"table,features" reads:"ids" help:"the table that holds the true factors"`
	Z       []string       `yaml:"z" length:"1-" help:"the shared factors: columns or expressions"`
	Private []string       `yaml:"private" length:"1-" help:"the private factors of both traits: columns or expressions"`

	z, private []*formula.Formula
}

func (s *icm) Check(*pipeline.Check) (err error) {
	if s.z, err = checkExpressions("z", s.Z, &s.Data); err != nil {
		return err
	}
	s.private, err = checkExpressions("private", s.Private, &s.Data)
	return err
}

func (s *icm) Run(_ context.Context, job *pipeline.Job) error {
	estimate, err1 := table.ReadParquet(s.Shared.Artifact().Path(sharedFile))
	parts, err2 := readSplit(s.Shared.Artifact().Ref("cca").Ref("split"))
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	estimate = estimate.Take(parts.rowsIn(partTest, estimate.IDs()))
	training := analysis.Take(parts.IDs, parts.rowsIn(partTrain, parts.IDs))
	z, err1 := s.factors("z", s.z, estimate.IDs(), training)
	private, err2 := s.factors("private", s.private, estimate.IDs(), training)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	var zHat *mat.Dense
	if len(estimate.Columns()) > 1 {
		if zHat, err1 = estimate.Matrix(); err1 != nil {
			return err1
		}
	}
	score, err := analysis.ScoreICM(zHat, z, private)
	if err != nil {
		return err
	}
	row := []any{
		"icm", score.Score, "informativeness", score.Informativeness, "compactness", score.Compactness,
		"minimality", score.Minimality, "leak", score.Leak, "components", len(estimate.Columns()) - 1,
	}
	job.Summarize(row...)
	return oneRow(row...).WriteParquet(job.Path(scoresFile))
}

func (s *icm) factors(setting string, formulas []*formula.Formula, ids, training []string) (*mat.Dense, error) {
	t, err := evalExpressions(setting, s.Data.Artifact(), formulas, training)
	if err != nil {
		return nil, err
	}
	if t, err = t.ByID(ids); err != nil {
		return nil, pipeline.Errorf("data", "%w, which is a test row; give the table that the split was made from", err)
	}
	factors, err := t.Matrix()
	if err != nil {
		return nil, pipeline.Errorf(setting, "%w", err)
	}
	return factors, nil
}
