package artifact

import (
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// PairedFeatures are two sets of features on the rows that both have.
type PairedFeatures struct {
	IDs  []string
	A, B *table.Table
	// Unpaired are the ids that only one set has.
	Unpaired []string
	// outOfFold has an entry for each id that a side has memorised, which is nil if it has no out-of-fold features.
	outOfFold [2]map[string][]float32
}

// ReadPaired matches two sets of features by id. Its errors blame the settings a and b.
func ReadPaired(sets [2]Features) (*PairedFeatures, error) {
	first, errA := sets[0].Table().ReadAll()
	second, errB := sets[1].Table().ReadAll()
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	ids, err := table.Common(first.IDs(), second.IDs())
	if err != nil {
		return nil, pipeline.Errorf("b", "%w", err)
	}
	f := &PairedFeatures{IDs: ids, Unpaired: append(IDsMissing(first.IDs(), ids), IDsMissing(second.IDs(), ids)...)}
	f.A, errA = first.ByID(ids)
	f.B, errB = second.ByID(ids)
	return f, errors.Join(errA, errB, f.readMemorized(0, sets[0]), f.readMemorized(1, sets[1]))
}

// Matrices copies the features of some rows, of which there must be at least one.
func (f *PairedFeatures) Matrices(rows []int) (a, b *mat.Dense, err error) {
	if a, err = f.A.MatrixOf(rows); err != nil {
		return nil, nil, pipeline.Errorf("a", "%w", err)
	}
	if b, err = f.B.MatrixOf(rows); err != nil {
		return nil, nil, pipeline.Errorf("b", "%w", err)
	}
	return a, b, nil
}

// sideBySide is both sets in one table.
func (f *PairedFeatures) sideBySide() *table.Table {
	columns := []table.Column{table.Text(table.ID, f.IDs)}
	for i, side := range []*table.Table{f.A, f.B} {
		for _, c := range side.Without(table.ID).Columns() {
			columns = append(columns, c.Renamed([]string{"a.", "b."}[i]+c.Name()))
		}
	}
	return table.New(columns...)
}
