package baselines

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
)

// Summary is the kind summary.
var Summary = pipeline.Kind{
	Name: "summary", Version: 1, Settings: &summary{},
	Help: "Compares methods over a sweep: it tunes each one's settings on half of the scenarios, and reports mean and sd on the others. " +
		"The settings are those of each method's grid, and the axes of `over` that are given no other role.",
	Makes:   []string{artifact.SortSummary},
	Exports: []string{artifact.SummaryFile.Name, artifact.ReportedFile.Name},
}

type summary struct {
	Scores   []artifact.Scores `yaml:"scores" help:"a mapping from each method's name to its icm stage"`
	Scenario []string          `yaml:"scenario" length:"1-" help:"the axes that together name a scenario"`
	Repeats  []string          `yaml:"repeats" optional:"true" help:"the axes that repeat a scenario, such as a seed"`
	Along    string            `yaml:"along" optional:"true" help:"an axis for each value of which the methods are tuned and reported; the report plots ICM against it"`
	Tune     string            `yaml:"tune" optional:"true" help:"a condition on the scenario's axes that is true of those to tune on; a random half, unless given"`
	Seed     int64             `yaml:"seed" default:"0" help:"which random half"`
	Swap     bool              `yaml:"swap" default:"false" help:"also tune on the other half and report on the first, so that every scenario is reported"`

	// tunes says of each scenario whether it is in the tuning half.
	tunes map[string]bool
}

func (s *summary) Check(*pipeline.Check) error {
	if len(s.Scores) == 0 || slices.ContainsFunc(s.Scores, func(in artifact.Scores) bool { return in.Label == "" }) {
		return pipeline.Errorf("scores", "must name each method, as in {MTL: score_mtl, DCID: score_dcid}")
	}
	if err := s.checkAxes(); err != nil {
		return err
	}
	return s.halve()
}

func (s *summary) alongAxes() []string {
	if s.Along == "" {
		return nil
	}
	return []string{s.Along}
}

func (s *summary) checkAxes() error {
	var over, given []string
	for _, value := range s.Scores[0].Over {
		over = append(over, value.Axis)
	}
	for i, axes := range [][]string{s.Scenario, s.Repeats, s.alongAxes()} {
		setting := []string{"scenario", "repeats", "along"}[i]
		for _, axis := range axes {
			switch {
			case !slices.Contains(over, axis):
				return pipeline.Unknown(setting, "axis of `over`", axis, over)
			case slices.Contains(given, axis):
				return pipeline.Errorf(setting, "the axis %s has two roles; name it once", axis)
			case artifact.IsSummaryColumn(axis):
				return pipeline.Errorf(setting, "%s is also a column of the summary; rename the axis", axis)
			}
			given = append(given, axis)
		}
	}
	return nil
}

// halve parts the scenarios into those that tune and those that are reported.
func (s *summary) halve() error {
	var scenarios []artifact.Scores
	s.tunes = map[string]bool{}
	for _, in := range s.Scores {
		if _, seen := s.tunes[describeAxes(in, s.Scenario)]; !seen {
			s.tunes[describeAxes(in, s.Scenario)], scenarios = false, append(scenarios, in)
		}
	}
	if len(scenarios) < 2 {
		return pipeline.Errorf("scenario", "there is one scenario, and tuning on one half to report on the other needs two; widen the sweep")
	}
	tuning := rand.New(rand.NewPCG(uint64(s.Seed), 0)).Perm(len(scenarios))[:len(scenarios)/2]
	if s.Tune != "" {
		condition, err := expression.Compile("tune", &s.Tune, s.Scenario)
		if err != nil {
			return err
		}
		if tuning, _, err = condition.Filter(axisTable(scenarios, s.Scenario), seq.UpTo(len(scenarios)), nil); err != nil {
			return expression.Blame("tune", err)
		}
		if len(tuning) == 0 || len(tuning) == len(scenarios) {
			return pipeline.Errorf("tune", "is true of %d of the %d scenarios; some must tune, and some be reported", len(tuning), len(scenarios))
		}
	}
	for _, i := range tuning {
		s.tunes[describeAxes(scenarios[i], s.Scenario)] = true
	}
	return nil
}

func (s *summary) Run(ctx context.Context, job *pipeline.Job) error {
	var means []artifact.Placed[artifact.MeanScore]
	var reported []artifact.Placed[artifact.GridScore]
	for _, point := range groupInputs(s.Scores, func(in artifact.Scores) string { return describeAxes(in, s.alongAxes()) }) {
		for _, method := range groupInputs(point, func(in artifact.Scores) string { return in.Label }) {
			if err := ctx.Err(); err != nil {
				return err
			}
			trials, err := s.readTrials(method)
			if err != nil {
				return err
			}
			settings, scores := s.tune(trials)
			if len(scores) == 0 {
				return pipeline.Errorf("scores", "no setting of %s was tried in both halves of the scenarios; check `where`", method[0].Label)
			}
			mean := artifact.Placed[artifact.MeanScore]{Place: placeOf(method[0], s.alongAxes()), Row: meanScore(settings, scores)}
			job.Summarize(mean.Fields()...)
			means, reported = append(means, mean), append(reported, scores...)
		}
	}
	return artifact.WriteSummary(job, means, reported)
}

// tune gives the chosen settings, and their scores in the scenarios that did not choose them.
func (s *summary) tune(all *trials) (settings string, scores []artifact.Placed[artifact.GridScore]) {
	setting, rows := analysis.Tune(all.list)
	chosen := []string{setting}
	if s.Swap {
		swapped := slices.Clone(all.list)
		for i := range swapped {
			swapped[i].Tunes = !swapped[i].Tunes
		}
		other, more := analysis.Tune(swapped)
		chosen, rows = append(chosen, other), slices.Sorted(slices.Values(append(rows, more...)))
	}
	return strings.Join(slices.Compact(chosen), "; "), seq.Pick(all.scores, rows)
}

func meanScore(settings string, scores []artifact.Placed[artifact.GridScore]) artifact.MeanScore {
	var icm, informativeness, compactness, minimality, leak []float64
	for _, score := range scores {
		s := score.Row
		icm, informativeness, compactness = append(icm, s.ICM), append(informativeness, s.Informativeness), append(compactness, s.Compactness)
		minimality, leak = append(minimality, s.Minimality), append(leak, s.Leak)
	}
	mean, sd := stat.MeanStdDev(icm, nil)
	return artifact.MeanScore{
		ICM: mean, SD: sd, Informativeness: stat.Mean(informativeness, nil), Compactness: stat.Mean(compactness, nil),
		Minimality: stat.Mean(minimality, nil), Leak: stat.Mean(leak, nil), Runs: len(scores), Setting: settings,
	}
}
