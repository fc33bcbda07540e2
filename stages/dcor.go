package stages

import (
	"context"
	"math"
	"runtime/debug"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/pipeline"
)

var dcorKind = pipeline.Kind{
	Name: "dcor", Version: 1, Settings: &distanceCorrelation{},
	Help: "Measures how much two sets of features or columns depend on each other, in any way, by distance correlation. " +
		"It is exact over all pairs of rows, which are matched by id.",
	Makes: []string{"scores"}, Exports: []string{resultFile},
}

const resultFile = "result.parquet"

const (
	// defaultPermutations are drawn for up to permutedRows rows. For more, the χ² test is as good.
	defaultPermutations, permutedRows = 999, 2000
	// worthFreeing is the estimate of memory above which a collection is worth its time.
	worthFreeing = 64 << 20
)

type distanceCorrelation struct {
	X            pipeline.Input `yaml:"x" accepts:"features,table" help:"the first variable"`
	Y            pipeline.Input `yaml:"y" accepts:"features,table" help:"the second variable"`
	Given        pipeline.Input `yaml:"given" accepts:"features,table" optional:"true" help:"a variable to account for, which gives the partial and semi-partial statistics"`
	XColumns     []string       `yaml:"x_columns" optional:"true" help:"the columns or expressions that make up x, by default all; text counts as classes, and z(column) evens out units"`
	YColumns     []string       `yaml:"y_columns" optional:"true" help:"the same for y"`
	GivenColumns []string       `yaml:"given_columns" optional:"true" help:"the same for given"`
	Split        pipeline.Input `yaml:"split" accepts:"split" optional:"true" help:"restricts the rows to one part, and the test to one row of each group"`
	Part         string         `yaml:"part" default:"test" enum:"train,validation,test,all" help:"the part of the split to measure"`
	Incomplete   string         `yaml:"incomplete" default:"refuse" enum:"refuse,drop" help:"what to do with a row that one variable lacks, or has a missing value in"`
	Permutations *int           `yaml:"permutations" optional:"true" min:"0" max:"1000000" help:"the permutations behind p, or 0 for the χ² test of Shen, Panda and Vogelstein; unless given, 999 for up to 2,000 rows and 0 for more"`
	Seed         int64          `yaml:"seed" default:"1" help:"the seed of the permutations"`

	variables []*dcorVariable
}

func (s *distanceCorrelation) Check(*pipeline.Check) error {
	s.variables = []*dcorVariable{{setting: "x", input: &s.X, columns: s.XColumns}, {setting: "y", input: &s.Y, columns: s.YColumns}}
	if s.Given.Given() {
		s.variables = append(s.variables, &dcorVariable{setting: "given", input: &s.Given, columns: s.GivenColumns})
	} else if len(s.GivenColumns) > 0 {
		return pipeline.Errorf("given_columns", "needs `given`, the stage that has these columns")
	}
	for _, v := range s.variables {
		if err := v.check(); err != nil {
			return err
		}
	}
	return nil
}

// Memory counts the features, which can be wide. A table gives only a few columns.
func (s *distanceCorrelation) Memory() int64 {
	var features []*pipeline.Artifact
	for _, v := range s.variables {
		if v.input.Is("features") {
			features = append(features, v.input.Artifact())
		}
	}
	return pairedMemory(features...)
}

func (s *distanceCorrelation) Run(ctx context.Context, job *pipeline.Job) error {
	var parts *storedSplit
	var err error
	if s.Split.Given() {
		if parts, err = readSplit(s.Split.Artifact()); err != nil {
			return err
		}
	}
	ids, matrices, err := s.readMatched(ctx, job, parts)
	if err != nil {
		return err
	}
	if s.Memory() > worthFreeing {
		debug.FreeOSMemory() // The tables that were read would otherwise add to the peak.
	}
	c, err := dcor.Compare(ctx, dcorOptions(job, len(ids)*(len(ids)-1)/2, "pairs"), matrices...)
	if err != nil {
		return err
	}
	p, test, err := s.test(ctx, job, c, matrices, oneRowPerGroup(parts, ids))
	if err != nil {
		return err
	}
	plain, partial := []any{"rows", len(ids), "dcor", c.DCor(0, 1), "rstar", c.RStar(0, 1)}, []any{"pdcor", math.NaN(), "semipartial", math.NaN()}
	tested, printed := []any{"p", p, "test", test}, plain
	if s.Given.Given() {
		partial = []any{"pdcor", c.Partial(0, 1, 2), "semipartial", c.SemiPartial(0, 1, 2)}
		printed = slices.Concat(plain, partial)
	}
	job.Summarize(slices.Concat(printed, tested)...)
	return oneRow(slices.Concat(plain, partial, tested)...).WriteParquet(job.Path(resultFile))
}

// test gives the p-value of R*, or of pdCor, and the test's name. Related rows
// would make it too small, so it uses only the independent ones, if those are given.
func (s *distanceCorrelation) test(ctx context.Context, job *pipeline.Job, c *dcor.Comparison, matrices []*mat.Dense, independent []int) (p float64, name string, err error) {
	n := matrices[0].RawMatrix().Rows
	if independent != nil && len(independent) < n {
		if n = len(independent); n < dcor.FewestRows {
			return math.NaN(), "none: too few groups", nil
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
	progress := job.Progress(int64(total), unit)
	return dcor.Options{Threads: job.Threads(), Progress: func(share float64) { progress.Add(int64(math.Round(share * float64(total)))) }}
}
