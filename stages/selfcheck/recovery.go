package selfcheck

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Recovery is the kind recovery.
var Recovery = pipeline.Kind{
	Name: "recovery", Version: 1, Settings: &recovery{},
	Help:    "Sums up repeated studies of planted factors: how often the signal was found, its ICM, and how often the intervals cover the truth.",
	Makes:   []string{artifact.SortRecovery},
	Exports: []string{artifact.RecoveryFile.Name},
}

type recovery struct {
	Surrogate   []artifact.Surrogate `yaml:"surrogate" help:"under over, the surrogates of each study"`
	Score       []artifact.Scores    `yaml:"score" help:"the icm stage of their estimates"`
	Floor       []artifact.Scores    `yaml:"floor" help:"the icm stage of shared_sum, which needs no images"`
	Correlation float64              `yaml:"correlation" min:"-1" max:"1" help:"the traits' true correlation, of which the sign is ignored. Both must rise with Z equally, so that each surrogate's true correlation is its square root"`
}

func (s *recovery) Run(_ context.Context, job *pipeline.Job) error {
	r := artifact.Recovered{Truth: math.Sqrt(math.Abs(s.Correlation))}
	var found, identified, covering int
	var estimates, widths, r2 []float64
	for _, study := range distinct(s.Surrogate) {
		verdict, errVerdict := study.Verdict()
		correlations, errCorrelations := study.Correlations()
		if err := errors.Join(errVerdict, errCorrelations); err != nil {
			return err
		}
		r.Studies, r.HeldOut, r2 = r.Studies+1, verdict.HeldOut, append(r2, verdict.R2First, verdict.R2Second)
		found += count(verdict.Found)
		for _, c := range correlations {
			widths = append(widths, c.High-c.Low)
			covering, identified = covering+count(c.Low <= r.Truth && r.Truth <= c.High), identified+count(c.Identified)
			if !math.IsNaN(c.Correlation) {
				estimates = append(estimates, c.Correlation)
			}
		}
	}
	chance := analysis.Share(found, r.Studies)
	r.Found, r.FoundLow, r.FoundHigh = chance.Estimate, chance.Low, chance.High
	r.Intervals, r.Coverage, r.Identified = len(widths), float64(covering)/float64(len(widths)), float64(identified)/float64(len(widths))
	r.Estimate, r.Width, r.R2 = stat.Mean(estimates, nil), stat.Mean(widths, nil), stat.Mean(r2, nil)
	var errScore, errFloor error
	r.ICM, errScore = meanICM(s.Score)
	r.Floor, errFloor = meanICM(s.Floor)
	job.Summarize("studies", r.Studies, "found", r.Found, "r2", r.R2, "icm", r.ICM, "floor", r.Floor,
		"truth", r.Truth, "estimate", r.Estimate, "coverage", r.Coverage, "width", r.Width, "identified", r.Identified)
	return errors.Join(errScore, errFloor, artifact.RecoveryFile.Write(job, r))
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// distinct gives each study once: one that pools folds stands for every fold under `over`.
func distinct(studies []artifact.Surrogate) (all []artifact.Surrogate) {
	seen := map[pipeline.Digest]bool{}
	for _, study := range studies {
		if digest := study.Artifact().Digest(); !seen[digest] {
			seen[digest], all = true, append(all, study)
		}
	}
	return all
}

func meanICM(inputs []artifact.Scores) (float64, error) {
	var all []float64
	for _, in := range inputs {
		scores, err := in.Read()
		if err != nil {
			return 0, err
		}
		for _, score := range scores {
			all = append(all, score.ICM)
		}
	}
	return stat.Mean(all, nil), nil
}
