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
	r := s.resizing(set.Shape())
	r.From = set.Shape()
	index, err := storeStack(ctx, job, fmt.Sprint("resized ", s.Data.Images().Digest(), r), *images.Resized(set, r))
	job.Summarize("images", set.Len(), "shape", array.FormatShape(storedShape(r.To)))
	return index, errors.Join(err, artifact.Preprocessing{Arrays: &r}.Write(job))
}

// resizing goes to the user's shape, or else to this one, with its channels.
func (s *downsample) resizing(shape []int) volume.Resizing {
	r := volume.Resizing{To: slices.Clone(shape), Labels: s.Labels, Normalize: volume.Normalization(s.Normalize)}
	if copy(r.To, s.Shape); s.Aspect != volume.Stretch {
		r.Aspect = s.Aspect
	}
	return r
}

// storedShape leaves out a single channel.
func storedShape(shape []int) []int {
	if last := len(shape) - 1; shape[last] == 1 {
		return shape[:last]
	}
	return shape
}

// storeStack stores images that have their channels last as one array, unless the store has the key.
func storeStack(ctx context.Context, job *pipeline.Job, key string, stack images.Stack) (*artifact.ImageIndex, error) {
	index := &artifact.ImageIndex{Channels: images.ChannelsLast}
	if shape := storedShape(stack.Shape); len(shape) < len(stack.Shape) {
		index.Channels, stack.Shape = images.NoChannels, shape
	}
	item, err := job.Item(key, func(w io.Writer) error { return artifact.WriteStack(ctx, job, w, &stack) })
	index.Array = &item.Digest
	return index, err
}
