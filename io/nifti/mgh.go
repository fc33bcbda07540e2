package nifti

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/io/array"
)

// FreeSurfer's MGH format is big-endian, and an .mgz file is one gzipped. The header has seven
// int32 (version, three sizes, frames, type, degrees of freedom), an int16 that says whether
// the geometry is set, and 15 float32 (voxel sizes, each index's direction, the centre).
// The voxels are in NIfTI's order, and tags follow them.
const (
	mghVersion    = "\x00\x00\x00\x01"
	mghHeaderSize = 284
)

var mghTypes = map[int]array.Type{
	0: {Kind: array.Uint, Size: 1}, 1: {Kind: array.Int, Size: 4}, 3: {Kind: array.Float, Size: 4},
	4: {Kind: array.Int, Size: 2}, 10: {Kind: array.Uint, Size: 2},
}

func parseMGH(b []byte) (*Header, error) {
	if len(b) < mghHeaderSize {
		return nil, errCutShort
	}
	sizes, geometry := make([]float64, 5), make([]float64, 15)
	array.Decode(sizes, b[4:], array.Type{Kind: array.Int, Size: 4, BigEndian: true})
	array.Decode(geometry, b[30:], array.Type{Kind: array.Float, Size: 4, BigEndian: true})
	if b[28] == 0 && b[29] == 0 {
		geometry = []float64{1, 1, 1, -1, 0, 0, 0, 0, 1, 0, -1, 0, 0, 0, 0} // nibabel's default
	}
	h := &Header{Type: mghTypes[int(sizes[4])], Slope: 1, space: scannerSpace, units: millimetres, offset: mghHeaderSize}
	if h.Type.Size == 0 {
		return nil, fmt.Errorf("its MGH type %v is not a real number; convert it with mri_convert", sizes[4])
	}
	h.Type.BigEndian = true
	shape := sizes[:4]
	if slices.Min(shape) < 1 {
		return nil, fmt.Errorf("its dimensions %v are impossible; the header is corrupt", shape)
	}
	if shape[3] == 1 {
		shape = shape[:3]
	}
	for r := range h.Affine {
		for c := range 3 {
			h.Affine[r][c] = geometry[3+3*c+r] * geometry[c]
		}
	}
	h.Affine = h.Affine.Taking([3]float64{sizes[0] / 2, sizes[1] / 2, sizes[2] / 2}, [3]float64(geometry[12:]))
	return h, h.setShape(shape)
}
