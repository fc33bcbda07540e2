package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

var surrogateKind = pipeline.Kind{
	Name: "surrogate", Version: 1, Settings: &surrogate{},
	Help: "Reports ψ1 and ψ2, the parts of two traits that come from their shared signal, and how each correlates with the other trait on held-out rows. " +
		"With `over` it pools folds and seeds into one verdict. A surrogate that cannot be trusted is withheld, with the reason.",
	Makes: []string{"surrogate"}, Exports: []string{surrogateFile, correlationsFile, varianceFile, verdictFile},
}

const (
	surrogateFile = "surrogate.parquet"
	varianceFile  = "variance.parquet"
)

type surrogate struct {
	Shared    pipeline.Inputs `yaml:"shared" accepts:"shared" help:"the fit, or under over the fits of all folds and seeds"`
	Tolerance float64         `yaml:"tolerance" default:"0.25" min:"0" max:"1" help:"the share of cov(Y1, Y2) by which cov(ψ1, Y2) may surely differ from it before ψ1 is withheld"`
	adjustsVerdicts
}

func (s *surrogate) Run(_ context.Context, job *pipeline.Job) error {
	pool, err := poolFits(s.Shared)
	if err != nil {
		return err
	}
	verdict, err := judge(pool.fits[0].Traits, pool.dependenceP, pool.folds)
	if err != nil {
		return err
	}
	psi := pool.folds.Surrogates(verdict.Verdict, s.Tolerance)
	values := table.New(table.Text(table.ID, psi.IDs))
	var reports [2]surrogateReport
	for side, score := range psi.Scores {
		reports[side] = surrogateReport{
			SurrogateScore: score, name: fmt.Sprint("psi", side+1),
			own: verdict.Predictions[side].Trait, other: verdict.Predictions[1-side].Trait, rows: verdict.HeldOut, repeats: psi.Repeats,
		}
		values = values.With(table.Float64(reports[side].name, psi.Values[side]))
	}
	values = values.With(table.Bool("held_out", psi.HeldOut))
	job.Summarize(reports[0].summary(verdict)...)
	return errors.Join(
		values.WriteParquet(job.Path(surrogateFile)),
		verdict.table().WriteParquet(job.Path(verdictFile)),
		table.Stack(reports[0].correlations(), reports[1].correlations()).WriteParquet(job.Path(correlationsFile)),
		table.Stack(slices.Concat(reports[0].variances(), reports[1].variances())...).WriteParquet(job.Path(varianceFile)),
	)
}

// A surrogateReport is what is said of ψ1 or of ψ2.
type surrogateReport struct {
	analysis.SurrogateScore
	name, own, other string
	rows, repeats    int
}

// correlations is a row of the paper's Table 2, with the model's check.
func (r *surrogateReport) correlations() *table.Table {
	return oneRow(
		"surrogate", r.name, "of", r.own, "with", r.other,
		"raw", r.Raw.Estimate, "raw_low", r.Raw.Low, "raw_high", r.Raw.High,
		"correlation", r.Correlation.Estimate, "low", r.Correlation.Low, "high", r.Correlation.High, "sd", r.Spread,
		"cov_surrogate", r.Covariance, "cov_traits", r.Expected, "gap_low", r.Gap.Low, "gap_high", r.Gap.High, "consistent", r.Consistent,
		"withheld", r.Fault != "", "reason", r.Fault, "held_out", r.rows, "repeats", r.repeats,
	)
}

// variances are two bars of the paper's Figure 7.
func (r *surrogateReport) variances() []*table.Table {
	bar := func(trait string, share analysis.Interval) *table.Table {
		return oneRow("surrogate", r.name, "trait", trait, "explained", share.Estimate, "low", share.Low, "high", share.High)
	}
	return []*table.Table{bar(r.own, r.ExplainsOwn), bar(r.other, r.ExplainsOther)}
}

func (r *surrogateReport) summary(v *verdict) []any {
	interval, reason := "", ""
	if r.Fault == "" {
		interval = fmt.Sprintf("%.2f to %.2f", r.Correlation.Low, r.Correlation.High)
	} else if v.Found {
		reason = "ψ1 withheld: " + r.Fault
	}
	return v.summary(
		"R²(Y1)", v.Predictions[0].R2, "R²(Y2)", v.Predictions[1].R2, "r(Y1,Y2)", r.Raw.Estimate,
		"r(ψ1,Y2)", r.Correlation.Estimate, analysis.Confidence()+" interval", interval, "reason", cmp.Or(reason, v.Reason),
	)
}
