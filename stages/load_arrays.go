package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

var loadArraysKind = pipeline.Kind{
	Name: "load_arrays", Version: 1, Settings: &loadArrays{},
	Help: "Reads pictures or volumes from one array (npy, npz, HDF5), with their tables. " +
		"Other arrays of the file that have a value or a few for each image become columns.",
	Makes: []string{"table", "images"}, Exports: []string{tableFile, leftOutFile, imagesExport},
}

type loadArrays struct {
	Images   pipeline.File   `yaml:"images" help:"the file, with an image for each index of the array's first axis"`
	Array    string          `yaml:"array" optional:"true" help:"the array to read, in a file that has several"`
	Channels string          `yaml:"channels" optional:"true" enum:"none,last,first" help:"where an image has its channels; by default an axis of at most 4 at either end"`
	Tables   []pipeline.File `yaml:"tables" optional:"true" help:"tables of traits and covariates, joined by id"`
	tableOptions
	exportsImages
}

// maxLabelColumns is the widest array that is taken for columns of labels.
const maxLabelColumns = 64

// dSpritesFactors names the columns of dSprites' array latents_values.
var dSpritesFactors = []string{"color", "shape", "scale", "orientation", "pos_x", "pos_y"}

// An imageFile is an open file of images, with the arrays that line up with them.
type imageFile struct {
	array.File
	images *array.Array
	ids    *array.Array // or nil
	labels []*array.Array
}

func (s *loadArrays) open() (*imageFile, error) {
	file, err := arrayfile.Open(s.Images.Path)
	if err != nil {
		return nil, pipeline.Errorf("images", "%w", err)
	}
	f := &imageFile{File: file}
	isImages := func(a *array.Array) bool { return len(a.Shape) >= 3 && a.Type.Numeric() && array.Len(a.Shape) > 0 }
	if f.images, err = arrayfile.Pick(file, s.Array, isImages, "images", "imgs"); err != nil {
		return nil, errors.Join(pipeline.Errorf("images", "%w", inFile(s.Images.Path, err)), file.Close())
	}
	if !isImages(f.images) {
		file.Close()
		return nil, pipeline.Errorf("images", "%s holds %s of shape %s; images need numbers, along a first axis that counts them and two or more others",
			f.images.Name, f.images.Type, array.FormatShape(f.images.Shape))
	}
	for _, key := range file.Names() {
		name, beside := f.relative(key)
		a, err := file.Array(key)
		switch {
		case err != nil, !beside, len(a.Shape) == 0, a.Rows() != f.images.Rows():
		case a.RowLen() == 1 && (name == s.ID || f.ids == nil && (name == table.ID || name == "ids")):
			f.ids = a
		case len(a.Shape) <= 2 && a.RowLen() <= maxLabelColumns && (a.Type.Numeric() || a.RowLen() == 1):
			f.labels = append(f.labels, a)
		}
	}
	return f, nil
}

// inFile names the file in an error that does not.
func inFile(path string, err error) error {
	if strings.HasPrefix(err.Error(), path) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// relative is an array's name within the images' group, if it is in that group.
func (f *imageFile) relative(key string) (string, bool) {
	group, _ := path.Split(f.images.Key)
	name, ok := strings.CutPrefix(key, group)
	return strings.ReplaceAll(name, "/", "_"), ok
}

// columnNames names the columns that an array of labels gives.
func (f *imageFile) columnNames(a *array.Array) []string {
	name, _ := f.relative(a.Key)
	if a.RowLen() == 1 {
		return []string{name}
	}
	if name == "latents_values" && a.RowLen() == len(dSpritesFactors) {
		return dSpritesFactors
	}
	names := make([]string, a.RowLen())
	for k := range names {
		names[k] = fmt.Sprint(name, k+1)
	}
	return names
}

func (f *imageFile) columns(ctx context.Context, a *array.Array) (columns []table.Column, err error) {
	if a.Type.Numeric() {
		columns, err = labelColumns(ctx, a)
	} else {
		var text []string
		text, err = array.Strings(ctx, a)
		columns = []table.Column{table.Text("", text)}
	}
	if err != nil {
		return nil, err
	}
	for k, name := range f.columnNames(a) {
		columns[k] = columns[k].Renamed(name)
	}
	return columns, nil
}

func labelColumns(ctx context.Context, a *array.Array) ([]table.Column, error) {
	if a.Type.Kind != array.Float {
		return columnsOf(ctx, a, table.Int[int64])
	}
	return featureColumns(ctx, a, false)
}

func (s *loadArrays) Check(c *pipeline.Check) error {
	f, err := s.open()
	if err != nil {
		return err
	}
	defer f.Close()
	s.Channels = cmp.Or(s.Channels, images.GuessChannels(f.images.Shape[1:]))
	if c.Output.Shape, err = (images.Layout{Channels: s.Channels}).Shape(f.images.Shape[1:]); err != nil {
		return pipeline.Errorf("images", "%s: %w", f.images.Name, err)
	}
	c.Output.Rows, c.Output.Columns = f.images.Rows(), []string{table.ID}
	if len(s.Tables) > 0 {
		if c.Output.Columns, err = s.checkTables("tables", s.Tables); err != nil {
			return err
		}
	} else if s.ID != "" && (f.ids == nil || path.Base(f.ids.Key) != s.ID) {
		return pipeline.Unknown("id", "array of ids", s.ID, f.Names())
	}
	for _, a := range f.labels {
		for _, name := range f.columnNames(a) {
			if !slices.Contains(c.Output.Columns, name) {
				c.Output.Columns = append(c.Output.Columns, name)
			}
		}
	}
	return s.checkWhere(c.Output.Columns)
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
	for _, a := range f.labels {
		columns, err := f.columns(ctx, a)
		if err != nil {
			return err
		}
		for _, c := range columns {
			if !t.Has(c.Name()) { // A table's column wins.
				t = t.With(c.Take(rows))
			}
		}
	}
	t, kept, err := s.filterRows(job, t)
	if err != nil {
		return err
	}
	index, err := storeArray(ctx, job, s.Images, f.images, s.Channels)
	if err != nil {
		return err
	}
	index.pick(seq.Pick(rows, kept), f.images.Rows())
	if err := index.write(job); err != nil {
		return err
	}
	job.Summarize("images", t.Len(), "shape", array.FormatShape(f.images.Shape[1:]), "channels", s.Channels)
	return writeRows(job, tableFile, t)
}

// matchRows gives the tables' rows that have an image, in the images' order, and which images those are.
func (s *loadArrays) matchRows(ctx context.Context, job *pipeline.Job, f *imageFile) (*table.Table, []int, error) {
	ids, err := s.imageIDs(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	if len(s.Tables) == 0 {
		return table.New(table.Text(table.ID, ids)), seq.UpTo(len(ids)), nil
	}
	t, err := s.readTables("tables", s.Tables)
	if err != nil {
		return nil, nil, err
	}
	common, err := table.Common(ids, t.IDs())
	if err != nil {
		return nil, nil, pipeline.Errorf("tables", "matching the images to the tables: %w", err)
	}
	rows, tableRows := table.Lookup(common, ids), table.Lookup(common, t.IDs())
	warnLeftOut(job, idsOutside(ids, rows), "an image and no row")
	warnLeftOut(job, idsOutside(t.IDs(), slices.Sorted(slices.Values(tableRows))), "a row and no image")
	return t.Take(tableRows), rows, nil
}

// imageIDs are the file's own, or else its row numbers. A first table whose ids
// are not such numbers names the images in order.
func (s *loadArrays) imageIDs(ctx context.Context, f *imageFile) ([]string, error) {
	if f.ids != nil {
		return readIDs(ctx, f.ids, false)
	}
	numbers := table.RowNumbers(f.images.Rows())
	if len(s.Tables) == 0 {
		return numbers, nil
	}
	first, err := s.readOne("tables", s.Tables[0].Path, nil, false)
	if err != nil {
		return nil, err
	}
	switch ids := first.rows.IDs(); {
	case len(ids) == len(numbers) && slices.Contains(table.Lookup(ids, numbers), -1):
		return ids, nil
	case len(ids) != len(numbers) && (first.id == "" || slices.Contains(table.Lookup(ids, numbers), -1)):
		return nil, pipeline.Errorf("tables", "%s has %d rows for the %d images of %s; give a row for each in order, or ids that are the images' numbers from 0",
			s.Tables[0].Path, len(ids), len(numbers), f.images.Name)
	}
	return numbers, nil
}
