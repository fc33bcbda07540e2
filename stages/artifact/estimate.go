package artifact

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

const (
	gridFile = "grid.json"
	// gridTestFile has the ids of the rows that a grid held out.
	gridTestFile  = "held_out.parquet"
	settingColumn = "setting"
)

// An Estimate is one Ẑ, as a [Shared] has, or a grid with a Ẑ for each of a
// method's settings.
//
// A grid, of [SortGrid], stores only maps, so that a large one costs next to
// nothing. It refers to the maps' inputs through the edge cca, for both sets of
// features side by side; or model, for a [Multitask]'s; or y1 and y2, for the traits.
type Estimate struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Estimate) Sort() pipeline.Sort { return whole(SortShared, SortGrid) }

// A GridPoint is a method with one choice of its settings.
type GridPoint struct {
	// Setting is like "gamma=0.1 threshold=0.5".
	Setting string `json:"setting"`
	// Map takes the grid's inputs to Ẑ.
	Map analysis.Map `json:"map"`
}

// WriteGrid stores an artifact of [SortGrid], which was fitted under the split.
func WriteGrid(job *pipeline.Job, split Split, grid []GridPoint) error {
	seen := map[string]bool{}
	for _, point := range grid {
		if seen[point.Setting] {
			return fmt.Errorf("two points of the grid are both %s to four digits; remove one", point.Setting)
		}
		seen[point.Setting] = true
	}
	parts, err := split.Read()
	if err != nil {
		return err
	}
	return errors.Join(job.WriteJSON(gridFile, grid), table.New(table.Text(table.ID, parts.testIDs())).WriteParquet(job.Path(gridTestFile)))
}

// Estimates are the content of an [Estimate].
type Estimates struct {
	// Inputs has the ids, and the columns that the grid's maps take. Without a grid they are Ẑ itself.
	Inputs *table.Table
	Grid   []GridPoint
	// Split is the one that the estimate was fitted under.
	Split Split
}

// Read gives the estimates.
func (e Estimate) Read() (all *Estimates, err error) {
	all = &Estimates{}
	if shared, ok := As[Shared](e.Input); ok {
		all.Split = shared.Pairs().Split()
		all.Inputs, err = shared.Z()
		return all, err
	}
	if pairs, ok := As[Pairs](e.Ref("cca")); ok {
		features, err := ReadPaired(pairs.Features())
		if err != nil {
			return nil, err
		}
		all.Split, all.Inputs = pairs.Split(), features.sideBySide()
	} else if model, ok := As[Multitask](e.Ref("model")); ok {
		all.Split = model.Split()
		all.Inputs, err = model.Features().Table().ReadAll()
	} else {
		traits := [2]Target{{e.Ref("y1")}, {e.Ref("y2")}}
		all.Split = traits[0].Split()
		all.Inputs, err = traitTable(traits)
	}
	return all, errors.Join(err, e.Artifact().ReadJSON(gridFile, &all.Grid))
}

// traitTable has id, y1 and y2 for the rows that have both traits.
func traitTable(targets [2]Target) (*table.Table, error) {
	y, err := ReadNumericTraits(targets, targets[0].Split())
	if err != nil {
		return nil, err
	}
	ids, err := table.Common(y[0].IDs, y[1].IDs)
	if err != nil {
		return nil, pipeline.Errorf("y2", "%w", err)
	}
	return table.New(table.Text(table.ID, ids), table.Float64("y1", y[0].At(ids)), table.Float64("y2", y[1].At(ids))), nil
}

// ExportsGrid is embedded in a kind's settings to export its grid as [ZFile].
type ExportsGrid struct{}

// Export writes id, setting, z1, z2, … and held_out, with the rows of each point whose Ẑ is not empty.
func (ExportsGrid) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	e, err := Estimate{a.Input()}.Read()
	if err != nil {
		return err
	}
	inputs, err := e.Inputs.Matrix()
	if err != nil {
		return err
	}
	test, err := table.ReadParquet(a.Path(gridTestFile))
	if err != nil {
		return err
	}
	all := []*table.Table{table.New(table.Text(table.ID, nil), table.Text(settingColumn, nil))}
	for _, point := range e.Grid {
		if err := ctx.Err(); err != nil {
			return err
		}
		if z := point.Map.Apply(inputs); z != nil {
			setting := table.Text(settingColumn, slices.Repeat([]string{point.Setting}, e.Inputs.Len()))
			all = append(all, ZTable(e.Inputs.IDs(), z).With(setting))
		}
	}
	return withHeldOut(table.Stack(all...), test.IDs()).WriteParquet(filepath.Join(dir, ZFile))
}
