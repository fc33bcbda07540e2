package stages

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

var loadFeaturesKind = pipeline.Kind{
	Name: "load_features", Version: 1, Settings: &loadFeatures{},
	Help: "Reads features that another tool made, at their own precision. " +
		"The file is an array (npy, npz, HDF5) or a table (Parquet, Arrow IPC, CSV, TSV). " +
		"In npz and HDF5, `id` names the array of ids.",
	Makes: []string{"features"}, Exports: []string{featuresFile, leftOutFile},
}

var arrayExtensions = []string{".npy", ".npz", ".h5", ".hdf5", ".hdf", ".he5"}

// featurePrefix starts the names of an array's columns: f1, f2, ….
const featurePrefix = "f"

type loadFeatures struct {
	Path  pipeline.File `yaml:"path" help:"the file, with a row for each scan; an array's further axes are flattened"`
	Array string        `yaml:"array" optional:"true" help:"the array to read, in a file that has several"`
	IDs   pipeline.File `yaml:"ids" optional:"true" help:"for an array, a table that has its rows' ids in the same order"`
	tableOptions
}

func (s *loadFeatures) isArray() bool {
	return slices.Contains(arrayExtensions, strings.ToLower(filepath.Ext(s.Path.Path)))
}

func (s *loadFeatures) Check(c *pipeline.Check) error {
	t, err := s.read(context.Background(), true)
	if err != nil {
		return err
	}
	c.Output.Columns = t.Names()
	return s.checkWhere(t.Names())
}

func (s *loadFeatures) Run(ctx context.Context, job *pipeline.Job) error {
	t, err := s.read(ctx, false)
	if err != nil {
		return err
	}
	if t, _, err = s.filterRows(job, t); err != nil {
		return err
	}
	columns := slices.Clone(t.Columns())
	for i, c := range columns {
		if c.Kind() == table.KindText && c.Name() != table.ID {
			values, err := t.Floats(c.Name())
			if err != nil {
				return pipeline.Errorf("path", "%s: %w; if the column is no feature, name it in `id` or list the features in `columns`", s.Path.Path, err)
			}
			columns[i] = table.Float64(c.Name(), values)
		}
	}
	job.Summarize("rows", t.Len(), "features", len(columns)-1)
	return writeRows(job, featuresFile, table.New(columns...))
}

// read gives the ids and the features.
func (s *loadFeatures) read(ctx context.Context, headerOnly bool) (*table.Table, error) {
	if s.isArray() {
		return s.readArray(ctx, headerOnly)
	}
	if s.Array != "" || s.IDs.Path != "" {
		return nil, pipeline.Errorf("path", "`array` and `ids` are for a file of arrays (%s), and this is a table", strings.Join(arrayExtensions, ", "))
	}
	one, err := s.readOne("path", s.Path.Path, nil, headerOnly)
	if err != nil {
		return nil, err
	}
	t := one.rows.Without(one.rowLabels)
	if len(t.Columns()) == 1 {
		return nil, pipeline.Errorf("path", "%s has no column besides its ids", s.Path.Path)
	}
	return t, nil
}

func (s *loadFeatures) readArray(ctx context.Context, headerOnly bool) (*table.Table, error) {
	if s.Columns != nil {
		return nil, pipeline.Errorf("columns", "is for tables; an array is read whole")
	}
	file, err := arrayfile.Open(s.Path.Path)
	if err != nil {
		return nil, pipeline.Errorf("path", "%w", err)
	}
	defer file.Close()
	idArray := s.idArray(file)
	isFeatures := func(a *array.Array) bool { return a.Type.Numeric() && len(a.Shape) >= 2 }
	a, err := arrayfile.Pick(file, s.Array, isFeatures, "features")
	if err != nil {
		return nil, pipeline.Errorf("array", "%s: %w", s.Path.Path, err)
	}
	if len(a.Shape) == 0 || array.Len(a.Shape) == 0 || a.RowLen() > table.MaxColumns {
		return nil, pipeline.Errorf("path", "%s has the shape %s; features need a row for each scan, of 1 to %d values",
			a.Name, array.FormatShape(a.Shape), table.MaxColumns)
	}
	columns, err := featureColumns(ctx, a, headerOnly)
	if err != nil {
		return nil, pipeline.Errorf("path", "%w", err)
	}
	ids, err := s.arrayIDs(ctx, file, idArray, a.Rows(), headerOnly)
	if err != nil {
		return nil, err
	}
	return table.New(columns...).Prepend(table.Text(table.ID, ids)), nil
}

// featureColumns reads an array in the narrowest kind of column that keeps its values.
func featureColumns(ctx context.Context, a *array.Array, headerOnly bool) ([]table.Column, error) {
	switch t := a.Type; {
	case headerOnly:
		return table.FromRows(nil, a.RowLen(), featurePrefix, table.Float64), nil
	case t.Size <= 2 || t.Kind == array.Float && t.Size == 4:
		return columnsOf(ctx, a, table.Float32)
	case t.Kind == array.Int && t.Size == 8:
		return columnsOf(ctx, a, table.Int[int64])
	default:
		return columnsOf(ctx, a, table.Float64)
	}
}

func columnsOf[T array.Number](ctx context.Context, a *array.Array, column func(string, []T) table.Column) ([]table.Column, error) {
	values, err := array.Values[T](ctx, a)
	if err != nil {
		return nil, err
	}
	return table.FromRows(values, a.RowLen(), featurePrefix, column), nil
}

// idArray names the array of ids, or is empty if they are not in the file.
func (s *loadFeatures) idArray(file array.File) string {
	if s.IDs.Path != "" {
		return ""
	}
	for _, usual := range []string{"id", "ids"} {
		if s.ID == "" && slices.Contains(file.Names(), usual) {
			return usual
		}
	}
	return s.ID
}

func (s *loadFeatures) arrayIDs(ctx context.Context, file array.File, name string, rows int, headerOnly bool) ([]string, error) {
	if headerOnly {
		rows = 0
	}
	ids, setting := table.RowNumbers(rows), "id"
	switch {
	case s.IDs.Path != "":
		one, err := s.readOne("ids", s.IDs.Path, nil, headerOnly)
		if err != nil {
			return nil, err
		}
		if one.id == "" {
			return nil, pipeline.Errorf("id", "name the column of %s that holds the ids", s.IDs.Path)
		}
		ids, setting = one.rows.IDs(), "ids"
	case name != "":
		a, err := arrayfile.Pick(file, name, nil)
		if err != nil {
			return nil, pipeline.Errorf("id", "%s: %w; ids from a table go in `ids`", s.Path.Path, err)
		}
		if ids, err = readIDs(ctx, a, headerOnly); err != nil {
			return nil, pipeline.Errorf("id", "%w", err)
		}
	}
	if len(ids) != rows {
		return nil, pipeline.Errorf(setting, "there are %d ids for the %d rows of %s; they must line up", len(ids), rows, s.Path.Path)
	}
	return ids, nil
}

func readIDs(ctx context.Context, a *array.Array, headerOnly bool) ([]string, error) {
	if headerOnly {
		return nil, nil
	}
	ids, err := array.Strings(ctx, a)
	if err != nil {
		return nil, err
	}
	if err := table.New(table.Text(table.ID, ids)).CheckUnique(table.ID); err != nil {
		return nil, fmt.Errorf("%s: %w", a.Name, err)
	}
	return ids, nil
}
