package volume

// A Source is a scan that can be read a part at a time.
type Source interface {
	Lattice() Lattice
	// Planes gives the voxels whose last index is first or one of the count−1 after
	// it. They are valid until the next call.
	Planes(first, count int) ([]float32, error)
}

// Load reads a whole source.
func Load(src Source) (*Volume, error) {
	data, err := src.Planes(0, src.Lattice().Shape[2])
	return &Volume{src.Lattice(), data}, err
}

// Source reads the volume's own memory.
func (v *Volume) Source() Source { return inMemory{v} }

type inMemory struct{ v *Volume }

func (m inMemory) Lattice() Lattice { return m.v.Lattice }

func (m inMemory) Planes(first, count int) ([]float32, error) { return m.v.planes(first, count), nil }

// resampleSource is [Resample] for a source.
func resampleSource(src Source, onto Lattice) (dst *Volume, err error) {
	from := src.Lattice()
	dst = resamplePlanes(from, func(first, count int) []float32 {
		data, failure := src.Planes(first, count)
		if failure != nil {
			data, err = make([]float32, count*from.Shape[0]*from.Shape[1]), failure
		}
		return data
	}, onto)
	return dst, err
}
