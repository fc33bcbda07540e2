package load

import (
	"context"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// RenderShapes is the kind render_shapes.
var RenderShapes = pipeline.Kind{
	Name: "render_shapes", Version: 1, Settings: &renderShapes{},
	Help: "Draws the built-in scenes, a stand-in for Shapes3D with the same six factors. " +
		"Pictures are drawn when they are needed, and stored only if exported.",
	Makes:   []string{artifact.SortTable, artifact.SortImages},
	Exports: []string{artifact.TableFile, artifact.ImagesExport},
}

type renderShapes struct {
	sceneSample
	Published pipeline.File `yaml:"published" optional:"true" missing:"get 3dshapes.h5 from https://github.com/google-deepmind/3d-shapes" help:"the published 3dshapes.h5, to read the same scenes from it as load_shapes3d does"`
	artifact.ExportsImages
}

// sceneSample is the settings that pick among the scenes.
type sceneSample struct {
	Count int `yaml:"count" default:"480000" min:"1" max:"480000" help:"the number of scenes, drawn at random without repeats and kept in the data set's order"`
	Seed  int `yaml:"seed" default:"0" help:"which scenes are drawn"`
}

// describe also drops a seed that picks nothing, so that a sweep over seeds shares the step.
func (s *sceneSample) describe(c *pipeline.Check, rows int, shape []int) {
	if s.Count >= rows {
		s.Seed = 0
	}
	artifact.DescribeTable(c, append([]string{table.ID}, scenes.FactorNames[:]...), min(s.Count, rows))
	artifact.DescribeImages(c, shape)
}

// write stores the sample of a set of scenes, with their factors.
func (s *sceneSample) write(job *pipeline.Job, index *artifact.ImageIndex, total int, factors func(scene int) [6]float64) error {
	rows := scenes.SampleOf(total, s.Count, uint64(s.Seed))
	var values [len(scenes.FactorNames)][]float64
	for _, scene := range rows {
		for k, v := range factors(scene) {
			values[k] = append(values[k], v)
		}
	}
	columns := []table.Column{table.Text(table.ID, table.RowNumbers(len(rows)))}
	for k, name := range scenes.FactorNames {
		columns = append(columns, table.Float64(name, values[k]))
	}
	index.Pick(rows, total)
	job.Summarize("images", len(rows))
	return index.Write(job, table.New(columns...))
}

func (s *renderShapes) Check(c *pipeline.Check) error {
	if s.Published.Path != "" {
		return s.checkPublished(c, "published", s.Published)
	}
	s.describe(c, scenes.Total, scenes.Set{}.Shape())
	return nil
}

func (s *renderShapes) Run(ctx context.Context, job *pipeline.Job) error {
	if s.Published.Path != "" {
		return s.loadPublished(ctx, job, s.Published)
	}
	return s.write(job, &artifact.ImageIndex{Channels: images.ChannelsLast}, scenes.Total, scenes.Factors)
}
