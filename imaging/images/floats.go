package images

import "github.com/dcid/dcid/io/array"

// Floats is a [Set] in memory, with the values that a network sees.
type Floats struct {
	// Dims is one image's shape.
	Dims []int
	// Values has one image after another.
	Values []float32
}

// Load reads some of a set's images.
func Load(set Set, rows []int) (*Floats, error) {
	f := &Floats{Dims: set.Shape(), Values: make([]float32, len(rows)*array.Len(set.Shape()))}
	pixels := make([]byte, array.Len(f.Dims))
	for i, row := range rows {
		if set.Type() == Float32 {
			if err := set.Read(row, array.AsBytes(f.Image(i))); err != nil {
				return nil, err
			}
			continue
		}
		if err := set.Read(row, pixels); err != nil {
			return nil, err
		}
		for k, pixel := range pixels {
			f.Values[i*len(pixels)+k] = FromPixel(pixel)
		}
	}
	return f, nil
}

// Holdable is how many of a set's images fit in 64 MiB as float32, and at least one.
func Holdable(set Set) int { return max(1, (1<<24)/array.Len(set.Shape())) }

// Len is the number of images.
func (f *Floats) Len() int { return len(f.Values) / array.Len(f.Dims) }

// Shape is Dims.
func (f *Floats) Shape() []int { return f.Dims }

// Type is [Float32].
func (f *Floats) Type() Type { return Float32 }

// Image is one image's part of the values.
func (f *Floats) Image(row int) []float32 {
	size := array.Len(f.Dims)
	return f.Values[row*size:][:size]
}

// Read copies one image.
func (f *Floats) Read(row int, dst []byte) error {
	copy(dst, array.AsBytes(f.Image(row)))
	return nil
}
