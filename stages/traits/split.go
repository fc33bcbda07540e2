package traits

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// Split is the kind split.
var Split = pipeline.Kind{
	Name: "split", Version: 2, Settings: &split{},
	Help: "Divides the rows into training, validation and test parts. " +
		"A subject's rows stay together, and the order of the rows does not matter.",
	Makes:   []string{artifact.SortSplit},
	Exports: []string{artifact.SplitFile},
}

const (
	defaultTestShare = 0.15

	// A number is cut into at most this many strata, of at least this many rows.
	mostStrata     = 20
	rowsPerStratum = 10
)

type split struct {
	Data       artifact.Table `yaml:"data" help:"the rows to divide"`
	Validation float64        `yaml:"validation" default:"0.15" min:"0" below:"1" help:"the share of all rows that is for validation"`
	Test       *float64       `yaml:"test" optional:"true" min:"0" below:"1" help:"the share of all rows that is for testing: 0.15 unless there are folds"`
	Folds      int            `yaml:"folds" optional:"true" min:"2" max:"1000" help:"the number of folds, which are the test part in turn"`
	Fold       *int           `yaml:"fold" optional:"true" min:"0" help:"the fold that is the test part, counted from 1 or from 0: fold 0 is the last"`
	Group      []string       `yaml:"group" optional:"true" help:"columns, such as a family, whose rows stay in one part as a subject's do; id says that rows which look related are not"`
	Stratify   []string       `yaml:"stratify" optional:"true" help:"columns or expressions to balance over the parts; numbers are cut at their quantiles"`
	Seed       int64          `yaml:"seed" default:"1" help:"the seed of the division"`

	TestWhere       string `yaml:"test_where" optional:"true" help:"a condition that names the test rows, such as a site's, in place of a random share; validation is then a share of the others"`
	ValidationWhere string `yaml:"validation_where" optional:"true" help:"a condition that names the validation rows, in place of a random share"`

	strata   []*formula.Formula
	named    []namedPart
	grouping *Grouping
}

func (s *split) Check(c *pipeline.Check) (err error) {
	if err := s.checkNamed(); err != nil {
		return err
	}
	if err := s.checkShares(); err != nil {
		return err
	}
	artifact.DescribeSplit(c, artifact.Division{
		Validation: s.Validation, Test: s.testShare(), Fold: *cmp.Or(s.Fold, new(0)), Seed: s.Seed, TestWhere: s.TestWhere, ValidationWhere: s.ValidationWhere,
	})
	if s.grouping, err = CheckGrouping(s.Data, &s.Group); err != nil {
		return err
	}
	s.strata, err = expression.CheckAll("stratify", s.Stratify, s.Data)
	return err
}

func (s *split) checkShares() error {
	switch {
	case s.Folds == 0 && s.Fold != nil:
		return pipeline.Errorf("fold", "set `folds` too: how many there are")
	case s.Folds > 0 && s.Fold == nil:
		return pipeline.Errorf("folds", "set `fold` too: which of the %d is the test part; a matrix axis runs them all", s.Folds)
	case s.Folds > 0 && s.Test != nil:
		return pipeline.Errorf("test", "with `folds` the test part is one fold; remove `test`")
	case s.Folds > 0 && *s.Fold > s.Folds:
		return pipeline.Errorf("fold", "must be at most the %d folds, not %d", s.Folds, *s.Fold)
	case s.Folds > 0 && *s.Fold == 0:
		s.Fold = new(s.Folds)
	case s.Folds == 0 && s.Test == nil:
		s.Test = new(defaultTestShare)
	}
	if s.testShare()+s.Validation > 1-1e-9 {
		return pipeline.Errorf("validation", "%v for validation and %.3g for testing leave no rows for training", s.Validation, s.testShare())
	}
	return nil
}

func (s *split) testShare() float64 {
	if s.Folds > 0 {
		return 1 / float64(s.Folds)
	}
	return *s.Test
}

func (s *split) Run(ctx context.Context, job *pipeline.Job) error {
	t, groups, err := s.grouping.Read(ctx, job)
	if err != nil {
		return err
	}
	strata, err := s.readStrata()
	if err != nil {
		return err
	}
	ids := t.IDs()
	parts, err := s.nameParts(job, ids, groups)
	if err != nil {
		return err
	}
	free := slices.DeleteFunc(seq.UpTo(len(ids)), func(row int) bool { return parts[row] != "" })
	if len(free) == 0 && len(s.named) > 0 {
		return pipeline.Errorf(s.named[0].setting(), "leaves no row for training: every subject or group has a row that is held out")
	}
	if strata != nil {
		strata = seq.Pick(strata, free)
	}
	for i, position := range partition.Positions(seq.Pick(groups, free), strata, uint64(s.Seed)) {
		parts[free[i]] = s.partAt(position)
	}
	counts := map[string]int{}
	for _, part := range parts {
		counts[part]++
	}
	if err := s.checkCounts(counts, seq.Pick(groups, free)); err != nil {
		return err
	}
	kept := slices.DeleteFunc(seq.UpTo(len(ids)), func(row int) bool { return parts[row] == noPart })
	job.Summarize(artifact.Train, counts[artifact.Train], artifact.Validation, counts[artifact.Validation], artifact.Test, counts[artifact.Test])
	return (&artifact.Partition{IDs: seq.Pick(ids, kept), Parts: seq.Pick(parts, kept), Groups: seq.Pick(groups, kept), Ungrouped: s.grouping.ungrouped()}).Write(job)
}

// readStrata labels each row with its combination of strata, or gives nil.
func (s *split) readStrata() ([]string, error) {
	if len(s.strata) == 0 {
		return nil, nil
	}
	t, err := expression.Operands(s.Data, s.strata...)
	if err != nil {
		return nil, err
	}
	bins := int(math.Pow(float64(t.Len()/rowsPerStratum), 1/float64(len(s.strata))))
	strata := make([]string, t.Len())
	for _, f := range s.strata {
		c, err := f.Eval(t, nil)
		if err != nil {
			return nil, expression.Blame("stratify", err)
		}
		labels := c.Strings()
		if c.Kind() == table.KindFloat64 {
			labels = partition.Bins(c.Numbers(), max(2, min(mostStrata, bins)))
		}
		for row, label := range labels {
			strata[row] += label + "\x00"
		}
	}
	return strata, nil
}

// partAt reads the positions as a circle: the test part, then validation, then training.
func (s *split) partAt(position float64) string {
	start, isTest := 0.0, position < s.testShare()
	if s.Folds > 0 {
		start, isTest = float64(*s.Fold-1)/float64(s.Folds), int(position*float64(s.Folds)) == *s.Fold-1
	}
	switch {
	case isTest:
		return artifact.Test
	case s.Validation > 0 && math.Mod(position-start+1, 1) < s.testShare()+s.Validation:
		return artifact.Validation
	default:
		return artifact.Train
	}
}

func (s *split) checkCounts(counts map[string]int, groups []string) error {
	shares := map[string]float64{artifact.Train: 1, artifact.Validation: s.Validation, artifact.Test: s.testShare()}
	for _, part := range artifact.Parts {
		if shares[part] > 0 && counts[part] == 0 {
			return pipeline.Errorf("data", "%d rows in %d groups leave none for the %s part; give more rows, other shares or a finer `group`",
				len(groups), len(table.Text("", groups).Classes(nil)), part)
		}
	}
	return nil
}
