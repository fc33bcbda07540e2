package phenome

import (
	"context"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
)

// Associate is the kind associate.
var Associate = pipeline.Kind{
	Name: "associate", Version: 1, Settings: &associate{},
	Help: "Correlates held-out ψ1, ψ2 and Ẑ with other columns, beside the raw traits and their private parts. " +
		"A discovery needs both traits to go with the column too.",
	Makes:   []string{artifact.SortAssociations},
	Exports: []string{artifact.AssociationsFile.Name, artifact.LeftOutFile.Name},
}

type associate struct {
	Surrogate artifact.Surrogate `yaml:"surrogate" help:"the surrogates, pooled over folds if there are any"`
	Data      artifact.Table     `yaml:"data" help:"the table that holds the columns"`
	manyColumns
}

func (s *associate) Check(*pipeline.Check) error { return s.check(s.Data) }

func (s *associate) Run(ctx context.Context, job *pipeline.Job) error {
	held, err := s.Surrogate.HeldOut()
	if err != nil {
		return err
	}
	held.Warn(job)
	s.terms = slices.DeleteFunc(s.terms, func(term expression.Term) bool {
		return term.Matched && slices.ContainsFunc(held.Traits[:], func(trait string) bool {
			label, _, _ := strings.Cut(trait, artifact.AdjustedFor)
			return label == term.Name()
		})
	})
	rows, err := s.read(job, s.Data, held.IDs)
	if err != nil {
		return err
	}
	held = held.ByID(rows.operands.IDs())
	traits := analysis.Traits{Y: held.Y, Covariates: rows.covariates}
	traits.Groups, _ = analysis.Number(held.Groups)

	found, counts := make([][]analysis.Association, len(rows.columns)), make([]int, len(rows.columns))
	progress := job.Progress(int64(len(found)), "columns")
	err = job.ForEach(ctx, len(found), func(i int) error {
		defer progress.Add(1)
		values := rows.columns[i].values
		at := known(values, held.Y[0], held.Y[1])
		var scores [][]float64
		var own []int
		for _, score := range held.Scores {
			if own, scores = append(own, score.Of), append(scores, nil); score.Values != nil {
				scores[len(scores)-1] = seq.Pick(score.Values, at)
			}
		}
		found[i], counts[i] = traits.Take(at).Associate(seq.Pick(values, at), scores, own), len(at)
		return nil
	})
	if err != nil {
		return err
	}
	var all []artifact.Association
	for k, score := range held.Scores {
		tests := make([]artifact.Association, len(found))
		p := make([]float64, len(found))
		for i, c := range rows.columns {
			own := max(0, score.Of)
			p[i], tests[i] = found[i][k].P, newAssociation(found[i][k], own)
			tests[i].Surrogate, tests[i].Column, tests[i].Trait, tests[i].Rows = score.Name, c.name, held.Traits[own], counts[i]
		}
		q, order := rank(p, rows.names())
		for i := range tests {
			tests[i].Q = q[i]
		}
		if tests = seq.Pick(tests, order); score.Values != nil {
			best := tests[0]
			job.Summarize("surrogate", score.Name, "columns", len(q), "discoveries", discoveries(q),
				"best", best.Column, "correlation", best.Correlation, "raw", best.Raw, "private", best.Private, "q", best.Q)
		}
		all = slices.Concat(all, tests)
	}
	return artifact.AssociationsFile.Write(job, all...)
}

func newAssociation(a analysis.Association, own int) artifact.Association {
	raw, other := a.Traits[own], a.Traits[1-own]
	return artifact.Association{
		Correlation: a.Score.Estimate, Low: a.Score.Low, High: a.Score.High, P: a.P, PCorrelation: a.Score.P,
		Raw: raw.Estimate, RawLow: raw.Low, RawHigh: raw.High, PRaw: raw.P, Other: other.Estimate, POther: other.P,
		Private: a.Private.Estimate, PrivateLow: a.Private.Low, PrivateHigh: a.Private.High, PPrivate: a.Private.P,
	}
}
