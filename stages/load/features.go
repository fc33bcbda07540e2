package load

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// Features is the kind load_features.
var Features = pipeline.Kind{
	Name: "load_features", Version: 1, Settings: &loadFeatures{},
	Help: "Reads features that another tool made, at their own precision. " +
		"The file is an array (npy, npz, HDF5) or a table (Parquet, Arrow IPC, CSV, TSV). " +
		"In npz and HDF5, `id` names the array of ids.",
	Makes:   []string{artifact.SortFeatures},
	Exports: []string{artifact.FeaturesFile, artifact.LeftOutFile.Name},
}

var arrayExtensions = []string{".npy", ".npz", ".h5", ".hdf5", ".hdf", ".he5"}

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
	t, err := s.checkColumns(func(o *tableOptions) (*table.Table, error) { return s.read(context.Background(), s.readerFor(o, true)) })
	if err != nil {
		return err
	}
	if len(t.Columns()) == 1 {
		return pipeline.Errorf("path", "%s has no column besides its ids", s.Path.Path)
	}
	artifact.DescribeTable(c, t.Names(), 0)
	return s.checkWhere(t.Names())
}

func (s *loadFeatures) Run(ctx context.Context, job *pipeline.Job) error {
	reader := s.readerFor(&s.tableOptions, false)
	t, err := s.read(ctx, reader)
	if err != nil {
		return err
	}
	reader.warn(job)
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
	return artifact.WriteFeatures(job, table.New(columns...))
}

// readerFor reads the stage's one table: the features, or an array's ids.
func (s *loadFeatures) readerFor(o *tableOptions, headerOnly bool) *tableReader {
	if s.isArray() {
		return o.reader("ids", headerOnly)
	}
	return o.reader("path", headerOnly)
}

// read gives the ids and the features.
func (s *loadFeatures) read(ctx context.Context, r *tableReader) (*table.Table, error) {
	if s.isArray() {
		return s.readArray(ctx, r)
	}
	if s.Array != "" || s.IDs.Path != "" {
		return nil, pipeline.Errorf("path", "`array` and `ids` are for a file of arrays (%s), and this is a table", strings.Join(arrayExtensions, ", "))
	}
	one, err := r.one(s.Path.Path)
	if err != nil {
		return nil, err
	}
	t := one.rows.Without(one.rowLabels)
	if name, ok := findLabels(t.Names()); ok && s.Columns == nil {
		return nil, pipeline.Errorf("path", "%s: the column %q labels rows, and would pass for a feature; name it in `id`, remove it, or list the features in `columns`",
			s.Path.Path, name)
	}
	return t, one.checkGap()
}

// leftoverIndex matches what an old index or id is called once pandas, R or dcid has read it as a column.
var leftoverIndex = regexp.MustCompile(`^(Unnamed: 0(\.\d+)?|index|level_0|\.\.\.1|id_2)$`)

// findLabels finds a column that numbers subjects or rows. Two sets of features that both had it would correlate perfectly.
func findLabels(columns []string) (string, bool) {
	if i := slices.IndexFunc(columns, leftoverIndex.MatchString); i >= 0 {
		return columns[i], true
	}
	return subjects.FindColumn(columns)
}

func (s *loadFeatures) readArray(ctx context.Context, r *tableReader) (*table.Table, error) {
	if s.Columns != nil {
		return nil, pipeline.Errorf("columns", "is for tables; an array is read whole")
	}
	file, err := arrayfile.Open(s.Path.Path)
	if err != nil {
		return nil, pipeline.Errorf("path", "%w", err)
	}
	defer file.Close()
	isFeatures := func(a *array.Array) bool { return a.Type.Numeric() && len(a.Shape) >= 2 }
	a, err := arrayfile.Pick(file, s.Array, isFeatures, "features")
	if err != nil {
		return nil, pipeline.Errorf("array", "%s: %w", s.Path.Path, err)
	}
	if len(a.Shape) == 0 || array.Len(a.Shape) == 0 || a.RowLen() > table.MaxColumns {
		return nil, pipeline.Errorf("path", "%s has the shape %s; features need a row for each scan, of 1 to %d values",
			a.Name, array.FormatShape(a.Shape), table.MaxColumns)
	}
	columns, err := featureColumns(ctx, a, r.headerOnly)
	if err != nil {
		return nil, pipeline.Errorf("path", "%w", err)
	}
	ids, err := s.arrayIDs(ctx, r, file, a.Rows())
	if err != nil {
		return nil, err
	}
	return table.New(columns...).Prepend(table.Text(table.ID, ids)), nil
}

// featureColumns reads an array in the narrowest kind of column that keeps its values.
func featureColumns(ctx context.Context, a *array.Array, headerOnly bool) ([]table.Column, error) {
	switch t := a.Type; {
	case headerOnly:
		return table.FromRows(nil, a.RowLen(), artifact.FeaturePrefix, table.Float64), nil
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
	return table.FromRows(values, a.RowLen(), artifact.FeaturePrefix, column), nil
}

// idArray is the array that the setting `id` names, or else the one with a usual name for ids, if any.
func idArray(arrays []string, setting string) string {
	for _, usual := range []string{table.ID, "ids", "participant_id"} {
		if setting == "" && slices.Contains(arrays, usual) {
			return usual
		}
	}
	return setting
}

func (s *loadFeatures) arrayIDs(ctx context.Context, r *tableReader, file array.File, rows int) ([]string, error) {
	if r.headerOnly {
		rows = 0
	}
	ids, setting := table.RowNumbers(rows), "id"
	switch name := idArray(file.Names(), s.ID); {
	case s.IDs.Path != "":
		one, err := r.one(s.IDs.Path)
		if err != nil {
			return nil, err
		}
		if one.id == "" || one.counted {
			return nil, pipeline.Errorf("id", "name the column of %s that holds the ids", s.IDs.Path)
		}
		ids, setting = one.rows.IDs(), "ids"
	case name != "":
		a, err := arrayfile.Pick(file, name, nil)
		if err != nil {
			return nil, pipeline.Errorf("id", "%s: %w; ids from a table go in `ids`", s.Path.Path, err)
		}
		if ids, err = readIDs(ctx, a, r.headerOnly); err != nil {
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
