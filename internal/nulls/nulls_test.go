package nulls

import (
	"flag"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/dcid/dcid/analysis"
)

var (
	studies   = flag.Int("studies", 0, "the studies of each family, at all of its sizes; by default a few of the smallest")
	firstSeed = flag.Uint64("seed", 1, "the seed of each family's first study")
)

func init() { analysis.UseFastBLAS() }

// run gives a family its share of the suite.
func run(t *testing.T, f Family, quick int) Tally {
	t.Helper()
	count := *studies
	if count == 0 {
		f.Rows, count = f.Rows[:1], quick
	}
	tally, err := f.Run(*firstSeed, count)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("| %s | %v | %d | %d | %d | %d |", f.Name, f.Rows, tally.Studies, tally.Dependence, tally.Imaged, tally.Found)
	return tally
}

// mostByChance is the count that a test at its level exceeds less than once in 2,000 runs.
func mostByChance(studies int) (count int) {
	for (distuv.Binomial{N: float64(studies), P: analysis.Level}).Survival(float64(count)) > 5e-4 {
		count++
	}
	return count
}

func TestNullStudiesAreFoundAtTheLevel(t *testing.T) {
	var rejected, total int
	for _, f := range slices.Concat(Independent, Unseen) {
		t.Run(f.Name, func(t *testing.T) {
			tally := run(t, f, 12)
			// Each family is held to the test whose null it is, which "found" cannot pass more often.
			count := tally.Dependence
			if f.Dependent {
				count = tally.Imaged
			}
			if rejected, total = rejected+count, total+tally.Studies; count > mostByChance(tally.Studies) {
				t.Errorf("rejected in %d of %d", count, tally.Studies)
			}
		})
	}
	if t.Logf("rejected in %d of %d", rejected, total); rejected > mostByChance(total) {
		t.Fail()
	}
}

func TestSignalsAreFound(t *testing.T) {
	for _, f := range Signals {
		if tally := run(t, f, 6); float64(tally.Found) < math.Floor(0.9*float64(tally.Studies)) {
			t.Errorf("%s: found in %d of %d", f.Name, tally.Found, tally.Studies)
		}
	}
}
