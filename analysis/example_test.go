package analysis_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
)

// simulate draws traits that share z, and for each trait features that also hold
// its private factor and a nuisance that neither trait needs.
func simulate(seed uint64, n int) (s analysis.Sample, z, private *mat.Dense) {
	normal := rand.New(rand.NewPCG(seed, 0)).NormFloat64
	s.A, s.B, z, private = mat.NewDense(n, 3, nil), mat.NewDense(n, 3, nil), mat.NewDense(n, 1, nil), mat.NewDense(n, 2, nil)
	for i := range n {
		shared, z1, z2, nuisance := normal(), normal(), normal(), normal()
		s.Y1, s.Y2 = append(s.Y1, shared+z1), append(s.Y2, shared+z2)
		s.A.SetRow(i, []float64{shared + z1, shared + 0.1*normal(), nuisance + 0.2*normal()})
		s.B.SetRow(i, []float64{shared + z2, shared + 0.1*normal(), nuisance + 0.2*normal()})
		z.Set(i, 0, shared)
		private.SetRow(i, []float64{z1, z2})
	}
	return s, z, private
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The paper's estimator keeps the nuisance, which both sets of features hold.
// The default one leaves it out, since neither trait depends on it.
func Example() {
	fit, _, _ := simulate(1, 2000)
	test, z, private := simulate(2, 2000)

	cca, err := analysis.FitCCA(fit.A, fit.B, analysis.CCAOptions{})
	check(err)
	papers, err := analysis.FitThreshold(cca, fit, 0.5)
	check(err)
	weighted, err := analysis.FitShared(cca, fit, analysis.Images{})
	check(err)

	for _, shared := range []analysis.Fit{papers, weighted} {
		icm, err := analysis.ScoreICM(shared.Z(test.A, test.B, nil), z, private)
		check(err)
		fmt.Printf("%d components, ICM %.2f\n", shared.FromA.Outputs(), icm.Score)
	}
	// Output:
	// 2 components, ICM 0.50
	// 1 components, ICM 0.99
}

func ExampleFitCCA() {
	fit, _, _ := simulate(1, 2000)
	test, _, _ := simulate(2, 2000)
	cca, err := analysis.FitCCA(fit.A, fit.B, analysis.CCAOptions{Ridge: analysis.AutoRidge(fit.A, fit.B)})
	check(err)
	fmt.Printf("%.1f\n", cca.Correlate(test.A, test.B)[:2])
	// Output: [1.0 1.0]
}

// The traits correlate at 0.5, and the true ψ1 correlates with Y2 at 0.71.
func ExampleScoreSurrogate() {
	fit, _, _ := simulate(1, 2000)
	test, _, _ := simulate(2, 2000)
	cca, err := analysis.FitCCA(fit.A, fit.B, analysis.CCAOptions{})
	check(err)
	shared, err := analysis.FitShared(cca, fit, analysis.Images{})
	check(err)

	outputs := shared.Apply(test.A, test.B, nil)
	score := analysis.ScoreSurrogate([]analysis.HeldOut{{
		Psi: outputs.Psi[0], Own: test.Y1, Other: test.Y2, Predicted: outputs.Predicted, Fits: []analysis.Shared{shared.Shared},
	}}, analysis.DefaultTolerance)
	fmt.Printf("raw %.1f, surrogate %.1f, assuming %s\n", score.Raw.Estimate, score.Correlation.Estimate, score.Assumptions)
	// Output: raw 0.5, surrogate 0.7, assuming [networks]
}

// The traits correlate at 0.5 through z. The first features show z, and the second only the private factors.
func ExampleTraits_Imaged() {
	s, _, private := simulate(1, 5000)
	traits := analysis.Traits{Y: [2][]float64{s.Y1, s.Y2}}
	seen := traits.Imaged([2][]float64{mat.Col(nil, 0, s.A), mat.Col(nil, 0, s.B)})
	unseen := traits.Imaged([2][]float64{mat.Col(nil, 0, private), mat.Col(nil, 1, private)})
	fmt.Printf("raw %.1f, imaged %.1f and %.1f\n", seen.Raw, seen.Estimate, math.Abs(unseen.Estimate))
	// Output: raw 0.5, imaged 0.5 and 0.0
}
