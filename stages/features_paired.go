package stages

import (
	"errors"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// pairedFeatures are two sets of features on the rows that both have.
type pairedFeatures struct {
	ids  []string
	a, b *table.Table
	// unpaired are the ids that only one set has.
	unpaired []string
}

func readPairedFeatures(a, b *pipeline.Artifact) (*pairedFeatures, error) {
	first, errA := table.ReadParquet(a.Path(featuresFile))
	second, errB := table.ReadParquet(b.Path(featuresFile))
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	ids, err := table.Common(first.IDs(), second.IDs())
	if err != nil {
		return nil, pipeline.Errorf("b", "%w", err)
	}
	f := &pairedFeatures{ids: ids, unpaired: append(idsMissing(first.IDs(), ids), idsMissing(second.IDs(), ids)...)}
	f.a, errA = first.ByID(ids)
	f.b, errB = second.ByID(ids)
	return f, errors.Join(errA, errB)
}

// matrices copies the features of some rows, of which there must be at least one.
func (f *pairedFeatures) matrices(rows []int) (a, b *mat.Dense, err error) {
	if a, err = f.a.Take(rows).Matrix(); err != nil {
		return nil, nil, pipeline.Errorf("a", "%w", err)
	}
	if b, err = f.b.Take(rows).Matrix(); err != nil {
		return nil, nil, pipeline.Errorf("b", "%w", err)
	}
	return a, b, nil
}

// pairedMemory estimates the peak of an analysis of two sets of features: the
// tables, and several float64 copies of the fitted rows.
func pairedMemory(sets ...*pipeline.Artifact) (bytes int64) {
	const copies = 8
	for _, features := range sets {
		if info, err := os.Stat(features.Path(featuresFile)); err == nil {
			bytes += copies * info.Size()
		}
	}
	return bytes
}

// idsMissing lists the ids that are not among the others.
func idsMissing(ids, others []string) []string {
	var missing []string
	for i, row := range table.Lookup(ids, others) {
		if row < 0 {
			missing = append(missing, ids[i])
		}
	}
	return missing
}
