package load

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Arrays is the kind load_arrays.
var Arrays = pipeline.Kind{
	Name: "load_arrays", Version: 1, Settings: &loadArrays{},
	Help: "Reads pictures or volumes from one array (npy, npz, HDF5), with their tables. " +
		"Other arrays of the file that have a value or a few for each image become columns.",
	Makes:   []string{artifact.SortTable, artifact.SortImages},
	Exports: []string{artifact.TableFile, artifact.LeftOutFile.Name, artifact.ImagesExport},
}

type loadArrays struct {
	Images   pipeline.File   `yaml:"images" help:"the file, with an image for each index of the array's first axis"`
	Array    string          `yaml:"array" optional:"true" help:"the array to read, in a file that has several"`
	Channels string          `yaml:"channels" optional:"true" enum:"none,last,first" help:"where an image has its channels; by default an axis of at most 4 at either end"`
	Tables   []pipeline.File `yaml:"tables" optional:"true" help:"tables of traits and covariates, joined by id"`
	tableOptions
	artifact.ExportsImages
}

func (s *loadArrays) Check(c *pipeline.Check) error {
	f, err := s.open()
	if err != nil {
		return err
	}
	defer f.Close()
	s.Channels = cmp.Or(s.Channels, images.GuessChannels(f.images.Shape[1:]))
	shape, err := images.Layout{Channels: s.Channels}.Shape(f.images.Shape[1:])
	if err != nil {
		return pipeline.Errorf("images", "%s: %w", f.images.Name, err)
	}
	columns := []string{table.ID}
	if len(s.Tables) > 0 {
		if columns, err = s.checkTables("tables", s.Tables); err != nil {
			return err
		}
	} else if s.ID != "" && (f.ids == nil || !strings.EqualFold(path.Base(f.ids.Key), s.ID)) {
		return pipeline.Unknown("id", "array of ids", s.ID, f.Names())
	}
	for _, a := range f.labels {
		for _, name := range f.columnNames(a) {
			if !slices.Contains(columns, name) {
				columns = append(columns, name)
			}
		}
	}
	artifact.DescribeTable(c, columns, f.images.Rows())
	artifact.DescribeImages(c, shape)
	return s.checkWhere(columns)
}

func (s *loadArrays) Run(ctx context.Context, job *pipeline.Job) error {
	f, err := s.open()
	if err != nil {
		return err
	}
	defer f.Close()
	t, rows, err := s.matchRows(ctx, job, f)
	if err != nil {
		return err
	}
	if t, err = f.addLabels(ctx, t, rows); err != nil {
		return err
	}
	t, kept, err := s.filterRows(job, t)
	if err != nil {
		return err
	}
	index, err := storeArray(ctx, job, s.Images, f.images, s.Channels)
	if err != nil {
		return err
	}
	index.Pick(seq.Pick(rows, kept), f.images.Rows())
	job.Summarize("images", t.Len(), "shape", array.FormatShape(f.images.Shape[1:]), "channels", s.Channels)
	return index.Write(job, t)
}

// matchRows gives the tables' rows that have an image, in the images' order, and which images those are.
func (s *loadArrays) matchRows(ctx context.Context, job *pipeline.Job, f *imageFile) (t *table.Table, rows []int, err error) {
	ids := table.RowNumbers(f.images.Rows())
	if f.ids != nil {
		if ids, err = readIDs(ctx, f.ids, false); err != nil {
			return nil, nil, err
		}
	}
	if len(s.Tables) == 0 {
		return table.New(table.Text(table.ID, ids)), seq.UpTo(len(ids)), nil
	}
	reader := s.reader("tables", false)
	t, first, err := reader.join(s.Tables)
	if err != nil {
		return nil, nil, err
	}
	reader.warn(job)
	if f.ids == nil {
		if ids, err = idsFromTable(first, ids); err != nil {
			return nil, nil, err
		}
	} else if first.counted && !slices.Equal(ids, first.rows.IDs()) {
		return nil, nil, pipeline.Errorf("id", "name the column of %s that holds the images' ids, such as %q", first.path, ids[0])
	}
	common, err := table.Common(ids, t.IDs())
	if err != nil {
		return nil, nil, pipeline.Errorf("tables", "matching the images to the tables: %w", err)
	}
	rows, tableRows := table.Lookup(common, ids), table.Lookup(common, t.IDs())
	artifact.WarnLeftOut(job, artifact.IDsMissing(ids, common), "an image and no row")
	artifact.WarnLeftOut(job, artifact.IDsMissing(t.IDs(), common), "a row and no image")
	return t.Take(tableRows), rows, nil
}

// idsFromTable names images that have only their numbers. A table whose ids are not such numbers names them in order.
func idsFromTable(t *userTable, numbers []string) ([]string, error) {
	ids := t.rows.IDs()
	rowEach, areNumbers := len(ids) == len(numbers), !slices.Contains(table.Lookup(ids, numbers), -1)
	switch {
	case rowEach && !areNumbers:
		return ids, nil
	case rowEach && t.counted && !slices.Equal(ids, numbers):
		return nil, pipeline.Errorf("id", "the index of %s is shuffled; set `id: %s` if it holds the images' numbers, or save the table without it if the rows are in the images' order",
			t.path, t.id)
	case !rowEach && (!areNumbers || t.counted && slices.Equal(ids, numbers[:len(ids)])):
		return nil, pipeline.Errorf("tables", "%s has %d rows for the %d images; give a row for each in order, or an id column with the images' numbers from 0",
			t.path, len(ids), len(numbers))
	}
	return numbers, nil
}

// addLabels adds the file's own columns at these rows. A table's column of the same name wins, but
// where no ids tie the rows to the images, it must not show that they are in another order.
func (f *imageFile) addLabels(ctx context.Context, t *table.Table, rows []int) (*table.Table, error) {
	for _, a := range f.labels {
		columns, err := f.columns(ctx, a)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			c = c.Take(rows)
			if own, err := t.Strings(c.Name()); err != nil {
				t = t.With(c)
			} else if f.ids == nil && isShuffled(own, c.Strings()) {
				return nil, pipeline.Errorf("id", "the tables have %s in another order than %s; name the column that identifies rows in both", c.Name(), a.Name)
			}
		}
	}
	return t, nil
}

// isShuffled reports whether two lists differ in their order alone.
func isShuffled(a, b []string) bool {
	return !slices.Equal(a, b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
