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
	for i, row := range rows {
		if err := readFloats(set, row, f.Image(i)); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// readFloats fills values with one image.
func readFloats(set Set, row int, values []float32) error {
	memory := array.AsBytes(values)
	if set.Type() == Float32 {
		return set.Read(row, memory)
	}
	// The pixels are read into the last quarter, where each is converted before a value covers it.
	pixels := memory[len(memory)-len(values):]
	err := set.Read(row, pixels)
	for k, pixel := range pixels {
		values[k] = FromPixel(pixel)
	}
	return err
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
