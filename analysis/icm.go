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
	// Components is the number of columns of Ẑ.
	Components int
}

// ScoreICM compares an estimate with the shared factors z and the private ones,
// all on the same rows. An empty estimate scores 0.
func ScoreICM(estimate, z, private *mat.Dense) (ICM, error) {
	var icm ICM
	if estimate != nil {
		_, icm.Components = estimate.Dims()
	}
	var errs [3]error
	icm.Informativeness, errs[0] = RSquared(estimate, z)
	icm.Compactness, errs[1] = RSquared(z, estimate)
	icm.Leak, errs[2] = RSquared(estimate, private)
	icm.Minimality = 1 - icm.Leak
	icm.Score = icm.Informativeness * icm.Compactness * icm.Minimality
	return icm, errors.Join(errs[:]...)
}

// ScoreGrid is [ScoreICM] for each of several maps that take the same inputs to
// an estimate. It passes over the rows once, however many maps there are.
func ScoreGrid(maps []Map, inputs, z, private *mat.Dense) ([]ICM, error) {
	all, err := Condense(SideBySide(inputs, z, private))
	if err != nil {
		return nil, err
	}
	zFrom := inputs.RawMatrix().Cols
	privateFrom := zFrom + z.RawMatrix().Cols
	inputs, z, private = TakeColumns(all, 0, zFrom), TakeColumns(all, zFrom, privateFrom), TakeColumns(all, privateFrom, all.RawMatrix().Cols)
	scores := make([]ICM, len(maps))
	for i, m := range maps {
		if scores[i], err = ScoreICM(m.Apply(inputs), z, private); err != nil {
			return nil, err
		}
	}
	return scores, nil
}
