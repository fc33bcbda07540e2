package table

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Matrix copies the named columns into a rows × columns matrix. With no names
// it takes every column but [ID]. A missing or infinite value is an error.
func (t *Table) Matrix(names ...string) (*mat.Dense, error) {
	if len(names) == 0 {
		names = t.Without(ID).Names()
	}
	if len(names) == 0 || t.Len() == 0 {
		return nil, errors.New("the table holds no values")
	}
	data := make([]float64, t.Len()*len(names))
	for j, name := range names {
		values, err := t.Floats(name)
		if err != nil {
			return nil, err
		}
		for row, v := range values {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				return nil, fmt.Errorf("column %q, %s: the value is missing, NaN or infinite; correct it or leave the row out",
					name, t.DescribeRow(row))
			}
			data[row*len(names)+j] = v
		}
	}
	return mat.NewDense(t.Len(), len(names), data), nil
}

// FromMatrix makes a table of the ids and one float64 column for each of m's,
// named prefix1, prefix2, …. A nil m gives the ids alone.
func FromMatrix(ids []string, prefix string, m *mat.Dense) *Table {
	columns := []Column{Text(ID, ids)}
	if m != nil {
		for j := range m.RawMatrix().Cols {
			columns = append(columns, Float64(fmt.Sprint(prefix, j+1), mat.Col(nil, j, m)))
		}
	}
	return New(columns...)
}
