package model

import (
	"context"
	"errors"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/trainer"
)

// TakesPictures reports whether the model's study read picture files.
func (m *Model) TakesPictures() bool { return m.Arrays != nil && m.Arrays.Pictures != nil }

// ApplyPictures gives a row for each file. The error names all that cannot be read.
func (m *Model) ApplyPictures(ctx context.Context, device *trainer.Device, paths, ids []string, threads int) (Applied, error) {
	files := m.Arrays.Pictures.Stack(ctx, paths)
	var results []*table.Table
	var failed error
	for rows := range slices.Chunk(seq.UpTo(len(paths)), max(threads, chunkImages(files.Shape))) {
		set, err := readPictures(ctx, files.Take(rows), threads)
		if ctx.Err() != nil {
			return Applied{}, ctx.Err()
		}
		if failed = errors.Join(failed, err); failed != nil {
			continue
		}
		result, err := m.predict(ctx, device, set, seq.Pick(ids, rows))
		if err != nil {
			return Applied{}, err
		}
		results = append(results, result)
	}
	if failed != nil {
		return Applied{}, failed
	}
	return Applied{table.Stack(results...), m}, nil
}

// readPictures holds all of a stack in memory. Its error has that of each file.
func readPictures(ctx context.Context, files *images.Stack, threads int) (images.Set, error) {
	size := files.Bytes()
	held, data, failures := *files, make([]byte, files.Len*size), make([]error, files.Len)
	err := parallel.For(ctx, threads, files.Len, func(_, row int) error {
		failures[row] = files.Read(row, data[row*size:][:size])
		return nil
	})
	if err := errors.Join(err, errors.Join(failures...)); err != nil {
		return nil, err
	}
	held.Read = func(row int, dst []byte) error {
		copy(dst, data[row*size:][:size])
		return nil
	}
	return images.Layout{Channels: images.ChannelsLast}.Set(&held)
}

// picturesFit reports whether the files, if there are any, become images of the arrays' shape.
func (a *Arrays) picturesFit() bool {
	p := a.Pictures
	return p == nil || len(a.Shape) == 3 && slices.Equal(p.Resizing.To, a.Shape) && p.Channels == a.Shape[2] && (p.Channels == 1 || p.Channels == 3)
}
