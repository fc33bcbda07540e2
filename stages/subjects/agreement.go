package subjects

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
)

const (
	// minLevels is the number of values that makes a column a measurement. Rows of one site agree in its codes.
	minLevels = 12
	// maxMeasurements and maxPairs bound the work.
	maxMeasurements, maxPairs = 100, 2000
	// fewPairs are always tested in full.
	fewPairs = 10
	// minAgreement is the least chance that two rows of one label are closer than two
	// others. It is that of an intraclass correlation of 0.5.
	minAgreement = 0.6
	// maxTrend is the most that the same chance may be for rows of adjacent labels.
	maxTrend = 0.75
	// maxOrder is the most that a measurement may correlate with the labels' order. Above it, they measure one thing.
	maxOrder = 0.5
	// level is the chance that an ordinary table passes the test.
	level = 1e-5
)

// measurements are a sample of the table's columns of numbers that have many values.
func measurements(t *table.Table) (all [][]float64) {
	numeric := slices.DeleteFunc(slices.Clone(t.Columns()), func(c table.Column) bool { return c.Kind() == table.KindText })
	for _, c := range seq.Thin(numeric, maxMeasurements) {
		if len(c.Classes(seq.Spread(c.Len(), maxPairs))) >= minLevels {
			all = append(all, c.Numbers())
		}
	}
	return all
}

// agreeWithin reports whether some measurement differs less between two rows of
// one label than between rows of adjacent labels, by the Mann–Whitney test with
// Bonferroni's correction for so many labellings. Were the labels a measurement
// themselves, near ties would agree as well as ties do.
func agreeWithin(labels []string, measurements [][]float64, labellings int) bool {
	rows := slices.DeleteFunc(seq.UpTo(len(labels)), func(row int) bool { return labels[row] == "" })
	// Left in the table's order, a label's neighbouring rows would agree in whatever the table is sorted by.
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	// Sorting by length first puts whole numbers in their order.
	slices.SortStableFunc(rows, func(a, b int) int {
		return cmp.Or(cmp.Compare(len(labels[a]), len(labels[b])), cmp.Compare(labels[a], labels[b]))
	})
	var within, adjacent, far [][2]int
	for i := 1; i < len(rows); i++ {
		pair := [2]int{rows[i-1], rows[i]}
		if labels[pair[0]] != labels[pair[1]] {
			adjacent, far = append(adjacent, pair), append(far, [2]int{rows[i], rows[random.IntN(len(rows))]})
		} else {
			within = append(within, pair)
		}
	}
	within, adjacent, far = seq.Thin(within, maxPairs), seq.Thin(adjacent, maxPairs), seq.Thin(far, maxPairs)
	critical := distuv.UnitNormal.Quantile(1 - level/float64(labellings*max(1, len(measurements))))
	return slices.ContainsFunc(measurements, func(values []float64) bool {
		if !mostlyCloser(values, within, adjacent) {
			return false
		}
		near := differences(values, adjacent)
		agreement, z := smaller(differences(values, within), near)
		trend, _ := smaller(near, differences(values, far))
		return agreement >= minAgreement && z >= critical && trend <= maxTrend && math.Abs(orderCorrelation(seq.Pick(values, rows))) <= maxOrder
	})
}

// mostlyCloser is a quick look that spares most columns the test: do the first pairs differ less than the second, by the sum of their signs?
func mostlyCloser(values []float64, first, second [][2]int) bool {
	if len(second) == 0 {
		return false
	}
	var closer, known float64
	for i, a := range first {
		b := second[i%len(second)]
		if d := math.Abs(values[b[0]]-values[b[1]]) - math.Abs(values[a[0]]-values[a[1]]); !math.IsNaN(d) {
			closer, known = closer+float64(cmp.Compare(d, 0)), known+1
		}
	}
	return known < fewPairs || closer >= (minAgreement-0.5)*known
}

// orderCorrelation is that of the known values with their positions.
func orderCorrelation(values []float64) float64 {
	values = slices.DeleteFunc(values, math.IsNaN)
	return stat.Correlation(values, floats.Span(make([]float64, len(values)), 0, 1), nil)
}

// differences are the absolute ones within the pairs that have both values, sorted.
func differences(values []float64, pairs [][2]int) (d []float64) {
	for _, pair := range pairs {
		if v := math.Abs(values[pair[0]] - values[pair[1]]); !math.IsNaN(v) {
			d = append(d, v)
		}
	}
	slices.Sort(d)
	return d
}

// smaller is the chance that a member of a is below one of b, with ties as half, and its z-score. b is sorted.
func smaller(a, b []float64) (chance, z float64) {
	m, n := float64(len(a)), float64(len(b))
	for _, v := range a {
		below, _ := slices.BinarySearch(b, v)
		upTo, _ := slices.BinarySearch(b, math.Nextafter(v, math.Inf(1)))
		chance += (n - float64(below+upTo)/2) / (m * n)
	}
	return chance, (chance - 0.5) / math.Sqrt((m+n+1)/(12*m*n))
}
