package trainer

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

// buffers is some of a program's inputs or outputs, on a device.
type buffers []compute.Buffer

// upload copies vectors to the device.
func (d *Device) upload(vectors ...[]float32) (b buffers, err error) {
	for _, v := range vectors {
		if len(v) == 0 {
			v = []float32{0}
		}
		buffer, err := d.backend.BufferFromFlatData(d.number, v, shapes.Make(dtypes.Float32, len(v)))
		if err != nil {
			b.free()
			return nil, plain(err)
		}
		b = append(b, buffer)
	}
	return b, nil
}

// download copies the first buffers back, each into its vector.
func (b buffers) download(vectors ...[]float32) error {
	for i, v := range vectors {
		if len(v) == 0 {
			continue
		}
		if err := b[i].ToFlatData(v); err != nil {
			return plain(err)
		}
	}
	return nil
}

func (b buffers) free() {
	for _, buffer := range b {
		_ = buffer.Finalize() // there is nothing to do about memory that cannot be freed
	}
}
