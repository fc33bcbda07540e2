package nifti

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

// Write writes a volume as a float32 NIfTI-1 file, with its lattice as the
// sform. For a .nii.gz file, pass a gzip writer.
func Write(w io.Writer, v *volume.Volume) error { return Frame{}.Write(w, v) }

// Write is the package's [Write], in the frame's units and under its space code.
func (f Frame) Write(w io.Writer, v *volume.Volume) error {
	if slices.Max(v.Shape[:]) > math.MaxInt16 || len(v.Data) != v.Len() {
		return fmt.Errorf("NIfTI-1 cannot hold %d values in the shape %v", len(v.Data), v.Shape)
	}
	if f == (Frame{}) {
		if f = (Frame{alignedSpace, millimetres, 1}); v.Template {
			f.Space = otherTemplate
		}
	}
	header := make([]byte, headerSize[0]+4)
	binary.LittleEndian.PutUint32(header, uint32(headerSize[0]))
	copy(header[magicOffset[0]:], "n+1")
	lattice := inUnits(v.Lattice, 1/f.Unit)
	mm := lattice.Spacing()
	put(header, dimField, 3, int16(v.Shape[0]), int16(v.Shape[1]), int16(v.Shape[2]), 1, 1, 1, 1)
	put[int16](header, datatypeField, float32Code)
	put[int16](header, bitpixField, 32)
	put(header, pixdimField, 1, float32(mm[0]), float32(mm[1]), float32(mm[2]))
	put(header, offsetField, float32(len(header)))
	put[float32](header, scalingField, 1, 0)
	put(header, unitsField, uint8(f.Units))
	put(header, codesField, 0, int16(f.Space))
	var sform [12]float32
	for i := range sform {
		sform[i] = float32(lattice.Affine[i/4][i%4])
	}
	put(header, sformField, sform[:]...)
	if _, err := w.Write(header); err != nil {
		return err
	}
	_, err := w.Write(array.AsBytes(v.Data))
	return err
}

func put[T array.Number](header []byte, f field, values ...T) {
	copy(header[f[0].offset:], array.AsBytes(values))
}
