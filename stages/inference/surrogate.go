package inference

import (
	"context"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
)

// Surrogate is the kind surrogate.
var Surrogate = pipeline.Kind{
	Name: "surrogate", Version: 2, Settings: &surrogate{}, Headings: artifact.VerdictHeadings,
	Help: "Reports ψ1 and ψ2, the parts of two traits that come from their shared signal, and how each correlates with the other trait on held-out rows. " +
		"With `over` it pools folds and seeds into one verdict, one Ẑ and one model. It always gives the bounds that the model sets, and a narrower interval if the data determine ψ.",
	Makes:   []string{artifact.SortSurrogate},
	Exports: []string{artifact.SurrogateFile, artifact.CorrelationsFile.Name, artifact.VarianceFile.Name, artifact.VerdictFile.Name, model.File},
}

type surrogate struct {
	Shared    []artifact.Shared `yaml:"shared" refer:"true" help:"the fit, or under over the fits of all folds and seeds"`
	Tolerance float64           `yaml:"tolerance" default:"0.25" min:"0" max:"1" help:"the share of cov(Y1, Y2) by which cov(ψ1, Y2) may surely differ from it before ψ1 is withheld"`
	artifact.AdjustsVerdicts
}

func (s *surrogate) Run(_ context.Context, job *pipeline.Job) error {
	pool, err := poolFits(s.Shared)
	if err != nil {
		return err
	}
	verdict, err := pool.tested.Judge(pool.fits[0].Traits, pool.folds)
	if err != nil {
		return err
	}
	return writeSurrogates(job, pool.folds.Surrogates(verdict, s.Tolerance), verdict, pool.fits[0].Traits)
}

func writeSurrogates(job *pipeline.Job, psi analysis.Surrogates, verdict analysis.Verdict, traits [2]artifact.Scale) error {
	row := artifact.NewVerdict(verdict, traits).Withholding(psi.Scores)
	job.Summarize(surrogateSummary(psi.Scores[0], row)...)
	return artifact.WriteSurrogate(job, psi, row)
}

// surrogateSummary is the printed row: the verdict, and ψ1's correlation with the second trait.
func surrogateSummary(psi analysis.SurrogateScore, v artifact.Verdict) []any {
	return v.Summary(
		"r2_1", v.R2First, "r2_2", v.R2Second, "raw", psi.Raw.Estimate,
		"correlation", psi.Correlation.Estimate, "low", psi.Correlation.Low, "high", psi.Correlation.High,
	)
}
