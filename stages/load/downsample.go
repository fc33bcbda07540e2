package load

import (
	"cmp"
	"context"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Downsample is the kind downsample.
var Downsample = pipeline.Kind{
	Name: "downsample", Version: 1, Settings: &downsample{},
	Help: "Puts every scan on one grid, in RAS order, and normalises its brightness. " +
		"Scans in a common space keep it, and others are centred. Pictures and arrays are resized whole.",
	Makes:   []string{artifact.SortTable, artifact.SortImages},
	Exports: []string{artifact.TableFile, artifact.ImagesExport, artifact.PreprocessingFile},
}

type downsample struct {
	Data      artifact.Cohort  `yaml:"data" refer:"true" help:"the scans, pictures or arrays"`
	Shape     []int            `yaml:"shape" optional:"true" length:"2-3" min:"1" max:"4096" help:"the voxels along x, y and z, or two numbers for 2D; by default what covers the scans at the voxel size, or else 64 each"`
	Voxel     []float64        `yaml:"voxel" optional:"true" length:"1-3" min:"0.0001" max:"1000" help:"the voxel size in mm, or one each for x, y and z; by default such that the shape covers the scans"`
	Normalize string           `yaml:"normalize" optional:"true" enum:"zscore,minmax,none" help:"how each image's brightness is set, from that image alone; by default zscore, and none for labels"`
	Labels    bool             `yaml:"labels" default:"false" help:"take the nearest voxel's value, for label maps, in place of an anti-aliased mean"`
	Mask      pipeline.Pattern `yaml:"mask" optional:"true" help:"a NIfTI mask for all scans, or a pattern with {column} for one each; what is outside becomes 0"`
	Slice     string           `yaml:"slice" optional:"true" enum:"axial,coronal,sagittal" help:"keep the middle slice in this plane; axial when the shape has two numbers"`
	Space     string           `yaml:"space" default:"auto" enum:"auto,common,centered" help:"place scans by their world coordinates (common) or by the middle of their foreground (centered); auto goes by their headers"`
	artifact.ExportsImages

	masks []scanSource // of each match of Mask
}

func (s *downsample) Check(c *pipeline.Check) (err error) {
	if s.Normalize == "" && s.Labels {
		s.Normalize = string(volume.None)
	}
	s.Normalize = cmp.Or(s.Normalize, string(volume.ZScore))
	var shape []int
	if scans, ok := artifact.As[artifact.Scans](s.Data.Input); ok {
		shape, err = s.checkScans(c, scans)
	} else {
		shape, err = s.checkArrays(s.Data.Images().Shape())
	}
	artifact.DescribeTable(c, s.Data.Table().Columns(), s.Data.Table().Rows())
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
	}{{"voxel", s.Voxel != nil}, {"mask", s.Mask.Text != ""}, {"slice", s.Slice != ""}, {"space", s.Space != "auto"}} {
		if setting.given {
			return nil, pipeline.Errorf(setting.name, "is for scans from load_nifti; pictures and arrays have no place in space")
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
	var index *artifact.ImageIndex
	if scans, ok := artifact.As[artifact.Scans](s.Data.Input); ok {
		index, err = s.resampleScans(ctx, job, scans, t)
	} else {
		index, err = s.resizeArrays(ctx, job)
	}
	if err != nil {
		return err
	}
	return index.Write(job, t)
}
