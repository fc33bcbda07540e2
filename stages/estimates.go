package stages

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

// An artifact of the sort "estimates" holds a Ẑ for each point of a method's grid
// of settings. It stores only the maps, so that a large grid costs next to nothing.
const (
	// gridFile is a list of gridPoint.
	gridFile      = "grid.json"
	settingColumn = "setting"
)

type gridPoint struct {
	// Setting is like "gamma=0.1 threshold=0.5".
	Setting string `json:"setting"`
	// Map takes the estimates' inputs to Ẑ.
	Map analysis.Map `json:"map"`
}

// thresholdGrid is the setting of the kinds that try several thresholds.
type thresholdGrid struct {
	Thresholds []float64 `yaml:"thresholds" optional:"true" min:"0" max:"1" length:"1-1000" help:"the values of T to try: 10 even ones from 0 to 1, unless given"`
}

func (g *thresholdGrid) Check(*pipeline.Check) error {
	if g.Thresholds == nil {
		for i := range 10 {
			g.Thresholds = append(g.Thresholds, float64(i)/9)
		}
	}
	g.Thresholds = slices.Compact(slices.Sorted(slices.Values(g.Thresholds)))
	return nil
}

func describeSetting(name string, value float64) string { return fmt.Sprintf("%s=%.4g", name, value) }

func writeGrid(job *pipeline.Job, grid []gridPoint) error {
	seen := map[string]bool{}
	for _, point := range grid {
		if seen[point.Setting] {
			return fmt.Errorf("two points of the grid are both %s to four digits; remove one", point.Setting)
		}
		seen[point.Setting] = true
	}
	return job.WriteJSON(gridFile, grid)
}

// estimates is what icm scores.
type estimates struct {
	// inputs has the ids, and the columns that the grid's maps take. Without a grid they are Ẑ itself.
	inputs *table.Table
	grid   []gridPoint
	split  *pipeline.Artifact
}

// readEstimates takes an artifact of the sort "shared" or "estimates".
func readEstimates(a *pipeline.Artifact) (*estimates, error) {
	e := &estimates{}
	var err error
	switch a.Kind() {
	case "shared_sum":
		e.split = a.Ref("y1").Ref("split")
		e.inputs, _, err = readBothTraits(a.Ref("y1"), a.Ref("y2"))
	case "shared_multitask":
		e.split = a.Ref("model").Ref("y1").Ref("split")
		e.inputs, err = table.ReadParquet(a.Ref("model").Path(featuresFile))
	case "shared_thresholds":
		e.split = a.Ref("cca").Ref("split")
		e.inputs, err = readSideBySide(a.Ref("cca").Ref("a"), a.Ref("cca").Ref("b"))
	default:
		e.split = a.Ref("cca").Ref("split")
		e.inputs, err = table.ReadParquet(a.Path(sharedFile))
		return e, err
	}
	return e, errors.Join(err, a.ReadJSON(gridFile, &e.grid))
}

// readSideBySide is two sets of features in one table.
func readSideBySide(a, b *pipeline.Artifact) (*table.Table, error) {
	features, err := readPairedFeatures(a, b)
	if err != nil {
		return nil, err
	}
	columns := []table.Column{table.Text(table.ID, features.ids)}
	for i, side := range []*table.Table{features.a, features.b} {
		for _, c := range side.Without(table.ID).Columns() {
			columns = append(columns, c.Renamed([]string{"a.", "b."}[i]+c.Name()))
		}
	}
	return table.New(columns...), nil
}

// exportsEstimates gives a kind of the sort "estimates" its export.
type exportsEstimates struct{}

// Export writes id, setting, z1, z2, …, with the rows of each point whose Ẑ is not empty.
func (exportsEstimates) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	e, err := readEstimates(a)
	if err != nil {
		return err
	}
	inputs, err := e.inputs.Matrix()
	if err != nil {
		return err
	}
	all := []*table.Table{table.New(table.Text(table.ID, nil), table.Text(settingColumn, nil))}
	for _, point := range e.grid {
		if err := ctx.Err(); err != nil {
			return err
		}
		if z := point.Map.Apply(inputs); z != nil {
			setting := table.Text(settingColumn, slices.Repeat([]string{point.Setting}, e.inputs.Len()))
			all = append(all, table.FromMatrix(e.inputs.IDs(), "z", z).With(setting))
		}
	}
	return table.Stack(all...).WriteParquet(filepath.Join(dir, sharedFile))
}
