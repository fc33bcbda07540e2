package stages

import (
	"context"
	"fmt"
	"slices"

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
	// sharedRowsFile has id, part, group, y1, y2 and the columns of analysis.Outputs.
	sharedRowsFile = "rows.parquet"
)

const sharedFormat = 1

// sharedFit takes two networks' features, in the order of their columns, to Ẑ,
// to the surrogates and to the predicted traits.
type sharedFit struct {
	Format int `json:"format"`
	analysis.Fit
	Traits [2]targetFit `json:"traits"`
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
		outputs, columns := f.Apply(a, b), []table.Column{table.Text(table.ID, ids)}
		for name, values := range outputs.Columns() {
			columns = append(columns, table.Float64(name, values))
		}
		zs, rest = append(zs, table.FromMatrix(ids, "z", outputs.Z)), append(rest, table.New(columns...))
	}
	return table.Stack(zs...), table.Stack(rest...), nil
}

// fold is the fit with its rows, a table like sharedRowsFile.
func (f *sharedFit) fold(rows *table.Table) analysis.Fold {
	fold := analysis.Fold{
		Shared: f.Shared, IDs: rows.IDs(), Groups: columnOf(rows, "group").Strings(),
		Y:       [2][]float64{numbersOf(rows, "y1"), numbersOf(rows, "y2")},
		Outputs: analysis.OutputsFrom(func(name string) []float64 { return numbersOf(rows, name) }),
	}
	for _, part := range columnOf(rows, "part").Strings() {
		fold.Test = append(fold.Test, part == partTest)
	}
	return fold
}
