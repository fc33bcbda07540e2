package images

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// Hashing is a set that notes the [Fingerprint.Content] of each image that is read, which spares reading it again.
type Hashing struct {
	Set
	contents []atomic.Int64 // 0 until they are known
	floats   sync.Pool
}

// NewHashing has noted nothing yet.
func NewHashing(set Set) *Hashing {
	h := &Hashing{Set: set, contents: make([]atomic.Int64, set.Len())}
	h.floats.New = func() any { return new(make([]float32, array.Len(set.Shape()))) }
	return h
}

// Read implements [Set].
func (h *Hashing) Read(row int, dst []byte) error {
	if err := h.Set.Read(row, dst); err != nil || h.contents[row].Load() != 0 {
		return err
	}
	if h.Type() == Uint8 {
		values := h.floats.Get().(*[]float32)
		defer h.floats.Put(values)
		for i, pixel := range dst[:len(*values)] {
			(*values)[i] = pixelValues[pixel]
		}
		dst = array.AsBytes(*values)
	}
	h.contents[row].Store(int64(Hash(dst)))
	return nil
}

var pixelValues = func() (values [PixelMax + 1]float32) {
	for pixel := range values {
		values[pixel] = FromPixel(uint8(pixel))
	}
	return values
}()

// Contents has the hash of every image. It reads those that have not been read.
func (h *Hashing) Contents(ctx context.Context, threads int) ([]int, error) {
	unread := slices.DeleteFunc(seq.UpTo(h.Len()), func(row int) bool { return h.contents[row].Load() != 0 })
	err := eachImage(ctx, h.Set, unread, threads, func(i int, values []float32) {
		h.contents[unread[i]].Store(int64(Hash(array.AsBytes(values))))
	})
	contents := make([]int, h.Len())
	for row := range contents {
		contents[row] = int(h.contents[row].Load())
	}
	return contents, err
}
