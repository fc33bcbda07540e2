package load

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// checkScans returns the images' shape.
func (s *downsample) checkScans(c *pipeline.Check, scans artifact.Scans) (shape []int, err error) {
	if s.Aspect != volume.Stretch {
		return nil, pipeline.Errorf("aspect", "is for pictures and arrays; scans keep their proportions in mm, and `voxel` with `shape` crops or pads them")
	}
	if len(s.Voxel) == 2 {
		return nil, pipeline.Errorf("voxel", "give one size, or three for x, y and z")
	}
	if s.masks, err = CheckRowFiles(c, "mask", s.Mask, s.Data.Table().Columns()); err != nil {
		return nil, err
	}
	if err := s.checkTemplate(c); err != nil {
		return nil, err
	}
	shape = slices.Clone(s.Shape)
	if shape == nil {
		if shape = []int{64, 64, 64}; s.Voxel != nil {
			clear(shape)
		}
		if s.Slice != "" || scans.Flat() {
			shape = shape[:2]
		}
	}
	if thin := slices.Index(volume.Planes[:], s.Slice); thin >= 0 && len(shape) == 3 {
		shape = slices.Delete(shape, thin, thin+1)
	}
	return append(shape, scans.Channels()), nil
}

func (s *downsample) checkTemplate(c *pipeline.Check) error {
	if s.Template.Path == "" {
		return nil
	}
	if s.Space == prepare.Common || s.Space == prepare.Centered {
		return pipeline.Errorf("template", "is for registration, and space is %s; set space: rigid or affine", s.Space)
	}
	sources, err := completePairs(c, "template", pipeline.Pattern{Matches: []pipeline.Match{{File: s.Template}}})
	if err == nil {
		s.template = &sources[0]
	}
	return err
}

// Memory is an upper bound for scans of a millimetre.
func (s *downsample) Memory() int64 {
	return min(int64(runtime.GOMAXPROCS(0))*256*256*256*bytesPerVoxel, resamplingBudget)
}

// runScans prepares every scan, and stores those that are sound or kept.
func (s *downsample) runScans(ctx context.Context, job *pipeline.Job, source artifact.Scans, t *table.Table) error {
	ids := t.IDs()
	if unknown := artifact.IDsMissing(s.Keep, ids); unknown != nil {
		return pipeline.Errorf("keep", "no scan has the id %q; the ids are like %q", unknown[0], ids[0])
	}
	p, err := newPreparation(job, source)
	if err != nil {
		return err
	}
	options, err := s.options(p, t)
	if err != nil {
		return err
	}
	switch err := p.fit(ctx, options, ids); {
	case errors.Is(err, prepare.ErrMaskNeedsSpace):
		return pipeline.Errorf("mask", "%w", err)
	case errors.Is(err, prepare.ErrTemplate):
		return pipeline.Errorf("template", "%w", err)
	case err != nil:
		return err
	}
	if err := p.placeAll(ctx); err != nil {
		return err
	}
	return s.finish(p, t)
}

// options reads the template and the masks.
func (s *downsample) options(p *preparation, t *table.Table) (o prepare.Options, err error) {
	o = prepare.Options{
		Shape: s.Shape, Voxel: s.Voxel, Slice: s.Slice, Space: s.Space,
		Labels: s.Labels, Normalize: volume.Normalization(s.Normalize), Channels: p.source.Channels(),
	}
	if s.template != nil {
		if o.Template, err = new(nifti.Reader).Volume(s.template.files()); err != nil {
			return o, pipeline.Errorf("template", "%w", err)
		}
	}
	if s.masks == nil {
		return o, nil
	}
	ids := t.IDs()
	masks, lacking, err := s.masks.match(t)
	if err != nil {
		return o, err
	}
	if lacking != nil {
		return o, pipeline.Errorf("mask", "%d scans have no mask; make them, or leave the scans out with `where`: %s", len(lacking), strings.Join(seq.Pick(ids, lacking), ", "))
	}
	if o.OwnMasks = s.masks.Own(); o.OwnMasks {
		p.masks = masks
	} else if o.Mask, err = new(nifti.Reader).Volume(masks[0].files()); err != nil {
		return o, pipeline.Errorf("mask", "%w", err)
	}
	return o, nil
}
