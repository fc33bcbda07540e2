package artifact

import (
	"errors"
	"math"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
)

// Pairs are the canonical pairs of two sets of features. They refer to the edges a, b and split.
type Pairs struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Pairs) Sort() pipeline.Sort { return whole(SortPairs) }

const pairsFitFile = "cca.json"

// PairsFile has a row for each pair.
var PairsFile = Records[PairCorrelation]{"correlations.parquet"}

// A PairCorrelation is one canonical correlation, on the fitted rows and on held-out ones.
type PairCorrelation struct {
	Component int     `column:"component"`
	Fit       float64 `column:"fit"`
	Test      float64 `column:"test"`
}

// A PairsFit is what CCA learned.
type PairsFit struct {
	analysis.CCA
	// FitOn is the part that was fitted on, [Unmemorized], or empty for all rows.
	FitOn string `json:"fit_on"`
}

// Rows sets the held-out correlations, of which there may be fewer, beside the fitted ones.
func (f *PairsFit) Rows(test []float64) []PairCorrelation {
	rows := make([]PairCorrelation, len(f.Correlations))
	for k, fit := range f.Correlations {
		if rows[k] = (PairCorrelation{k + 1, fit, math.NaN()}); k < len(test) {
			rows[k].Test = test[k]
		}
	}
	return rows
}

// Write stores the fit as an artifact of [SortPairs].
func (f *PairsFit) Write(job *pipeline.Job, rows []PairCorrelation) error {
	return errors.Join(job.WriteJSON(pairsFitFile, f), PairsFile.Write(job, rows...))
}

// Read gives the fit.
func (p Pairs) Read() (*PairsFit, error) {
	fit := &PairsFit{}
	return fit, p.Artifact().ReadJSON(pairsFitFile, fit)
}

// Correlations gives each pair's.
func (p Pairs) Correlations() ([]PairCorrelation, error) { return PairsFile.read(p.Input) }

// Features are the two sets that were paired.
func (p Pairs) Features() [2]Features { return [2]Features{{p.Ref("a")}, {p.Ref("b")}} }

// Split is the split of the fit. It is not given if all rows were fitted on.
func (p Pairs) Split() Split { return Split{p.Ref("split")} }

// CheckHeldOut blames a setting for pairs that were fitted on all their rows.
func (p Pairs) CheckHeldOut(setting string) error {
	if !p.Split().Given() {
		return pipeline.Errorf(setting, "that stage has no `split`, so no rows are held out to judge Ẑ on; give it the traits' split")
	}
	return p.Split().CheckHas(setting, Test)
}
