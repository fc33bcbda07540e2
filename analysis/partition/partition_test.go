package partition

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
)

func numbers(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}

func TestGroupsStayWholeInAnyRowOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.SliceOfN(rapid.StringMatching(`[a-z]`), 1, 60).Draw(t, "groups")
		strata := rapid.SliceOfN(rapid.StringMatching(`[A-C]`), len(groups), len(groups)).Draw(t, "strata")
		seed, positionOf := rapid.Uint64().Draw(t, "seed"), map[string]float64{}
		for range 2 {
			for row, p := range Positions(groups, strata, seed) {
				if earlier, ok := positionOf[groups[row]]; (ok && p != earlier) || p <= 0 || p >= 1 {
					t.Fatalf("group %s is at %v and at %v", groups[row], earlier, p)
				}
				positionOf[groups[row]] = p
			}
			slices.Reverse(groups)
			slices.Reverse(strata)
		}
	})
}

func TestAnIntervalHoldsItsShareOfEachStratum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		strata := rapid.SliceOfN(rapid.StringMatching(`[A-C]`), 1, 300).Draw(t, "strata")
		share, excess, all := rapid.Float64Range(0, 1).Draw(t, "share"), map[string]float64{}, 0.0
		for row, p := range Positions(numbers(len(strata)), strata, rapid.Uint64().Draw(t, "seed")) {
			excess[strata[row]] -= share
			if p < share {
				excess[strata[row]]++
				all++
			}
		}
		if want := share * float64(len(strata)); math.Abs(all-want) > 0.5+1e-9 {
			t.Fatalf("%v rows, want %v", all, want)
		}
		for stratum, rows := range excess {
			if math.Abs(rows) > 2 {
				t.Fatalf("stratum %s is %v rows off its share", stratum, rows)
			}
		}
	})
}

func TestSeedsAreIndependentAndNewRowsMoveFewOthers(t *testing.T) {
	const n = 10_000
	first, reseeded, grown := Positions(numbers(n), nil, 1), Positions(numbers(n), nil, 2), Positions(numbers(n+10), nil, 1)
	both, moved := 0, 0
	for row, p := range first {
		if p < 0.5 && reseeded[row] < 0.5 {
			both++
		}
		if (p < 0.5) != (grown[row] < 0.5) {
			moved++
		}
	}
	// The count in both halves is hypergeometric, with mean 2500 and deviation 25.
	if both < 2400 || both > 2600 || moved > 10 {
		t.Errorf("%d rows are in the first half under both seeds, and 10 new rows moved %d", both, moved)
	}
}

func TestLink(t *testing.T) {
	ids := []string{"r1", "r2", "r3", "r4", "r5", "r6"}
	families := []string{"5", "5", "", "", "", ""}
	subjects := []string{"1", "2", "2", "5", "5", ""}
	if got, want := Link(ids, families, subjects), []string{"5", "5", "5", "5′", "5′", "r6"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBins(t *testing.T) {
	if got, want := Bins([]float64{6, 1, math.NaN(), 3, 2, 5, 4}, 3), []string{"2", "0", "", "1", "0", "2", "1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Bins([]float64{0, 0, 0, 0, 0, 9}, 2), []string{"0", "0", "0", "0", "0", "1"}; !slices.Equal(got, want) {
		t.Errorf("a rare value: got %q, want %q", got, want)
	}
}
