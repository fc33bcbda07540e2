package covariates

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
)

func drawColumn(rows int, value func(row int) float64) []float64 {
	values := make([]float64, rows)
	for row := range values {
		values[row] = value(row)
	}
	return values
}

// Absorbing a factor gives what the SVD of all the columns, written out, does.
func TestModelIsLeastSquares(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, rows := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1)), rapid.IntRange(40, 120).Draw(t, "rows")
		sites := rapid.IntRange(2, 8).Draw(t, "sites")
		site := drawColumn(rows, func(int) float64 { return float64(random.IntN(sites)) })
		sex := drawColumn(rows, func(int) float64 { return float64(random.IntN(2)) })
		age := drawColumn(rows, func(int) float64 { return 20 + 60*random.Float64() })
		y := drawColumn(rows, func(i int) float64 { return age[i]*(sex[i]+site[i])/10 + random.NormFloat64() })
		m := NewModel(rows, []Covariate{{site, true}, {age, false}, {sex, true}, {age, false}})
		m.Select([][]float64{y})

		all := ones(rows)
		for _, term := range m.terms {
			for _, column := range m.columns(term, -1) {
				all = append(all, column...)
			}
		}
		var svd mat.SVD
		var basis mat.Dense
		svd.Factorize(mat.NewDense(len(all)/rows, rows, all).T(), mat.SVDThin)
		if svd.Rank(1e-10) != svd.Rank(1e-4) {
			t.Skip("the rank is in doubt")
		}
		svd.UTo(&basis)
		var hat mat.Dense
		span := basis.Slice(0, rows, 0, svd.Rank(1e-10))
		hat.Mul(span, span.T())
		fitted := drawColumn(rows, func(i int) float64 { return floats.Dot(hat.RawRowView(i), y) })
		leverage := drawColumn(rows, func(i int) float64 { return hat.At(i, i) })
		if m.Rank() != svd.Rank(1e-10) || !floats.EqualApprox(m.Fitted(y)[0], fitted, 1e-6) || !floats.EqualApprox(m.Leverage(), leverage, 1e-6) {
			t.Fatalf("the rank is %d for %d, or the fit or the leverage differs", m.Rank(), svd.Rank(1e-10))
		}
	})
}

// Curves of nearly the same fitted values are nearly dependent, and those of one class's are rounding error.
func TestCurvesOfFittedValuesAreStable(t *testing.T) {
	const rows = 1000
	random := rand.New(rand.NewPCG(1, 1))
	skewed := func(int) float64 { return math.Exp(0.5 * random.NormFloat64()) }
	a, b, site := drawColumn(rows, skewed), drawColumn(rows, skewed), drawColumn(rows, func(i int) float64 { return float64(i % 4) })
	y := drawColumn(rows, func(i int) float64 { return a[i]/b[i] + site[i]/7 + 0.1*random.NormFloat64() })

	m := NewModel(rows, []Covariate{{site, true}})
	if m.AddCurves(m.Fitted(y)...); m.Rank() != 4 {
		t.Errorf("four sites have a rank of %d", m.Rank())
	}
	m = NewModel(rows, []Covariate{{a, false}, {b, false}, {site, true}})
	for range 6 {
		m.AddCurves(m.Fitted(y)...)
		m.Select([][]float64{y})
	}
	if trace, sd := floats.Sum(m.Leverage()), stat.StdDev(m.Residuals(y)[0], nil); math.Abs(trace-float64(m.Rank())) > 1e-3 || sd > 0.11 {
		t.Errorf("the leverages sum to %v for a rank of %d, and the residuals' sd is %v", trace, m.Rank(), sd)
	}
}
