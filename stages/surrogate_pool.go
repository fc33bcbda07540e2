package stages

import (
	"errors"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A fitPool is the shared stages of one pair of traits, over folds and seeds.
type fitPool struct {
	fits  []*sharedFit
	folds analysis.Pool
	// dependenceP is the largest of the fits'. Each tested all subjects, and they
	// differ only as far as their adjustments do.
	dependenceP float64
}

func poolFits(inputs pipeline.Inputs) (*fitPool, error) {
	pool, seen := &fitPool{}, map[pipeline.Digest]bool{}
	for _, in := range inputs {
		a := in.Artifact()
		if seen[a.Digest()] {
			continue // An axis that changes nothing is no retraining.
		}
		seen[a.Digest()] = true
		fit, err1 := readSharedFit(a)
		rows, err2 := table.ReadParquet(a.Path(sharedRowsFile))
		verdict, err3 := table.ReadParquet(a.Path(verdictFile))
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		pool.fits, pool.folds = append(pool.fits, fit), append(pool.folds, fit.fold(rows))
		pool.dependenceP = max(pool.dependenceP, numbersOf(verdict, "p_dependence")[0])
		if first, this := pool.fits[0].describeTraits(), fit.describeTraits(); this != first {
			return nil, pipeline.Errorf("shared", "one fit is of %s and another of %s, which cannot be pooled; list only folds and seeds in `over`", first, this)
		}
	}
	return pool, nil
}

func (f *sharedFit) describeTraits() string {
	var names []string
	for _, trait := range f.Traits {
		name := trait.Label
		if len(trait.Adjust) > 0 {
			name += " (adjusted for " + strings.Join(trait.Adjust, ", ") + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " with ")
}
