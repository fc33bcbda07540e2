package load

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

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
	const minRank = 3 // an axis that counts the images, and two for each
	if f.images, err = images.PickArray(file, s.Array, minRank); err != nil {
		return nil, errors.Join(pipeline.Errorf("images", "%w", arrayfile.InFile(s.Images.Path, err)), file.Close())
	}
	if err := f.findColumns(s.subjectID()); err != nil {
		file.Close()
		return nil, pipeline.Errorf("images", "%w", err)
	}
	return f, nil
}

// findColumns finds the ids and the labels beside the images.
func (f *imageFile) findColumns(id string) (err error) {
	if f.ids, err = findIDArray(context.Background(), f.File, f.images, id); err != nil {
		return err
	}
	group, _ := path.Split(f.images.Key)
	for _, key := range f.Names() {
		if !strings.HasPrefix(key, group) || f.ids != nil && key == f.ids.Key && (id != "" || slices.Contains(usualIDArrays, path.Base(key))) {
			continue
		}
		a, err := f.Array(key)
		linesUp := err == nil && len(a.Shape) > 0 && a.Rows() == f.images.Rows()
		if linesUp && len(a.Shape) <= 2 && a.RowLen() <= maxLabelColumns && (a.Type.Numeric() || a.RowLen() == 1) {
			f.labels = append(f.labels, a)
		}
	}
	return nil
}

// columnNames names the columns that an array of labels gives.
func (f *imageFile) columnNames(a *array.Array) []string {
	group, _ := path.Split(f.images.Key)
	name := strings.ReplaceAll(strings.TrimPrefix(a.Key, group), "/", "_")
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
