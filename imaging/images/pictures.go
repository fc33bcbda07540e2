package images

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/picture"
)

const (
	// DecodingBudget limits the bytes that the pictures of one stack take while they are decoded.
	DecodingBudget = 4 << 30
	// bytesPerPixel is about what decoding and resizing a picture takes.
	bytesPerPixel = 20
	// mostKept is the most memory that waits for the next picture, outside the budget.
	mostKept = 1 << 29
)

// Pictures says how picture files become images of one shape. It is stored as JSON.
type Pictures struct {
	picture.Format
	// Resizing has no From, which is each picture's own.
	Resizing volume.Resizing `json:"resizing"`
	// Exact refuses pictures of another size, where those of a study were used as they were.
	Exact bool `json:"exact,omitempty"`
}

// Stack reads and resizes a file for each image. Pixels of 8 bits that are not normalised stay pixels.
func (p *Pictures) Stack(ctx context.Context, paths []string) *Stack {
	stack := &Stack{Len: len(paths), Shape: p.Resizing.To, Type: array.Float32}
	if p.Resizing.Normalize == volume.None && !p.Deep {
		stack.Type = array.Uint8
	}
	room, resizers := semaphore.NewWeighted(DecodingBudget), sync.Pool{New: func() any { return new(pictureResizer) }}
	stack.Read = func(row int, dst []byte) error {
		file, err := picture.Open(paths[row])
		if err != nil {
			return err
		}
		r := p.Resizing
		if r.From = []int{file.Height, file.Width, p.Channels}; p.Exact && !slices.Equal(r.From, r.To) {
			return fmt.Errorf("%s: it has %d × %d pixels, and the study's pictures were used as they were, with %d × %d; resize it",
				paths[row], file.Width, file.Height, r.To[1], r.To[0])
		}
		need := min(int64(file.Width)*int64(file.Height)*bytesPerPixel, DecodingBudget)
		if err := room.Acquire(ctx, need); err != nil {
			return err
		}
		defer room.Release(need)
		z := resizers.Get().(*pictureResizer)
		if need <= mostKept {
			defer resizers.Put(z)
		}
		decoded, err := z.decoder.Decode(file, p.Format)
		if err != nil {
			return err
		}
		if stack.Type == array.Uint8 && slices.Equal(r.From, r.To) {
			decoded.Interleave(dst)
			return nil
		}
		store(dst, z.apply(r, decoded), stack.Type)
		return nil
	}
	return stack
}

// A pictureResizer keeps its memory from one picture to the next, and its filters if they have the same size.
type pictureResizer struct {
	decoder picture.Decoder
	from    []int
	resize  func(dst []float32, read volume.ChannelReader)
	out     []float32
}

func (z *pictureResizer) apply(r volume.Resizing, p *picture.Picture) []float32 {
	if !slices.Equal(z.from, r.From) {
		z.from, z.resize = r.From, r.ChannelResizer()
	}
	if z.out == nil {
		z.out = make([]float32, array.Len(r.To))
	}
	z.resize(z.out, p.Floats)
	return z.out
}
