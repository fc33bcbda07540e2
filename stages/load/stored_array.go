package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// storeArray inflates a source's array into the store, once whatever tables or
// rows go with it, so that training can read it in any order.
func storeArray(ctx context.Context, job *pipeline.Job, source pipeline.File, a *array.Array, channels string) (*artifact.ImageIndex, error) {
	item, err := job.Item(fmt.Sprint("array ", source.Digest, " ", a.Key), func(w io.Writer) error {
		out, err := npy.NewWriter(w, a.Type, a.Shape...)
		if err != nil {
			return err
		}
		progress, rowBytes := job.Progress(int64(a.Rows()), "images"), a.RowLen()*a.Type.Size
		err = a.Blocks(ctx, job.Threads(), func(block []byte) error {
			progress.Add(int64(len(block) / rowBytes))
			_, err := out.Write(block)
			return err
		})
		if err != nil {
			return err
		}
		return out.Close()
	})
	if err != nil {
		return nil, err
	}
	index := &artifact.ImageIndex{Channels: channels, Array: &item.Digest}
	if a.Type.Size == 1 && a.Type.Kind != array.Int {
		index.Binary, err = isBinary(ctx, item.Path)
	}
	return index, err
}

// isBinary reports whether a stored array of bytes holds only 0 and 1.
func isBinary(ctx context.Context, path string) (bool, error) {
	stack, err := images.OpenStack(path)
	if err != nil {
		return false, err
	}
	defer stack.Close()
	grey := errors.New("a value above 1")
	err = stack.Each(ctx, func(image []byte) error {
		if bytes.Count(image, []byte{0})+bytes.Count(image, []byte{1}) < len(image) {
			return grey
		}
		return nil
	})
	if errors.Is(err, grey) {
		return false, nil
	}
	return true, err
}
