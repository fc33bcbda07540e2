package inference

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// DCor is the kind dcor.
var DCor = pipeline.Kind{
	Name: "dcor", Version: 2, Settings: &distanceCorrelation{},
	Help: "Measures how much two sets of features or columns depend on each other, in any way, by distance correlation. " +
		"It is exact over all pairs of rows, which are matched by id.",
	Makes:   []string{artifact.SortDCor},
	Exports: []string{artifact.DCorFile.Name},
}

const (
	// defaultPermutations are drawn for up to permutedRows rows. For more, the χ² test is as good.
	defaultPermutations, permutedRows = 999, 2000
	// worthFreeing is the estimate of memory above which a collection is worth its time.
	worthFreeing = 64 << 20
)

type distanceCorrelation struct {
	X            artifact.Table `yaml:"x" help:"the first variable"`
	Y            artifact.Table `yaml:"y" help:"the second variable"`
	Given        artifact.Table `yaml:"given" optional:"true" help:"a variable to account for, which gives the partial and semi-partial statistics; p is then empty, and p_pdcor tests pdCor = 0, which is not conditional independence"`
	XColumns     []string       `yaml:"x_columns" optional:"true" help:"the columns or expressions that make up x, by default all; text counts as classes, and z(column) evens out units"`
	YColumns     []string       `yaml:"y_columns" optional:"true" help:"the same for y"`
	GivenColumns []string       `yaml:"given_columns" optional:"true" help:"the same for given"`
	Split        artifact.Split `yaml:"split" optional:"true" help:"restricts the rows to one part, and gives the groups, of which the test takes one row each; without it, the rows that no model has learned from, grouped as a split would"`
	Part         string         `yaml:"part" default:"test" enum:"train,validation,test,all" help:"the part of the split to measure"`
	Incomplete   string         `yaml:"incomplete" default:"refuse" enum:"refuse,drop" help:"what to do with a row that one variable lacks, or has a missing value in"`
	Permutations *int           `yaml:"permutations" optional:"true" min:"0" max:"1000000" help:"the permutations behind p, or 0 for the χ² test of Shen, Panda and Vogelstein; unless given, 999 for up to 2,000 rows and 0 for more"`
	Seed         int64          `yaml:"seed" default:"1" help:"the seed of the permutations"`

	variables []*dcorVariable
}

func (s *distanceCorrelation) Check(*pipeline.Check) error {
	s.variables = []*dcorVariable{{setting: "x", input: s.X, columns: s.XColumns}, {setting: "y", input: s.Y, columns: s.YColumns}}
	if s.Given.Given() {
		s.variables = append(s.variables, &dcorVariable{setting: "given", input: s.Given, columns: s.GivenColumns})
	} else if len(s.GivenColumns) > 0 {
		return pipeline.Errorf("given_columns", "needs `given`, the stage that has these columns")
	}
	for _, v := range s.variables {
		if err := v.check(); err != nil {
			return err
		}
		if !s.Split.Given() && v.input.Is(artifact.SortTable) {
			v.input.UseAll() // Any column may show which rows are one subject's.
		}
	}
	return nil
}

// Memory counts the features, which can be wide. A table gives only a few columns.
func (s *distanceCorrelation) Memory() int64 {
	var features []artifact.Features
	for _, v := range s.variables {
		if f, ok := artifact.As[artifact.Features](v.input.Input); ok {
			features = append(features, f)
		}
	}
	return artifact.AnalysisMemory(features...)
}

func (s *distanceCorrelation) Run(ctx context.Context, job *pipeline.Job) error {
	var parts *artifact.Partition
	var err error
	if s.Split.Given() {
		if parts, err = s.Split.Read(); err != nil {
			return err
		}
	}
	rows, matrices, err := s.readMatched(ctx, job, parts)
	if err != nil {
		return err
	}
	if s.Memory() > worthFreeing {
		debug.FreeOSMemory() // The tables that were read would otherwise add to the peak.
	}
	c, err := dcor.Compare(ctx, dcorOptions(job, len(rows.ids)*(len(rows.ids)-1)/2, "pairs"), matrices...)
	if err != nil {
		return err
	}
	p, test, err := s.test(ctx, job, c, matrices, rows.independent())
	if err != nil {
		return err
	}
	r := artifact.DCorResult{Rows: len(rows.ids), DCor: c.DCor(0, 1), RStar: c.RStar(0, 1), Partial: math.NaN(), SemiPartial: math.NaN(), P: p, PPartial: math.NaN(), Test: test}
	printed := []any{"rows", r.Rows, "dcor", r.DCor, "rstar", r.RStar, "p", r.P, "test", r.Test}
	if s.Given.Given() {
		r.Partial, r.SemiPartial = c.Partial(0, 1, 2), c.SemiPartial(0, 1, 2)
		r.P, r.PPartial = math.NaN(), p
		printed = []any{"rows", r.Rows, "dcor", r.DCor, "rstar", r.RStar, "pdcor", r.Partial, "semipartial", r.SemiPartial, "p_pdcor", p, "test", test}
	}
	job.Summarize(printed...)
	return artifact.DCorFile.Write(job, r)
}

// test gives the p-value of R*, or of pdCor, and the test's name. Related rows
// would make it too small, so it uses only the independent ones.
func (s *distanceCorrelation) test(ctx context.Context, job *pipeline.Job, c *dcor.Comparison, matrices []*mat.Dense, independent []int) (p float64, name string, err error) {
	n := matrices[0].RawMatrix().Rows
	if len(independent) < n {
		if n = len(independent); n < analysis.FewestGroups {
			return math.NaN(), fmt.Sprintf("none: %s; keep `group` for relatives and repeated scans, and put a site in `given`", analysis.TooFew(n, "group")), nil
		}
		for i, x := range matrices {
			matrices[i] = analysis.TakeRows(x, independent)
		}
		if c, err = dcor.Compare(ctx, dcor.Options{Threads: job.Threads()}, matrices...); err != nil {
			return 0, "", err
		}
	}
	test, statistic := dcor.PermutationTest{X: matrices[0], Y: matrices[1], Seed: uint64(s.Seed)}, c.RStar(0, 1)
	if s.Given.Given() {
		test.Given, statistic = matrices[2], c.Partial(0, 1, 2)
	}
	if s.Permutations != nil {
		test.Permutations = *s.Permutations
	} else if n <= permutedRows {
		test.Permutations = defaultPermutations
	}
	if test.Permutations == 0 {
		return dcor.ChiSquareTest(statistic, n), "chi-square", nil
	}
	p, err = test.P(ctx, dcorOptions(job, test.Permutations, "permutations"))
	return p, "permutation", err
}

func dcorOptions(job *pipeline.Job, total int, unit string) dcor.Options {
	return dcor.Options{Threads: job.Threads(), Progress: job.Progress(int64(total), unit).AddShare}
}
