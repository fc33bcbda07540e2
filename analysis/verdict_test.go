package analysis

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
)

// traits are the arguments of DependenceP.
type traits struct {
	y1, y2     []float64
	groups     []int
	covariates *mat.Dense
}

func (c traits) p() float64 { return must(DependenceP(c.y1, c.y2, c.groups, c.covariates)) }

func (w world) independent() traits { return traits{y1: w.normal(), y2: w.normal()} }

func (w world) heavyTails() traits {
	skewed := func(int) float64 { return math.Exp(2 * w.NormFloat64()) }
	return traits{y1: w.draw(skewed), y2: w.draw(skewed)}
}

func (w world) rareEvents() traits {
	rare := func(int) float64 { return math.Floor(w.Float64() + 0.02) }
	return traits{y1: w.draw(rare), y2: w.draw(rare)}
}

// families have from 1 to 8 members, who are nearly alike in each trait.
func (w world) families() traits {
	c := traits{groups: make([]int, w.n)}
	for row, family := 0, 0; row < w.n; family++ {
		for size := 1 + w.IntN(8); size > 0 && row < w.n; size, row = size-1, row+1 {
			c.groups[row] = family
		}
	}
	alike := func() []float64 { return sum(1.0, seq.Pick(w.normal(), c.groups), 0.3, w.normal()) }
	c.y1, c.y2 = alike(), alike()
	return c
}

// confounded traits follow age and sex in their means and in their spreads.
func (w world) confounded() traits {
	age := w.draw(func(int) float64 { return 2*w.Float64() - 1 })
	sex := w.draw(func(int) float64 { return float64(w.IntN(2)) })
	trait := func(i int) float64 { return 2*age[i]*age[i] + age[i] + sex[i] + (1+0.5*age[i]+sex[i])*w.NormFloat64() }
	return traits{y1: w.draw(trait), y2: w.draw(trait), covariates: SideBySide(FromColumns(polynomials(age)[:4]...), FromColumns(sex))}
}

func TestNullCasesAreFoundAtTheLevel(t *testing.T) {
	const cases = 200 // 5% is 10, with a standard deviation of 3.1
	total, count := 0, 0
	for _, test := range []struct {
		name string
		rows int
		draw func(world) traits
	}{
		{"independent", 25, world.independent}, {"independent", 2500, world.independent},
		{"heavy tails", 60, world.heavyTails}, {"rare events", 2500, world.rareEvents},
		{"families", 150, world.families}, {"families", 10_000, world.families},
		{"confounded", 100, world.confounded}, {"confounded", 2500, world.confounded},
	} {
		found := 0
		for seed := range uint64(cases) {
			if test.draw(newWorld(seed, test.rows)).p() <= Level {
				found++
			}
		}
		t.Logf("%s, %d rows: %d of %d", test.name, test.rows, found, cases)
		if total, count = total+found, count+cases; found > 18 {
			t.Errorf("%s, %d rows: found in %d of %d null cases", test.name, test.rows, found, cases)
		}
	}
	if share := float64(total) / float64(count); share < 0.02 || share > 0.06 {
		t.Errorf("found in %.3f of all null cases", share)
	}
}

func TestShuffledIXITraitsAreNotFound(t *testing.T) {
	read := func(file string) *table.Table {
		rows := must(table.ReadFile(testenv.Shared(t, "data", "ixi", file), table.ReadOptions{}))
		return rows.With(must(rows.Column("MRID")).Renamed(table.ID))
	}
	people := read("participants.csv")
	regions := must(read("roi_derived.csv").ByID(people.IDs()))
	if p := (traits{y1: must(people.Floats("Age")), y2: must(regions.Floats("GM"))}).p(); p > 1e-6 {
		t.Errorf("Age with GM has p = %v", p)
	}
	found := 0
	for seed := range 240 { // 5% is 12, with a standard deviation of 3.4
		trait := must(people.Floats([]string{"Weight", "Age", "Height"}[seed%3]))
		region := must(regions.Floats([]string{"GM", "Ventricles", "BrainStem", "Hippocampus"}[seed%4]))
		if (traits{y1: seq.Pick(trait, newWorld(uint64(seed), 0).Perm(len(trait))), y2: region}).p() <= Level {
			found++
		}
	}
	if t.Logf("found in %d of 240", found); found > 20 {
		t.Errorf("found in %d of 240 shuffles", found)
	}
}

// The null cases are hard: without the groups or the covariates, the test is fooled.
func TestNullCasesNeedTheirGroupsAndCovariates(t *testing.T) {
	related := 0
	for seed := range uint64(20) {
		c := newWorld(seed, 2500).families()
		if c.groups = nil; c.p() <= Level {
			related++
		}
	}
	c := newWorld(1, 10_000).confounded()
	adjusted := columnsOf(must(decompose(c.covariates, 1)).residuals(FromColumns(c.y1, c.y2)))
	if p := (traits{y1: adjusted[0], y2: adjusted[1]}).p(); related < 8 || p > 1e-6 {
		t.Errorf("related rows were found %d times of 20, and residuals alone have p = %v", related, p)
	}
}

func TestDependenceIsFound(t *testing.T) {
	for name, test := range map[string]struct {
		rows  int
		noise float64
		curve func(z float64) float64
	}{
		"linear":       {100, 1, func(z float64) float64 { return -z }},
		"weak":         {35_000, 5.5, func(z float64) float64 { return z }}, // r = 0.03
		"uncorrelated": {400, 1, func(z float64) float64 { return z * z }},
		"wavy":         {1000, 0.3, func(z float64) float64 { return math.Cos(3 * z) }},
	} {
		w := newWorld(1, test.rows)
		z := w.normal()
		c := traits{y1: sum(1.0, z, test.noise, w.normal()), y2: sum(1.0, w.draw(func(i int) float64 { return test.curve(z[i]) }), test.noise, w.normal())}
		if p := c.p(); p > 0.005 || p <= 0 {
			t.Errorf("%s: p = %v", name, p)
		}
	}
	if w := newWorld(1, 50); (traits{y1: w.normal(), y2: make([]float64, 50)}).p() != 1 {
		t.Error("a constant depends on something")
	}
}

func TestJudge(t *testing.T) {
	w := newWorld(1, 100)
	y := w.normal()
	good := ScorePrediction("Age", sum(0.7, y, 0.4, w.normal()), y, nil)
	for _, test := range []struct {
		dependence float64
		predicted  []float64
		reason     string
	}{
		{0.001, y, "depend on each other"},
		{0.3, y, "no dependence"},
		{0.001, sum(0.1, w.normal()), "GM is not predicted"},
		{0.001, sum(5.0, y), "GM is not predicted"},
		{0.001, make([]float64, 100), "GM is not predicted"},
	} {
		v := Judge(test.dependence, good, ScorePrediction("GM", test.predicted, y, nil))
		if !strings.Contains(v.Reason, test.reason) || v.Found != (test.reason == "depend on each other") || v.Found != (v.P <= Level) {
			t.Errorf("got %+v, want the reason %q", v, test.reason)
		}
	}
}

func TestHolm(t *testing.T) {
	// By hand: 0.005×5, 0.01×4, 0.03×3, 0.04×2 raised to the one before it, 0.6×1.
	wantNear(t, "Holm", Holm([]float64{0.01, 0.04, 0.6, 0.03, 0.005}), []float64{0.04, 0.09, 0.6, 0.09, 0.025}, 1e-15)
	wantNear(t, "capped at 1", Holm([]float64{0.7, 0.8}), []float64{1, 1}, 0)
}
