package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Shapes3D is the kind load_shapes3d.
var Shapes3D = pipeline.Kind{
	Name: "load_shapes3d", Version: 1, Settings: &loadShapes3D{},
	Help: "Reads the published Shapes3D data set. " +
		"Its images are inflated once into the store, where they take 5.9 GB.",
	Makes:   []string{artifact.SortTable, artifact.SortImages},
	Exports: []string{artifact.TableFile, artifact.ImagesExport},
}

type loadShapes3D struct {
	Path pipeline.File `yaml:"path" missing:"get 3dshapes.h5 from https://github.com/google-deepmind/3d-shapes, or use the built-in stand-in, render_shapes" help:"the file 3dshapes.h5"`
	sceneSample
	artifact.ExportsImages
}

func (s *loadShapes3D) Check(c *pipeline.Check) error { return s.checkPublished(c, "path", s.Path) }

func (s *loadShapes3D) Run(ctx context.Context, job *pipeline.Job) error {
	return s.loadPublished(ctx, job, s.Path)
}

// A shapes3DFile is an open file with the layout of 3dshapes.h5.
type shapes3DFile struct {
	array.File
	pictures, labels *array.Array
}

func openShapes3D(path string) (f shapes3DFile, err error) {
	if f.File, err = arrayfile.Open(path); err != nil {
		return f, err
	}
	if f.pictures, err = f.Array("images"); err == nil {
		f.labels, err = f.Array("labels")
	}
	if err == nil && (len(f.pictures.Shape) != 4 || array.Len(f.pictures.Shape) == 0 || !f.pictures.Type.Numeric() ||
		!slices.Equal(f.labels.Shape, []int{f.pictures.Rows(), len(scenes.FactorNames)})) {
		err = fmt.Errorf("%s has images %s and labels %s, where Shapes3D has (n, 64, 64, 3) and (n, 6); read other data with load_arrays",
			path, array.FormatShape(f.pictures.Shape), array.FormatShape(f.labels.Shape))
	}
	if err != nil {
		return f, errors.Join(err, f.Close())
	}
	return f, nil
}

func (s *sceneSample) checkPublished(c *pipeline.Check, setting string, source pipeline.File) error {
	f, err := openShapes3D(source.Path)
	if err != nil {
		return pipeline.Errorf(setting, "%w", err)
	}
	s.describe(c, f.pictures.Rows(), f.pictures.Shape[1:])
	return f.Close()
}

func (s *sceneSample) loadPublished(ctx context.Context, job *pipeline.Job, source pipeline.File) error {
	f, err := openShapes3D(source.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	labels, err := array.Values[float64](ctx, f.labels)
	if err != nil {
		return err
	}
	index, err := storeArray(ctx, job, source, f.pictures, images.ChannelsLast)
	if err != nil {
		return err
	}
	return s.write(job, index, f.labels.Rows(), func(scene int) [6]float64 { return [6]float64(labels[6*scene:]) })
}
