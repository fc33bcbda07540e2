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
	"github.com/dcid/dcid/io/npy"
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
	item, err := job.Item(fmt.Sprint("resized ", s.Data.Images().Digest(), r), func(w io.Writer) error { return writeResized(ctx, job, w, set, r, shape) })
	index.Array = &item.Digest
	job.Summarize("images", set.Len(), "shape", array.FormatShape(shape))
	return index, errors.Join(err, artifact.Preprocessing{Arrays: &r}.Write(job))
}

// writeResized writes an npy file of images of that shape, a block of them at a time.
func writeResized(ctx context.Context, job *pipeline.Job, w io.Writer, set images.Set, r volume.Resizing, shape []int) error {
	const blockBytes = 32 << 20
	resized := images.Resized(set, r)
	out, err := npy.NewWriter(w, resized.Type, append([]int{set.Len()}, shape...)...)
	if err != nil {
		return err
	}
	size := resized.Bytes()
	step := min(max(blockBytes/size, job.Threads()), set.Len())
	buffer, progress := make([]byte, step*size), job.Progress(int64(set.Len()), "images")
	for first := 0; first < set.Len(); first += step {
		count := min(step, set.Len()-first)
		err := job.ForEach(ctx, count, func(i int) error { return resized.Read(first+i, buffer[i*size:][:size]) })
		if err != nil {
			return err
		}
		if _, err := out.Write(buffer[:count*size]); err != nil {
			return err
		}
		progress.Add(int64(count))
	}
	return out.Close()
}
