package inference

import (
	"errors"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// A fitPool is the shared stages of one pair of traits, over folds and seeds.
type fitPool struct {
	fits  []*artifact.SharedFit
	folds analysis.Pool
	// dependenceP is the largest of the fits'. Each tested all subjects, and they
	// differ only as far as their adjustments do.
	dependenceP float64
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
		verdict, errVerdict := in.Verdict()
		if err := errors.Join(errFold, errVerdict); err != nil {
			return nil, err
		}
		pool.fits, pool.folds = append(pool.fits, fit), append(pool.folds, fold)
		pool.dependenceP = max(pool.dependenceP, verdict.PDependence)
		if first, this := describeTraits(pool.fits[0]), describeTraits(fit); this != first {
			return nil, pipeline.Errorf("shared", "one fit is of %s and another of %s, which cannot be pooled; list only folds and seeds in `over`", first, this)
		}
	}
	return pool, nil
}

func describeTraits(f *artifact.SharedFit) string {
	return f.Traits[0].Name() + " with " + f.Traits[1].Name()
}
