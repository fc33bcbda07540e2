package images

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

// Where a stored image has its channels.
const (
	NoChannels    = "none"
	ChannelsLast  = "last"
	ChannelsFirst = "first"
)

// A Layout says how stored images become a network's input.
type Layout struct {
	// Channels is [NoChannels], [ChannelsLast] or [ChannelsFirst].
	Channels string `json:"channels"`
	// Binary is true for bytes that are all 0 or 1, which stand for black and white.
	Binary bool `json:"binary,omitempty"`
	// Finite spares the search for NaN in float32 images that are known to have none.
	Finite bool `json:"-"`
}

// GuessChannels takes an axis of at most four, at either end of a stored shape, for the channels.
func GuessChannels(stored []int) string {
	const most = 4
	switch last := len(stored) - 1; {
	case len(stored) <= 2:
		return NoChannels
	case stored[last] <= most, len(stored) == 4 && stored[last] <= stored[0]:
		return ChannelsLast
	case stored[0] <= most, len(stored) == 4:
		return ChannelsFirst
	}
	return NoChannels
}

// Shape is the [Set.Shape] of images of a stored shape.
func (l Layout) Shape(stored []int) ([]int, error) {
	shape := slices.Clone(stored)
	if l.Channels == NoChannels {
		shape = append(shape, 1)
	} else if l.Channels == ChannelsFirst && len(shape) > 0 {
		shape = append(shape[1:], shape[0])
	}
	if len(shape) < 3 || len(shape) > 4 || slices.Contains(shape, 0) {
		return nil, fmt.Errorf("an image of shape %s with channels: %s is neither 2D nor 3D", array.FormatShape(stored), l.Channels)
	}
	return shape, nil
}

// Set shows a stack as a network needs it: channels last, unsigned bytes as
// pixels, and all else as float32 with 0 for what is not finite.
func (l Layout) Set(stack *Stack) (Set, error) {
	shape, err := l.Shape(stack.Shape)
	s := &stackSet{Layout: l, stack: stack, shape: shape, finite: make([]atomic.Bool, stack.Len)}
	s.buffers.New = func() any { return &buffers{make([]byte, stack.Bytes()), make([]float32, array.Len(shape))} }
	return s, err
}

type stackSet struct {
	Layout
	stack   *Stack
	shape   []int
	buffers sync.Pool
	// finite marks the images that have been read, and held no NaN or infinity.
	finite []atomic.Bool
}

type buffers struct {
	stored []byte
	values []float32
}

func (s *stackSet) Len() int     { return s.stack.Len }
func (s *stackSet) Shape() []int { return slices.Clone(s.shape) }

func (s *stackSet) Type() Type {
	if t := s.stack.Type; t.Size == 1 && t.Kind != array.Int {
		return Uint8
	}
	return Float32
}

func (s *stackSet) Read(row int, dst []byte) error {
	finite := s.Finite && s.stack.Type == array.Float32 || s.finite[row].Load()
	inOrder := s.Channels != ChannelsFirst || s.shape[len(s.shape)-1] == 1
	if inOrder && (s.Type() == Uint8 && !s.Binary || s.stack.Type == array.Float32) {
		err := s.stack.Read(row, dst)
		if err != nil || s.Type() == Uint8 || finite {
			return err
		}
		if array.AllFinite(dst[:s.stack.Bytes()]) {
			s.finite[row].Store(true)
			return nil
		}
	}
	b := s.buffers.Get().(*buffers)
	defer s.buffers.Put(b)
	image := b.stored
	if s.stack.Type == array.Float32 {
		image = array.AsBytes(b.values)
	}
	if err := s.stack.Read(row, image); err != nil {
		return err
	}
	switch {
	case s.Binary:
		for i := range image {
			image[i] *= PixelMax
		}
	case s.Type() == Float32:
		if s.stack.Type != array.Float32 {
			array.Decode(b.values, image, s.stack.Type)
		}
		if !finite && volume.ZeroNonFinite(b.values) == 0 {
			s.finite[row].Store(true)
		}
		image = array.AsBytes(b.values)
	}
	if inOrder {
		copy(dst, image)
	} else {
		interleave(dst, image, s.shape[len(s.shape)-1], s.Type().Size())
	}
	return nil
}

// interleave moves the channels from first to last, for values of one or four bytes.
func interleave(dst, src []byte, channels, size int) {
	for c := range channels {
		plane, out := src[c*len(src)/channels:][:len(src)/channels], dst[c*size:]
		for i := 0; i < len(plane); i += size {
			if size == 1 {
				out[i*channels] = plane[i]
			} else {
				*(*[4]byte)(out[i*channels:]) = [4]byte(plane[i:])
			}
		}
	}
}
