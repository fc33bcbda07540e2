package stages

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// The files of a shared stage, besides its verdict.
const (
	// sharedFile has id, z1, z2, ….
	sharedFile = "shared.parquet"
	// sharedFitFile is a sharedFit. Nothing in it comes from a test row.
	sharedFitFile = "shared.json"
	// sharedRowsFile has id, part, group, y1, y2 and the outputs of sharedFit.outputs.
	sharedRowsFile = "rows.parquet"
)

const sharedFormat = 1

// sharedFit takes two networks' features, in the order of their columns, to Ẑ,
// to the surrogates and to the predicted traits.
type sharedFit struct {
	Format int `json:"format"`
	analysis.Shared
	// Readout1 predicts the first trait from the features a, and Readout2 the second from b.
	Readout1 analysis.Map `json:"readout1"`
	Readout2 analysis.Map `json:"readout2"`
	Traits   [2]targetFit `json:"traits"`
}

func readSharedFit(a *pipeline.Artifact) (*sharedFit, error) {
	var fit sharedFit
	if err := a.ReadJSON(sharedFitFile, &fit); err != nil {
		return nil, err
	}
	if fit.Format != sharedFormat {
		return nil, fmt.Errorf("the fit has format %d, and this dcid reads format %d; use a newer dcid", fit.Format, sharedFormat)
	}
	return &fit, nil
}

// outputs are the surrogates, their twins and the predicted traits, in the traits' units.
func (f *sharedFit) outputs(a, b *mat.Dense) []table.Column {
	column := func(name string, m analysis.Map, x *mat.Dense) table.Column { return table.Float64(name, m.Vector(x)) }
	return []table.Column{
		column("psi1", f.Psi1.Map, a), column("twin1", f.Psi1.Twin, b), column("predicted1", f.Readout1, a),
		column("psi2", f.Psi2.Map, b), column("twin2", f.Psi2.Twin, a), column("predicted2", f.Readout2, b),
	}
}

// apply gives Ẑ and the outputs for all rows, a block at a time.
func (f *sharedFit) apply(ctx context.Context, features *pairedFeatures) (z, outputs *table.Table, err error) {
	const block = 2048
	var zs, rest []*table.Table
	for rows := range slices.Chunk(seq.UpTo(len(features.ids)), block) {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		a, b, err := features.matrices(rows)
		if err != nil {
			return nil, nil, err
		}
		ids := seq.Pick(features.ids, rows)
		zs = append(zs, table.FromMatrix(ids, "z", f.Z(a, b)))
		rest = append(rest, table.New(f.outputs(a, b)...).Prepend(table.Text(table.ID, ids)))
	}
	return table.Stack(zs...), table.Stack(rest...), nil
}

// heldOutRows keeps, of a table like sharedRowsFile, the test rows that have both traits.
func heldOutRows(t *table.Table) *table.Table {
	part, y1, y2 := columnOf(t, "part"), columnOf(t, "y1"), columnOf(t, "y2")
	return t.Take(slices.DeleteFunc(seq.UpTo(t.Len()), func(row int) bool {
		return part.String(row) != partTest || y1.IsNull(row) || y2.IsNull(row)
	}))
}
