package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/trainer"
)

// Arrays says how a model takes pictures or volumes from arrays.
type Arrays struct {
	images.Layout
	// Shape is one image's spatial axes, then its channels.
	Shape []int `json:"shape"`
	// Pixels is true for unsigned bytes, and false for other numbers, which a network sees unscaled.
	Pixels bool `json:"pixels"`
	// Pictures is set if the images come from picture files, and not from arrays.
	Pictures *images.Pictures `json:"pictures,omitempty"`
}

// stackOf says how the array holds images of the model's shape: one, or one for each index of its first axis.
func (a *Arrays) stackOf(stored *array.Array) (images.Stack, images.Layout, error) {
	for _, stack := range []images.Stack{
		{Len: stored.Rows(), Shape: stored.Shape[1:], Type: stored.Type}, {Len: 1, Shape: stored.Shape, Type: stored.Type},
	} {
		for _, channels := range []string{a.Channels, images.ChannelsLast, images.NoChannels, images.ChannelsFirst} {
			layout := images.Layout{Channels: channels, Binary: a.Binary}
			set, err := layout.Set(&stack)
			if err != nil || !slices.Equal(set.Shape(), a.Shape) {
				continue
			}
			return stack, layout, a.checkType(stored.Type, set.Type() == images.Uint8)
		}
	}
	last := len(a.Shape) - 1
	return images.Stack{}, images.Layout{}, fmt.Errorf("its shape is %s, and the model takes images of %s with %d channels",
		array.FormatShape(stored.Shape), array.FormatShape(a.Shape[:last]), a.Shape[last])
}

func (a *Arrays) checkType(stored array.Type, pixels bool) error {
	switch {
	case a.Pixels && !pixels:
		return fmt.Errorf("it holds %s, and the study's images were uint8; convert it, and scale it as they were", stored)
	case pixels && !a.Pixels:
		return fmt.Errorf("it holds %s, and the study's images did not; convert it to floats, and scale it as they were", stored)
	}
	return nil
}

// PredictArray gives a row for each image in an npy, npz or HDF5 file, with the
// path, a colon and its number from 0 as the id. name picks one of several arrays, and may be empty.
func (m *Model) PredictArray(ctx context.Context, device *trainer.Device, path, name string, threads int) (*table.Table, error) {
	file, err := arrayfile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the model takes arrays, as npy, npz or HDF5: %w", err)
	}
	defer file.Close()
	stored, err := images.PickArray(file, name, len(m.Arrays.Shape)-1)
	if err != nil {
		return nil, arrayfile.InFile(path, err)
	}
	result, err := m.predictStored(ctx, device, path, stored, threads)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Applied{result, m}.Table(nil), nil
}

// ApplyImages gives a row for each image of a set that is like the study's, before any resizing.
func (m *Model) ApplyImages(ctx context.Context, device *trainer.Device, set images.Set, ids []string) (Applied, error) {
	if !slices.Equal(set.Shape(), m.Arrays.Shape) {
		return Applied{}, fmt.Errorf("the images have the shape %s with their channels, and the model takes %s", array.FormatShape(set.Shape()), array.FormatShape(m.Arrays.Shape))
	}
	if err := m.Arrays.checkType(set.Type().Element(), set.Type() == images.Uint8); err != nil {
		return Applied{}, fmt.Errorf("the array does not fit the model: %w", err)
	}
	var results []*table.Table
	for rows := range slices.Chunk(seq.UpTo(set.Len()), chunkImages(set.Shape())) {
		result, err := m.predict(ctx, device, images.Take(set, rows), seq.Pick(ids, rows))
		if err != nil {
			return Applied{}, err
		}
		results = append(results, result)
	}
	return Applied{table.Stack(results...), m}, nil
}

func (m *Model) predictStored(ctx context.Context, device *trainer.Device, path string, stored *array.Array, threads int) (*table.Table, error) {
	stack, layout, err := m.Arrays.stackOf(stored)
	if err != nil {
		return nil, err
	}
	var results []*table.Table
	size, done := stack.Bytes(), 0
	err = inChunks(ctx, stored, threads, size*chunkImages(stack.Shape), func(data []byte) error {
		if layout.Binary && slices.Max(data) > 1 {
			return fmt.Errorf("the study's images held only 0 and 1, and these go up to %d", slices.Max(data))
		}
		stack.Len = len(data) / size
		stack.Read = func(row int, dst []byte) error {
			copy(dst, data[row*size:][:size])
			return nil
		}
		set, err := layout.Set(&stack)
		if err != nil {
			return err
		}
		ids := make([]string, stack.Len)
		for i := range ids {
			ids[i] = fmt.Sprint(path, ":", done+i)
		}
		result, err := m.predict(ctx, device, set, ids)
		results, done = append(results, result), done+len(ids)
		return err
	})
	if err != nil {
		return nil, err
	}
	return table.Stack(results...), nil
}

// inChunks passes on an array's bytes, so many at a time but for the last.
func inChunks(ctx context.Context, stored *array.Array, threads, size int, use func([]byte) error) error {
	var pending []byte
	err := stored.Blocks(ctx, threads, func(block []byte) error {
		for pending = append(pending, block...); len(pending) >= size; pending = pending[size:] {
			if err := use(pending[:size]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(pending) == 0 {
		return err
	}
	return use(pending)
}
