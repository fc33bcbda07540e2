package stages

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/images"
	"github.com/dcid/dcid/io/volume"
	"github.com/dcid/dcid/pipeline"
)

// resizeArrays stores the resized images as one array.
func (s *downsample) resizeArrays(ctx context.Context, job *pipeline.Job) (*imageIndex, *volume.Resizing, error) {
	set, err := openImages(s.Data.Artifact())
	if err != nil {
		return nil, nil, err
	}
	defer set.Close()
	r := volume.Resizing{From: set.Shape(), To: slices.Clone(set.Shape()), Labels: s.Labels, Normalize: volume.Normalization(s.Normalize)}
	copy(r.To, s.Shape)

	index := &imageIndex{Channels: images.ChannelsLast}
	stack := resized(set, r)
	if last := len(r.To) - 1; r.To[last] == 1 {
		index.Channels, stack.Shape = images.NoChannels, r.To[:last]
	}
	source, _ := s.Data.Artifact().Part(imagesPart)
	item, err := job.Item(fmt.Sprint("resized ", source, r), func(w io.Writer) error {
		progress, read := job.Progress(int64(set.Len()), "images"), stack.Read
		stack.Read = func(row int, dst []byte) error {
			progress.Add(1)
			return read(row, dst)
		}
		return stack.WriteNpy(ctx, w)
	})
	index.Array = &item.Digest
	job.Summarize("images", set.Len(), "shape", array.FormatShape(stack.Shape))
	return index, &r, err
}

// resized is a stack for one goroutine to read. Pixels that are not normalised
// stay pixels, so that a network sees them on the same scale as before.
func resized(set images.Set, r volume.Resizing) *images.Stack {
	from := array.Float32
	if set.Type() == images.Uint8 {
		from = array.Uint8
	}
	stack := &images.Stack{Len: set.Len(), Shape: r.To, Type: array.Float32}
	if r.Normalize == volume.None {
		stack.Type = from
	}
	resize, image := r.Resizer(), make([]byte, images.Bytes(set))
	in, out := make([]float32, array.Len(r.From)), make([]float32, array.Len(r.To))
	stack.Read = func(row int, dst []byte) error {
		if err := set.Read(row, image); err != nil {
			return err
		}
		array.Decode(in, image, from)
		resize(out, in)
		if stack.Type == array.Float32 {
			copy(dst, array.AsBytes(out))
			return nil
		}
		for i, v := range out {
			dst[i] = uint8(v + 0.5)
		}
		return nil
	}
	return stack
}
