package analysis

import (
	"errors"

	"gonum.org/v1/gonum/mat"
)

// ICM scores an estimate Ẑ against the true factors. Each score lies in [0, 1].
// R²(a → b) is [RSquared].
type ICM struct {
	// Score is Informativeness × Compactness × Minimality.
	Score float64
	// Informativeness is R²(Ẑ → Z): how much of Z is in Ẑ.
	Informativeness float64
	// Compactness is R²(Z → Ẑ): how much of Ẑ is Z.
	Compactness float64
	// Minimality is 1 − Leak.
	Minimality float64
	// Leak is R²(Ẑ → private): how much of the private factors is in Ẑ.
	Leak float64
}

// ScoreICM compares an estimate with the shared factors z and the private ones,
// all on the same rows. An empty estimate scores 0.
func ScoreICM(estimate, z, private *mat.Dense) (ICM, error) {
	var icm ICM
	var errs [3]error
	icm.Informativeness, errs[0] = RSquared(estimate, z)
	icm.Compactness, errs[1] = RSquared(z, estimate)
	icm.Leak, errs[2] = RSquared(estimate, private)
	icm.Minimality = 1 - icm.Leak
	icm.Score = icm.Informativeness * icm.Compactness * icm.Minimality
	return icm, errors.Join(errs[:]...)
}
