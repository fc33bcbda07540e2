package stages

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/formula"
)

var icmKind = pipeline.Kind{
	Name: "icm", Version: 1, Settings: &icm{},
	Help:  "Scores Ẑ against the true factors, where those are known. It regresses and scores on the test rows.",
	Makes: []string{"scores"}, Exports: []string{scoresFile},
}

const scoresFile = "scores.parquet"

type icm struct {
	Shared  pipeline.Input `yaml:"shared" accepts:"shared,estimates" help:"the estimate, or a grid of them, each of which gets a row"`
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
	estimates, err := readEstimates(s.Shared.Artifact())
	if err != nil {
		return err
	}
	parts, err := readSplit(estimates.split)
	if err != nil {
		return err
	}
	test := estimates.inputs.Take(parts.rowsIn(partTest, estimates.inputs.IDs()))
	training := seq.Pick(parts.IDs, parts.rowsIn(partTrain, parts.IDs))
	z, err1 := s.factors("z", s.z, test.IDs(), training)
	private, err2 := s.factors("private", s.private, test.IDs(), training)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	var inputs *mat.Dense
	if len(test.Columns()) > 1 {
		if inputs, err = test.Matrix(); err != nil {
			return err
		}
	}
	if estimates.grid != nil {
		return scoreGrid(job, estimates.grid, inputs, z, private)
	}
	score, err := analysis.ScoreICM(inputs, z, private)
	if err != nil {
		return err
	}
	row := icmRow(score)
	job.Summarize(row...)
	return oneRow(row...).WriteParquet(job.Path(scoresFile))
}

// icmRow is the names and values of an estimate's scores.
func icmRow(score analysis.ICM) []any {
	return []any{
		"icm", score.Score, "informativeness", score.Informativeness, "compactness", score.Compactness,
		"minimality", score.Minimality, "leak", score.Leak, "components", score.Components,
	}
}

// scoreGrid stores a row for each point. It prints a score only for a grid of
// one: the best of several, chosen on the test rows, would flatter the method.
func scoreGrid(job *pipeline.Job, grid []gridPoint, inputs, z, private *mat.Dense) error {
	maps := make([]analysis.Map, len(grid))
	for i, point := range grid {
		maps[i] = point.Map
	}
	scores, err := analysis.ScoreGrid(maps, inputs, z, private)
	if err != nil {
		return err
	}
	rows := make([]*table.Table, len(grid))
	for i, point := range grid {
		row := icmRow(scores[i])
		if rows[i] = oneRow(append([]any{settingColumn, point.Setting}, row...)...); len(grid) == 1 {
			job.Summarize(row...)
		}
	}
	if len(grid) > 1 {
		job.Summarize("settings", len(grid))
	}
	return table.Stack(rows...).WriteParquet(job.Path(scoresFile))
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
