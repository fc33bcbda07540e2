package artifact

import (
	"errors"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
)

// A Surrogate is ψ1 and ψ2 pooled over one or more [Shared] fits, with the pooled verdict.
type Surrogate struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Surrogate) Sort() pipeline.Sort { return whole(SortSurrogate) }

// SurrogateFile has each row's id, ψ1, ψ2, Ẑ on the pool's common scale, and whether it was held out.
const SurrogateFile = "surrogate.parquet"

// CorrelationsFile has a row for ψ1 and one for ψ2. VarianceFile has two for
// each: its own trait's, and then the other's.
var (
	CorrelationsFile = Records[SurrogateCorrelation]{"correlations.parquet"}
	VarianceFile     = Records[ExplainedVariance]{"variance.parquet"}
)

// A SurrogateCorrelation is a row of the DCID paper's Table 2, with the model's
// check. See [analysis.SurrogateScore].
type SurrogateCorrelation struct {
	Surrogate    string  `column:"surrogate"`
	Of           string  `column:"of"`
	With         string  `column:"with"`
	Raw          float64 `column:"raw"`
	RawLow       float64 `column:"raw_low"`
	RawHigh      float64 `column:"raw_high"`
	Correlation  float64 `column:"correlation"`
	Low          float64 `column:"low"`
	High         float64 `column:"high"`
	BoundLow     float64 `column:"bound_low"`
	BoundHigh    float64 `column:"bound_high"`
	Identified   bool    `column:"identified"`
	Assumption   string  `column:"assumption"`
	Observed     float64 `column:"observed"`
	SD           float64 `column:"sd"`
	CovSurrogate float64 `column:"cov_surrogate"`
	CovTraits    float64 `column:"cov_traits"`
	GapLow       float64 `column:"gap_low"`
	GapHigh      float64 `column:"gap_high"`
	Consistent   bool    `column:"consistent"`
	Withheld     bool    `column:"withheld"`
	Reason       string  `column:"reason"`
	HeldOut      int     `column:"held_out"`
	Repeats      int     `column:"repeats"`
}

// ExplainedVariance is a bar of the DCID paper's Figure 7.
type ExplainedVariance struct {
	Surrogate string  `column:"surrogate"`
	Trait     string  `column:"trait"`
	Explained float64 `column:"explained"`
	Low       float64 `column:"low"`
	High      float64 `column:"high"`
}

// WriteSurrogate stores an artifact of [SortSurrogate].
func WriteSurrogate(job *pipeline.Job, psi analysis.Surrogates, verdict Verdict) error {
	traits := [2]string{verdict.Y1, verdict.Y2}
	var correlations []SurrogateCorrelation
	var variances []ExplainedVariance
	for side, s := range psi.Scores {
		name, own, other := analysis.PsiName(side), traits[side], traits[1-side]
		correlations = append(correlations, SurrogateCorrelation{
			Surrogate: name, Of: own, With: other, Raw: s.Raw.Estimate, RawLow: s.Raw.Low, RawHigh: s.Raw.High,
			Correlation: s.Correlation.Estimate, Low: s.Correlation.Low, High: s.Correlation.High, SD: s.Spread,
			BoundLow: s.Bounds[0], BoundHigh: s.Bounds[1], Identified: s.Undetermined == "", Assumption: joinAssumptions(s.Assumptions),
			Observed: s.Observed, CovSurrogate: s.Covariance, CovTraits: s.Expected, GapLow: s.Gap.Low, GapHigh: s.Gap.High, Consistent: s.Consistent,
			Withheld: s.Fault != "", Reason: s.Undetermined, HeldOut: verdict.HeldOut, Repeats: psi.Repeats,
		})
		variances = append(variances,
			ExplainedVariance{name, own, s.ExplainsOwn.Estimate, s.ExplainsOwn.Low, s.ExplainsOwn.High},
			ExplainedVariance{name, other, s.ExplainsOther.Estimate, s.ExplainsOther.Low, s.ExplainsOther.High})
	}
	return errors.Join(
		writePooledRows(job, psi.PooledRows),
		VerdictFile.Write(job, verdict), CorrelationsFile.Write(job, correlations...), VarianceFile.Write(job, variances...))
}

// Correlations gives ψ1's and ψ2's.
func (s Surrogate) Correlations() ([]SurrogateCorrelation, error) {
	return CorrelationsFile.read(s.Input)
}

// Variances gives the rows of [VarianceFile].
func (s Surrogate) Variances() ([]ExplainedVariance, error) { return VarianceFile.read(s.Input) }
