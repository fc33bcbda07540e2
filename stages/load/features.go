package load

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
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// Features is the kind load_features.
var Features = pipeline.Kind{
	Name: "load_features", Version: 2, Settings: &loadFeatures{},
	Help: "Reads features that another tool made, at their own precision. " +
		"The file is an array (npy, npz, HDF5) or a table (Parquet, Arrow IPC, CSV, TSV, Excel). " +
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
	return s.describe(c, t.Names(), 0)
}

func (s *loadFeatures) Run(ctx context.Context, job *pipeline.Job) error {
	reader := s.readerFor(&s.tableOptions, false)
	t, err := s.read(ctx, reader)
	if err != nil {
		return err
	}
	reader.warn(job)
	if _, err = reader.keepRows(job, t); err != nil {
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
	t, one, err := r.rows([]pipeline.File{s.Path})
	if err != nil {
		return nil, err
	}
	if one.id != table.ID {
		t = t.Without(one.id)
	}
	if t = t.Without(append(slices.Clone(s.visitIDs()), one.rowLabels)...); len(s.visitIDs()) > 0 {
		t = t.Without(subjects.Column)
	}
	if name, ok := findLabels(t, one); ok && s.Columns == nil {
		return nil, pipeline.Errorf("path", "%s: the column %q labels rows, and would pass for a feature; name it in `id`, remove it, or list the features in `columns`",
			s.Path.Path, name)
	}
	return t, one.checkGap()
}

// findLabels finds a column that numbers subjects or rows. Two sets of features that both had it would correlate perfectly.
func findLabels(t *table.Table, file *userTable) (string, bool) {
	var serial []string
	for _, c := range t.Without(table.ID).Columns() {
		if c.Len() > 0 && c.LabelsRows() {
			return c.Name(), true
		}
		if len(serial) < 2 && c.MayBeSerial() {
			serial = append(serial, c.Name())
		}
	}
	// A table has its ids somewhere, and features are of a kind.
	if file.counted && len(serial) == 1 && len(t.Columns()) > 2 {
		return serial[0], true
	}
	return subjects.FindColumn(t.Names())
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
	ids, err := s.arrayIDs(ctx, r, file, a)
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

func (s *loadFeatures) arrayIDs(ctx context.Context, r *tableReader, file array.File, features *array.Array) (ids []string, err error) {
	var a *array.Array
	switch {
	case s.IDs.Path != "":
		return r.idsInOrder(s.IDs, features)
	case s.subjectID() != "" && slices.Contains(file.Names(), strings.TrimPrefix(s.subjectID(), "/")):
		a, err = arrayfile.Pick(file, s.subjectID(), nil)
	default:
		a, err = findIDArray(ctx, file, features, s.subjectID())
	}
	switch {
	case err != nil:
		return nil, pipeline.Errorf("id", "%w", err)
	case a == nil && s.subjectID() != "" || len(s.visitIDs()) > 0:
		return nil, pipeline.Errorf("id", "%s has no array of ids named %q; ids from a table go in `ids`", s.Path.Path, strings.Join(s.ID, ", "))
	case r.headerOnly:
		return nil, nil
	case a == nil:
		return table.RowNumbers(features.Rows()), nil
	}
	if ids, err = readIDs(ctx, a); err == nil && len(ids) != features.Rows() {
		err = fmt.Errorf("there are %d ids for the %d rows of %s; they must line up", len(ids), features.Rows(), s.Path.Path)
	}
	if err != nil {
		return nil, pipeline.Errorf("id", "%w", err)
	}
	return ids, nil
}
