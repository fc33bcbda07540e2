package subjects

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
)

// countGroups links 240 rows by their ids, where id gives that of a subject's visit.
func countGroups(visits int, id func(subject, visit int) string) int {
	var ids []string
	for row := range 240 {
		ids = append(ids, id(row/visits, row%visits))
	}
	_, count := analysis.Number(partition.Link(ids, InIDs(table.New(table.Text(table.ID, ids)))...))
	return count
}

func TestVisitsAreFoundInIDs(t *testing.T) {
	for _, c := range []struct {
		format string
		visits int
	}{
		{"OAS1_%04d_MR%d", 2}, {"P%03d_V%d", 4}, {"sub-%02d_echo-%d_T1w", 3}, {"sub-x%d_rec-%d", 40}, {"P%03dv%d", 3}, {"%d.%d", 2}, {"10%05d_20252_%d_0", 2},
		{"002_S_%04d_m%02d", 8}, {"S%02d_ses%02d", 60}, {"V%[2]d_P%03[1]d", 3}, {"P%03d_2019-03-0%d", 2}, {"OAS3%04d_MR_d%[1]d%d", 3},
	} {
		if got := countGroups(c.visits, func(s, v int) string { return fmt.Sprintf(c.format, s, v+1) }); got != 240/c.visits {
			t.Errorf("ids like %s give %d groups, want %d", c.format, got, 240/c.visits)
		}
	}
	oneRescan := func(s, _ int) string { return map[bool]string{true: "P007b", false: fmt.Sprintf("P%03d", s)}[s == 8] }
	if got := countGroups(1, oneRescan); got != 239 {
		t.Errorf("one rescan gives %d groups", got)
	}
}

func TestSitesAreNoSubjects(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, id := range []func(row, _ int) string{
		func(row, _ int) string { return fmt.Sprint(row) },
		func(row, _ int) string { return fmt.Sprintf("sub-%03d", row) },
		func(row, _ int) string { return fmt.Sprintf("%03d_S_%04d", row%57, row) },
		func(row, _ int) string { return fmt.Sprintf("site%02d_%03d", row/4, row%4) },
		func(row, _ int) string { return fmt.Sprintf("%02d-%03d", row/12, row%12) },
		func(row, _ int) string { return fmt.Sprintf("%s_M%02d", []string{"ctl", "pat"}[row%2], row/2) },
		func(row, _ int) string {
			return fmt.Sprintf("IXI%03d-%s-%04d", row, []string{"Guys", "HH"}[row%2], 3*row)
		},
		func(row, _ int) string { return fmt.Sprintf("scan_%04d", row) },
		func(int, int) string { return fmt.Sprintf("%012x", random.Uint64()>>16) },
	} {
		if got := countGroups(1, id); got != 240 {
			t.Errorf("ids like %s give %d groups", id(7, 0), got)
		}
	}
}

// ordinaryCohort has whole-number measurements with many ties, columns derived from each other, and sites with effects.
func ordinaryCohort(random *rand.Rand, n int) *table.Table {
	numbers, texts := map[string][]float64{}, map[string][]string{}
	for range n {
		size, site, days := random.NormFloat64(), random.IntN(1+n/6), float64(7000+random.IntN(40*n))
		weight, height := math.Round(75+10*size+8*random.NormFloat64()), math.Round(170+6*size+5*random.NormFloat64())
		for name, value := range map[string]float64{
			"weight": weight, "height": height, "bmi": weight / height / height * 1e4, "age_days": days, "age": math.Floor(days / 365), "SITE": float64(site),
			"volume": math.Round(4000 + 300*size + 400*math.Sin(float64(site*site))), "AMYLOID": math.Round(100 + 30*random.NormFloat64()),
			"family_history": float64(random.IntN(2)), "mother_age": float64(20 + random.IntN(25)), "twin": float64(random.IntN(2)), "visit_id": float64(random.IntN(3)),
		} {
			numbers[name] = append(numbers[name], value)
		}
		for name, text := range map[string]string{
			"sex": []string{"F", "M"}[random.IntN(2)], "scanner_id": fmt.Sprint("MR", site), "icd": fmt.Sprint("F", random.IntN(n/3)),
			"born": fmt.Sprintf("19%02d-03-01", int(days)/400%100),
		} {
			texts[name] = append(texts[name], text)
		}
	}
	t := table.New(table.Text(table.ID, table.RowNumbers(n)))
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		t = t.With(table.Float64(name, numbers[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		t = t.With(table.Text(name, texts[name]))
	}
	return t
}

func TestOrdinaryCohortsHaveNoSuspect(t *testing.T) {
	for seed := range 200 {
		n := []int{30, 100, 400, 2000}[seed%4]
		if names := Suspects(ordinaryCohort(rand.New(rand.NewPCG(uint64(seed), 2)), n)); names != nil {
			t.Errorf("seed %d, %d rows: %v", seed, n, names)
		}
	}
}

func TestIXIHasNoSuspect(t *testing.T) {
	for _, name := range []string{"participants.csv", "roi_derived.csv"} {
		rows, err := table.ReadFile(testenv.Shared(t, "data", "ixi", name), table.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if names := Suspects(rows); names != nil {
			t.Errorf("%s: %v", name, names)
		}
	}
}

func TestLabelsAreFoundUnderAnyName(t *testing.T) {
	const people, visits = 60, 3
	random := rand.New(rand.NewPCG(3, 3))
	var codes, ids []string
	var numbers, trait []float64
	for person := range people {
		level := random.NormFloat64()
		for visit := range visits {
			codes, numbers, trait = append(codes, fmt.Sprint("k", person*37%61)), append(numbers, float64(1000+person)), append(trait, level+0.3*random.NormFloat64())
			ids = append(ids, fmt.Sprint(codes[len(codes)-1], "0000", person*visits+visit))
		}
	}
	for _, rows := range []*table.Table{
		table.New(table.Text("who", codes), table.Float64("trait", trait)),
		table.New(table.Float64("Nr", numbers), table.Float64("trait", trait)),
		table.New(table.Float64("famid", numbers)),
		table.New(table.Text("MRID", codes)),
		table.New(table.Text("code", codes), table.Text(table.ID, ids)),
	} {
		if got := Suspects(rows); !slices.Equal(got, rows.Names()[:1]) {
			t.Errorf("among %v the suspects are %v", rows.Names(), got)
		}
	}
}

// Volumes are whole numbers of voxels, so small ones tie often, and many are sums of others.
func TestRealVolumesAreNoSuspects(t *testing.T) {
	volumes, err := table.ReadFile(testenv.Shared(t, "data", "ixi", "roi_volumes.csv"), table.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, rows := range []int{60, 120, 185} {
		some := volumes.Take(seq.Spread(volumes.Len(), rows)).Prepend(table.Text(table.ID, table.RowNumbers(rows)))
		if names := Suspects(some); names != nil {
			t.Errorf("%d rows: %v", rows, names)
		}
	}
}
