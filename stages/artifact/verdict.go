package artifact

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// VerdictFile has one row, in a [Shared] and in a [Surrogate].
var VerdictFile = Records[Verdict]{"verdict.parquet"}

// A Verdict says whether two traits share a signal, and on what evidence.
type Verdict struct {
	Y1    string  `column:"y1"`
	Y2    string  `column:"y2"`
	Found bool    `column:"found"`
	P     float64 `column:"p"`
	// PHolm and Q are P until the verdicts of a sweep are stacked; see [AdjustsVerdicts].
	PHolm       float64 `column:"p_holm"`
	Q           float64 `column:"q,optional"`
	Reason      string  `column:"reason"`
	PDependence float64 `column:"p_dependence"`
	R2First     float64 `column:"r2_1"`
	PFirst      float64 `column:"p_predict1"`
	R2Second    float64 `column:"r2_2"`
	PSecond     float64 `column:"p_predict2"`
	// Imaged is the part of the traits' correlation that the images carry. See [analysis.Imaged].
	Imaged     float64 `column:"imaged"`
	ImagedLow  float64 `column:"imaged_low"`
	ImagedHigh float64 `column:"imaged_high"`
	PImaged    float64 `column:"p_imaged"`
	// Raw is the whole correlation, on the same rows and given the same covariates.
	Raw     float64 `column:"raw"`
	HeldOut int     `column:"held_out"`
	// Adjust lists the covariates of both traits, which every test is conditional on.
	Adjust string `column:"adjust"`
	// The AUCs are as in [analysis.Prediction], and the scores as [DescribeScores] gives them.
	AUCFirst     float64 `column:"auc1"`
	AUCSecond    float64 `column:"auc2"`
	ScoresFirst  string  `column:"scores1"`
	ScoresSecond string  `column:"scores2"`
	// Withheld names the surrogates that are withheld although a signal was found.
	Withheld string `column:"withheld"`
	// Identified is whether the data determine both surrogates. If they do, Assumption names what that
	// rests on. If a signal was found and they do not, Undetermined says why.
	Identified   bool   `column:"identified"`
	Assumption   string `column:"assumption"`
	Undetermined string `column:"undetermined"`
}

// remedies say what to do about a test that could not be made.
var remedies = map[analysis.Outcome]string{
	analysis.TooFewGroups: "; a test needs " + strconv.Itoa(analysis.FewestGroups) +
		" subjects or families, so put a site or a scanner in `adjust`, and keep `group` for relatives and repeated scans",
	analysis.TooFewHeldOut: "; hold out more, with `folds` in the split and `over` in a surrogate stage",
}

// NewVerdict is the row for a verdict on two traits.
func NewVerdict(v analysis.Verdict, traits [2]Scale) Verdict {
	first, second := v.Predictions[0], v.Predictions[1]
	covariates := slices.Compact(slices.Sorted(slices.Values(slices.Concat(traits[0].Adjust, traits[1].Adjust))))
	return Verdict{
		Y1: first.Trait, Y2: second.Trait, Found: v.Found, P: v.P, PHolm: v.P, Q: v.P, Reason: v.Reason + remedies[v.Outcome],
		PDependence: v.Dependence.P, R2First: first.R2, PFirst: first.P, R2Second: second.R2, PSecond: second.P,
		Imaged: v.Imaged.Estimate, ImagedLow: v.Imaged.Low, ImagedHigh: v.Imaged.High, PImaged: v.Imaged.P, Raw: v.Imaged.Raw,
		HeldOut: v.HeldOut, Adjust: strings.Join(covariates, ", "),
		AUCFirst: first.AUC, AUCSecond: second.AUC, ScoresFirst: DescribeScores(first.Scores), ScoresSecond: DescribeScores(second.Scores),
	}
}

// Withholding adds to a verdict of "found" which surrogates are withheld, and why.
func (v Verdict) Withholding(scores [2]analysis.SurrogateScore) Verdict {
	var names []string
	for side, score := range scores {
		if name := fmt.Sprint("ψ", side+1); v.Found && score.Fault != "" {
			names, v.Reason = append(names, name), v.Reason+"; "+name+" withheld: "+score.Fault
		}
	}
	v.Withheld = strings.Join(names, " and ")
	return v.Identifying(scores)
}

// Identifying adds to a verdict of "found" whether the surrogates are determined.
func (v Verdict) Identifying(scores [2]analysis.SurrogateScore) Verdict {
	if !v.Found {
		return v
	}
	v.Undetermined = cmp.Or(scores[0].Undetermined, scores[1].Undetermined)
	if v.Identified = v.Undetermined == ""; v.Identified {
		v.Assumption = joinAssumptions(scores[0].Assumptions)
	}
	return v
}

// Caution says that Ẑ and ψ are not determined, and why. It is empty if they are, or if nothing was found.
func (v Verdict) Caution() string { return NotDetermined(v.Undetermined) }

// NotDetermined is the message for a fit that is not determined for the given reason, or empty if there is none.
func NotDetermined(reason string) string {
	if reason == "" {
		return ""
	}
	return "Ẑ and ψ are not determined by these data, and are only a best guess: " + reason
}

const assumptionSeparator = ", "

func joinAssumptions(all []analysis.Assumption) string {
	var names []string
	for _, a := range all {
		names = append(names, string(a))
	}
	slices.Sort(names)
	return strings.Join(names, assumptionSeparator)
}

// Premise puts the column `assumption` in plain words.
func Premise(assumption string) string {
	var meanings []string
	for name := range strings.SplitSeq(assumption, assumptionSeparator) {
		meanings = append(meanings, analysis.Assumption(name).Meaning())
	}
	return strings.Join(meanings, ", or that ")
}

// NotTested is the answer where there were too few groups for a test.
const NotTested = "not tested"

// Answer is "found", "not found" or [NotTested].
func (v Verdict) Answer() string {
	switch {
	case v.Found:
		return "found"
	case math.IsNaN(v.P) && !(v.PDependence > analysis.Level):
		return NotTested
	}
	return "not found"
}

// ImagedInterval is the interval as text, or empty if there is none.
func (v Verdict) ImagedInterval() string {
	if math.IsNaN(v.ImagedLow) {
		return ""
	}
	return fmt.Sprintf("%.2f to %.2f", v.ImagedLow, v.ImagedHigh)
}

// The columns of a verdict's p-value, in its table and in its printed row.
const (
	pColumn    = "p"
	holmColumn = "p_holm"
	qColumn    = "q"
)

// Summary is the verdict's printed row, with more names and values before the reason.
func (v Verdict) Summary(more ...any) []any {
	row := []any{"verdict", v.Answer(), "imaged", v.Imaged, "imaged_low", v.ImagedLow, "imaged_high", v.ImagedHigh, pColumn, v.P}
	for side, auc := range []float64{v.AUCFirst, v.AUCSecond} {
		if !math.IsNaN(auc) {
			more = append(more, fmt.Sprint("auc", side+1), auc)
		}
		if scores := []string{v.ScoresFirst, v.ScoresSecond}[side]; scores != "" {
			more = append(more, fmt.Sprint("scores", side+1), scores)
		}
	}
	if v.Adjust != "" {
		more = append(more, "adjust", v.Adjust)
	}
	if v.Undetermined != "" && v.Withheld == "" {
		v.Reason += "; " + v.Caution()
	}
	return append(append(row, more...), "identified", v.Identified, "assumption", v.Assumption, "reason", v.Reason)
}

// VerdictHeadings are the [pipeline.Kind.Headings] of a verdict's printed row, and of what a surrogate adds to it.
var VerdictHeadings = map[string]string{
	"imaged": "imaged r", "imaged_low": "imaged interval", "adjust": "adjusted for", "r2_1": "R²(Y1)", "r2_2": "R²(Y2)",
	"auc1": "AUC(Y1)", "auc2": "AUC(Y2)", "scores1": "scores(Y1)", "scores2": "scores(Y2)",
	"raw": "r(Y1,Y2)", "correlation": "r(ψ1,Y2)", "low": analysis.Confidence() + " interval",
}

// GivesVerdict reports whether the kind's artifacts have a [VerdictFile].
func GivesVerdict(kind *pipeline.Kind) bool { return slices.Contains(kind.Exports, VerdictFile.Name) }

// AdjustsVerdicts is embedded in a kind's settings to apply Holm's adjustment and the false discovery rate over the cells of a sweep.
type AdjustsVerdicts struct{}

// AmendTable fills in p_holm and q once the verdicts are stacked.
func (AdjustsVerdicts) AmendTable(file string) func(*table.Table) (*table.Table, error) {
	if file != VerdictFile.Name {
		return nil
	}
	return func(stacked *table.Table) (*table.Table, error) {
		p, err := stacked.Floats(pColumn)
		if err != nil {
			return nil, err
		}
		return stacked.With(table.Float64(holmColumn, analysis.Holm(p)), table.Float64(qColumn, analysis.FalseDiscoveryRate(p))), nil
	}
}

// AmendSummary prints p_holm and q beside p.
func (AdjustsVerdicts) AmendSummary(output pipeline.Output, summary *pipeline.Summary) {
	if len(summary.Rows) < 2 {
		return
	}
	at := len(output.Axes) + slices.Index(summary.Columns[len(output.Axes):], pColumn)
	p := slices.Repeat([]float64{1}, len(summary.Rows))
	for i, row := range summary.Rows {
		if value, ok := row[at].(float64); ok {
			p[i] = value
		}
	}
	summary.Columns = slices.Insert(summary.Columns, at+1, holmColumn, qColumn)
	q := analysis.FalseDiscoveryRate(p)
	for i, adjusted := range analysis.Holm(p) {
		summary.Rows[i] = slices.Insert(summary.Rows[i], at+1, any(adjusted), any(q[i]))
	}
}
