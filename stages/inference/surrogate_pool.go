package inference

import (
	"errors"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// A fitPool is the shared stages of one pair of traits, over folds and seeds.
type fitPool struct {
	inputs []artifact.Shared
	fits   []*artifact.SharedFit
	folds  analysis.Pool
	tested artifact.TestedTraits
}

func poolFits(inputs []artifact.Shared) (*fitPool, error) {
	pool, seen := &fitPool{}, map[pipeline.Digest]bool{}
	for _, in := range inputs {
		a := in.Artifact()
		if seen[a.Digest()] {
			continue // An axis that changes nothing is no retraining.
		}
		seen[a.Digest()] = true
		fit, fold, errFold := in.Fold()
		tested, errTested := in.TestedTraits()
		z, errZ := in.Z()
		if err := errors.Join(errFold, errTested, errZ); err != nil {
			return nil, err
		}
		if len(z.Columns()) > 1 {
			if fold.Z, errZ = z.Matrix(); errZ != nil {
				return nil, errZ
			}
		}
		if pool.folds != nil {
			fold = fold.Oriented(pool.folds[0])
		}
		pool.inputs = append(pool.inputs, in)
		pool.fits, pool.folds = append(pool.fits, fit), append(pool.folds, fold)
		pool.tested = pool.tested.Union(tested)
	}
	return pool, nil
}

func (s *surrogate) Check(*pipeline.Check) error { return checkSameTraits(s.Shared) }

// checkSameTraits refuses fits of different traits.
func checkSameTraits(fits []artifact.Shared) error {
	describe := func(in artifact.Shared) string { return in.Traits()[0].Name() + " with " + in.Traits()[1].Name() }
	for _, in := range fits {
		if first, this := describe(fits[0]), describe(in); this != first {
			return pipeline.Errorf("shared", "one fit is of %s and another of %s, which cannot be pooled; list only folds and seeds in `over`", first, this)
		}
	}
	return nil
}
