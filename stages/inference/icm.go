package inference

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// ICM is the kind icm.
var ICM = pipeline.Kind{
	Name: "icm", Version: 2, Settings: &icm{},
	Help:    "Scores Ẑ against the true factors, where those are known. It regresses and scores on the test rows.",
	Makes:   []string{artifact.SortScores},
	Exports: []string{artifact.ScoresFile.Name},
}

type icm struct {
	Shared  artifact.Estimate `yaml:"shared" help:"the estimate, or a grid of them, each of which gets a row"`
	Data    artifact.Table    `yaml:"data" help:"the table that holds the true factors"`
	Z       []string          `yaml:"z" length:"1-" help:"the shared factors: columns or expressions"`
	Private []string          `yaml:"private" length:"1-" help:"the private factors of both traits: columns or expressions"`

	z, private []*formula.Formula
}

func (s *icm) Check(*pipeline.Check) (err error) {
	if s.z, err = expression.CheckAll("z", s.Z, s.Data); err != nil {
		return err
	}
	s.private, err = expression.CheckAll("private", s.Private, s.Data)
	return err
}

func (s *icm) Run(_ context.Context, job *pipeline.Job) error {
	estimates, err := s.Shared.Read()
	if err != nil {
		return err
	}
	parts, err := estimates.Split.Read()
	if err != nil {
		return err
	}
	test := estimates.Inputs.Take(parts.RowsIn(artifact.Test, estimates.Inputs.IDs()))
	training := seq.Pick(parts.IDs, parts.RowsIn(artifact.Train, parts.IDs))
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
	if estimates.Grid != nil {
		return scoreGrid(job, estimates.Grid, inputs, z, private)
	}
	score, err := analysis.ScoreICM(inputs, z, private)
	if err != nil {
		return err
	}
	row := newScore(score)
	job.Summarize(artifact.Fields(row)...)
	return artifact.ScoresFile.Write(job, row)
}

func newScore(s analysis.ICM) artifact.Score {
	return artifact.Score{
		ICM: s.Score, Informativeness: s.Informativeness, Compactness: s.Compactness, Minimality: s.Minimality, Leak: s.Leak, Components: s.Components,
	}
}

// scoreGrid stores and prints a row for each point.
func scoreGrid(job *pipeline.Job, grid []artifact.GridPoint, inputs, z, private *mat.Dense) error {
	maps := make([]analysis.Map, len(grid))
	for i, point := range grid {
		maps[i] = point.Map
	}
	scores, err := analysis.ScoreGrid(maps, inputs, z, private)
	if err != nil {
		return err
	}
	rows := make([]artifact.GridScore, len(grid))
	for i, point := range grid {
		rows[i] = artifact.GridScore{Setting: point.Setting, Score: newScore(scores[i])}
		job.Summarize(artifact.Fields(rows[i])...)
	}
	return artifact.GridScoresFile.Write(job, rows...)
}

func (s *icm) factors(setting string, formulas []*formula.Formula, ids, training []string) (*mat.Dense, error) {
	t, err := expression.Evaluate(setting, s.Data, formulas, training)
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
