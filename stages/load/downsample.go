package load

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Downsample is the kind downsample.
var Downsample = pipeline.Kind{
	Name: "downsample", Version: 3, Settings: &downsample{},
	Help: "Puts every scan on one grid, in RAS order, normalises its brightness, and leaves out those that fail a check against the cohort. " +
		"Scans in a common space keep it, and others are registered. Pictures and arrays are resized.",
	Makes:   []string{artifact.SortTable, artifact.SortImages},
	Exports: []string{artifact.TableFile, artifact.ImagesExport, artifact.PreprocessingFile, artifact.QualityFile.Name, artifact.TransformsFile, artifact.TemplateFiles, artifact.LeftOutFile.Name},
}

type downsample struct {
	Data      artifact.Cohort  `yaml:"data" refer:"true" help:"the scans, pictures or arrays"`
	Shape     []int            `yaml:"shape" optional:"true" length:"2-3" min:"1" max:"4096" help:"the voxels along x, y and z, or two numbers for 2D, which for pictures are the height and the width; by default what covers the scans at the voxel size, or else 64 each"`
	Voxel     []float64        `yaml:"voxel" optional:"true" length:"1-3" min:"0.0001" max:"1000" help:"the voxel size in mm, or one each for x, y and z; by default such that the shape covers the scans"`
	Normalize string           `yaml:"normalize" optional:"true" enum:"zscore,minmax,none" help:"how each image's brightness is set, from that image alone; by default zscore, and none for labels and for picture files of 8 bits"`
	Aspect    string           `yaml:"aspect" default:"stretch" enum:"stretch,crop,pad" help:"for pictures and arrays of another aspect ratio than the shape: stretch them, or keep the ratio and crop their middle or pad them with 0"`
	Labels    bool             `yaml:"labels" default:"false" help:"take the nearest voxel's value, for label maps, in place of an anti-aliased mean"`
	Mask      pipeline.Pattern `yaml:"mask" optional:"true" help:"a mask for all scans, in their common space or the template's, or a pattern with {column} for one each; what is outside becomes 0"`
	Slice     string           `yaml:"slice" optional:"true" enum:"axial,coronal,sagittal" help:"keep the middle slice in this plane; axial when the shape has two numbers"`
	Space     string           `yaml:"space" default:"auto" enum:"auto,rigid,affine,common,centered" help:"register the scans, keeping head size (rigid) or not (affine), or place them by their world coordinates (common) or the middle of their foreground (centered); auto is common for scans that share a space, else rigid if they have anatomy in common, else centered"`
	Template  pipeline.File    `yaml:"template" optional:"true" help:"a scan to register to, such as MNI152, whose field of view the grid then covers; by default the cohort's own mean"`
	Keep      []string         `yaml:"keep" optional:"true" help:"the ids of scans to use although they are flagged"`
	artifact.ExportsImages

	masks    *RowFiles
	template *scanSource
}

func (s *downsample) Check(c *pipeline.Check) (err error) {
	if s.Normalize == "" && s.Labels {
		s.Normalize = string(volume.None)
	}
	if !s.Data.Is(artifact.SortPictures) { // Theirs depends on their depth.
		if s.Normalize == "" {
			s.Normalize = string(volume.ZScore)
			artifact.DescribeZScoredUnasked(c)
		}
	}
	var shape []int
	if scans, ok := artifact.As[artifact.Scans](s.Data.Input); ok {
		shape, err = s.checkScans(c, scans)
	} else {
		shape, err = s.checkArrays(s.Data.Images().Shape())
	}
	artifact.DescribeTable(c, s.Data.Table().Columns(), s.Data.Table().Rows())
	artifact.DescribeCodes(c, s.Data.Table().MayHoldCodes())
	artifact.DescribeImages(c, shape)
	if array.Len(s.Shape) > volume.MaxGridVoxels {
		return pipeline.Errorf("shape", "%v is over the limit of 512³ voxels", s.Shape)
	}
	return err
}

func (s *downsample) checkArrays(shape []int) ([]int, error) {
	for _, setting := range []struct {
		name  string
		given bool
	}{{"voxel", s.Voxel != nil}, {"mask", s.Mask.Text != ""}, {"slice", s.Slice != ""}, {"space", s.Space != prepare.Auto}, {"template", s.Template.Path != ""}, {"keep", s.Keep != nil}} {
		if setting.given {
			return nil, pipeline.Errorf(setting.name, "is for scans from load_nifti; pictures and arrays have no place in space, and are not flagged")
		}
	}
	axes := len(shape) - 1
	if s.Shape == nil {
		return shape, nil
	}
	if len(s.Shape) != axes {
		return nil, pipeline.Errorf("shape", "the images are %dD, so give %d numbers", axes, axes)
	}
	return append(slices.Clone(s.Shape), shape[axes]), nil
}

func (s *downsample) Run(ctx context.Context, job *pipeline.Job) error {
	t, err := s.Data.Table().ReadAll()
	if err != nil {
		return err
	}
	if scans, ok := artifact.As[artifact.Scans](s.Data.Input); ok {
		return s.runScans(ctx, job, scans, t)
	}
	var index *artifact.ImageIndex
	if pictures, ok := artifact.As[artifact.Pictures](s.Data.Input); ok {
		index, err = s.resizePictures(ctx, job, pictures)
	} else {
		index, err = s.resizeArrays(ctx, job)
	}
	if err != nil {
		return err
	}
	checks := make([]artifact.Quality, t.Len())
	for row, id := range t.IDs() {
		checks[row] = artifact.Quality{ID: id, Score: math.NaN()}
	}
	return errors.Join(artifact.WriteQuality(job, checks, *index), index.Write(job, t))
}
