package load

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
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
	Name: "load_arrays", Version: 2, Settings: &loadArrays{},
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
	IDs      pipeline.File   `yaml:"ids" optional:"true" help:"for a file without ids, a table that has its images' ids in the same order"`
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
	} else if id := strings.Join(s.ID, ", "); id != "" && s.IDs.Path == "" && (f.ids == nil || !strings.EqualFold(path.Base(f.ids.Key), id)) {
		return pipeline.Unknown("id", "array of ids", id, f.Names())
	}
	for _, a := range f.labels {
		for _, name := range f.columnNames(a) {
			if !slices.Contains(columns, name) {
				columns = append(columns, name)
			}
		}
	}
	artifact.DescribeImages(c, shape)
	return s.describe(c, columns, f.images.Rows())
}

func (s *loadArrays) Run(ctx context.Context, job *pipeline.Job) error {
	f, err := s.open()
	if err != nil {
		return err
	}
	defer f.Close()
	reader := s.reader("tables", false)
	t, rows, err := s.matchRows(ctx, job, f, reader)
	if err != nil {
		return err
	}
	if t, err = f.addLabels(ctx, t, rows); err != nil {
		return err
	}
	reader.dropCodes(t, []string{table.ID})
	reader.warn(job)
	kept, err := reader.keepRows(job, t)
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

// matchRows gives the tables' rows that have an image, and which image each has.
func (s *loadArrays) matchRows(ctx context.Context, job *pipeline.Job, f *imageFile, reader *tableReader) (t *table.Table, rows []int, err error) {
	var ids []string
	if s.IDs.Path != "" {
		ids, err = s.reader("ids", false).idsInOrder(s.IDs, f.images)
	} else if f.ids != nil {
		ids, err = readIDs(ctx, f.ids)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(s.Tables) == 0 {
		if ids == nil {
			ids = table.RowNumbers(f.images.Rows())
		}
		return table.New(table.Text(table.ID, ids)), seq.UpTo(len(ids)), nil
	}
	t, first, err := reader.rows(s.Tables)
	if err != nil {
		return nil, nil, err
	}
	if s.IDs.Path == "" {
		if ids, err = f.idsFor(ctx, ids, t, first); err != nil {
			return nil, nil, err
		}
	}
	if ids, err = table.Respell(ids, t.IDs()); err == nil {
		_, err = table.Common(ids, t.IDs())
	}
	if err != nil {
		return nil, nil, pipeline.Errorf("tables", "matching the images to the tables: %w", err)
	}
	artifact.WarnLeftOut(job, table.SortIDs(artifact.IDsMissing(ids, t.IDs())), "an image and no row")
	artifact.WarnLeftOut(job, table.SortIDs(artifact.IDsMissing(t.IDs(), ids)), "a row and no image")
	images := table.Lookup(t.IDs(), ids)
	tableRows := slices.DeleteFunc(seq.UpTo(t.Len()), func(row int) bool { return images[row] < 0 })
	t.Keep(tableRows)
	return t, seq.Pick(images, tableRows), nil
}

// idsFor gives the images the ids that t knows them by: the file's own, those of
// an array of another name, or their numbers. Only rows without ids go by position.
func (f *imageFile) idsFor(ctx context.Context, own []string, t *table.Table, first *userTable) ([]string, error) {
	if !first.counted && (own == nil || overlap(own, t.IDs()) == 0) {
		fitting := slices.DeleteFunc(idCandidates(ctx, f.File, f.images), func(c idCandidate) bool {
			return 2*overlap(c.ids, t.IDs()) <= min(len(c.ids), t.Len())
		})
		if i := slices.IndexFunc(fitting, func(c idCandidate) bool { return c.differs(fitting[0]) }); i >= 0 {
			return nil, pipeline.Errorf("id", "both %q and %q could hold the images' ids; give the right one the name of the table's column, %s", fitting[0].Key, fitting[i].Key, first.id)
		} else if len(fitting) > 0 {
			f.ids = fitting[0].Array
			return fitting[0].ids, nil
		}
	}
	if own == nil {
		numbers := table.RowNumbers(f.images.Rows())
		return numbers, f.checkNumbering(ctx, t, first, numbers)
	}
	if first.counted && !slices.Equal(own, first.ids) {
		return nil, pipeline.Errorf("id", "name the column of %s that holds the images' ids, such as %q", first.path, own[0])
	}
	return own, nil
}

// overlap counts the ids that are among the others, in any spelling.
func overlap(ids, others []string) int {
	if respelt, err := table.Respell(ids, others); err == nil {
		ids = respelt
	}
	return len(ids) - len(artifact.IDsMissing(ids, others))
}

// checkNumbering makes sure that a table's rows can be matched to images that have only their numbers.
func (f *imageFile) checkNumbering(ctx context.Context, t *table.Table, first *userTable, numbers []string) error {
	ids, name := first.ids, first.id
	hasOwn := !first.counted && overlap(ids, numbers) < len(ids)
	others := t.Without(table.ID, name, first.rowLabels).Columns()
	if i := slices.IndexFunc(others, holdsIDs); first.counted && i >= 0 {
		name = others[i].Name()
		hasOwn = !slices.ContainsFunc(idCandidates(ctx, f.File, f.images), func(c idCandidate) bool { return slices.Equal(c.ids, others[i].Strings()) })
	}
	switch rowEach := len(ids) == len(numbers); {
	case hasOwn:
		return pipeline.Errorf("ids", "%s has ids in its column %s, and nothing ties them to the images; write `id: %[2]s`, "+
			"and either save the ids as an array with the images, or write `ids: %s` if the table's rows are in the images' order", first.path, name, filepath.Base(first.path))
	case rowEach && first.counted && !slices.Equal(ids, numbers):
		return pipeline.Errorf("id", "the index of %s is shuffled; set `id: %s` if it holds the images' numbers, or save the table without it if the rows are in the images' order",
			first.path, first.id)
	case !rowEach && first.counted && (overlap(ids, numbers) < len(ids) || slices.Equal(ids, numbers[:len(ids)])):
		return pipeline.Errorf("tables", "%s has %d rows for the %d images; give a row for each in order, or an id column with the images' numbers from 0",
			first.path, len(ids), len(numbers))
	}
	return nil
}

// holdsIDs reports whether a column tells rows apart, otherwise than by counting them.
func holdsIDs(c table.Column) bool {
	const fewest = 5 // rows, below which any words may differ
	isLabel := isText(c) && (c.Len() >= fewest || table.NamedAsLabel(c.Name())) || c.LabelsRows()
	return isLabel && c.IsDistinct() && !c.Counts()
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
