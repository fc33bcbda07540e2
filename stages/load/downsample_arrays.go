package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// resizeArrays stores the resized images as one array.
func (s *downsample) resizeArrays(ctx context.Context, job *pipeline.Job) (*artifact.ImageIndex, error) {
	set, err := s.Data.Images().Open()
	if err != nil {
		return nil, err
	}
	defer set.Close()
	r := volume.Resizing{From: set.Shape(), To: slices.Clone(set.Shape()), Labels: s.Labels, Normalize: volume.Normalization(s.Normalize)}
	copy(r.To, s.Shape)

	index := &artifact.ImageIndex{Channels: images.ChannelsLast}
	shape := r.To
	if last := len(shape) - 1; shape[last] == 1 {
		index.Channels, shape = images.NoChannels, shape[:last]
	}
	resized := images.Resized(set, r)
	resized.Shape = shape
	item, err := job.Item(fmt.Sprint("resized ", s.Data.Images().Digest(), r), func(w io.Writer) error { return artifact.WriteStack(ctx, job, w, resized) })
	index.Array = &item.Digest
	job.Summarize("images", set.Len(), "shape", array.FormatShape(shape))
	return index, errors.Join(err, artifact.Preprocessing{Arrays: &r}.Write(job))
}
