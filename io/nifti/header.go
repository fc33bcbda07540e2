// Package nifti reads NIfTI-1, NIfTI-2 and FreeSurfer's MGH images as nibabel does, and writes NIfTI-1.
//
// It reads .nii files, .hdr/.img pairs and .mgh files, gzipped or not, in both byte orders
// and every real datatype. Header extensions are stepped over.
package nifti

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

// Limits on what a header may claim.
const (
	// MaxBytes limits the voxels of one file, both as stored and as float32.
	MaxBytes = 2 << 30
	// maxOffset limits the header's extensions.
	maxOffset = 64 << 20
)

// A Header says what a NIfTI file holds.
type Header struct {
	Version int // 1 or 2, and 0 for MGH
	// Shape has one to seven axes, of which the first varies fastest.
	Shape []int
	Type  array.Type
	// Affine is the sform if that is set, else the qform, else the voxel sizes
	// with the first axis flipped and the origin in the middle.
	Affine volume.Affine
	// A stored value v means Slope·v + Intercept.
	Slope, Intercept float64

	space  int  // the code of the form that gave Affine
	units  int  // of length
	offset int  // of the voxels
	paired bool // the voxels are in a file of their own
}

// A field is where a header keeps some numbers, in each version.
type field [2]struct {
	offset int
	kind   array.Kind
	size   int
}

// The fields that matter here, from nifti1.h and nifti2.h.
var (
	headerSize  = [2]int{348, 540}
	magicOffset = [2]int{344, 4}

	dimField      = field{{40, 'i', 2}, {16, 'i', 8}}
	datatypeField = field{{70, 'i', 2}, {12, 'i', 2}}
	bitpixField   = field{{72, 'i', 2}, {14, 'i', 2}}
	pixdimField   = field{{76, 'f', 4}, {104, 'f', 8}}
	offsetField   = field{{108, 'f', 4}, {168, 'i', 8}}
	scalingField  = field{{112, 'f', 4}, {176, 'f', 8}} // slope, intercept
	unitsField    = field{{123, 'u', 1}, {500, 'i', 4}}
	codesField    = field{{252, 'i', 2}, {344, 'i', 4}} // qform, sform
	qformField    = field{{256, 'f', 4}, {352, 'f', 8}} // quaternion b, c, d, then the offset
	sformField    = field{{280, 'f', 4}, {400, 'f', 8}} // three rows of four
)

const float32Code = 16

// Codes of spaces, and of units of length.
const (
	scannerSpace, alignedSpace, firstTemplate, otherTemplate = 1, 2, 3, 5
	metres, millimetres, microns                             = 1, 2, 3
)

var (
	datatypes = map[int]array.Type{
		2: {Kind: array.Uint, Size: 1}, 512: {Kind: array.Uint, Size: 2}, 768: {Kind: array.Uint, Size: 4}, 1280: {Kind: array.Uint, Size: 8},
		256: {Kind: array.Int, Size: 1}, 4: {Kind: array.Int, Size: 2}, 8: {Kind: array.Int, Size: 4}, 1024: {Kind: array.Int, Size: 8},
		float32Code: {Kind: array.Float, Size: 4}, 64: {Kind: array.Float, Size: 8}, 1536: {Kind: array.Float, Size: 16},
	}
	refusedDatatypes = map[int]string{1: "single bits", 32: "complex", 1792: "complex", 2048: "complex", 128: "RGB", 2304: "RGBA"}
)

// rawHeader is the bytes of a header, with the layout that its first four give.
type rawHeader struct {
	bytes     []byte
	version   int // counted from 0
	bigEndian bool
}

func (r rawHeader) get(f field, count int) []float64 {
	values, at := make([]float64, count), f[r.version]
	array.Decode(values, r.bytes[at.offset:], array.Type{Kind: at.kind, Size: at.size, BigEndian: r.bigEndian})
	return values
}

func identify(b []byte) (rawHeader, error) {
	for version, size := range headerSize {
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			if len(b) < 4 || order.Uint32(b) != uint32(size) {
				continue
			}
			if len(b) < size {
				return rawHeader{}, errCutShort
			}
			return rawHeader{b, version, order == binary.BigEndian}, nil
		}
	}
	return rawHeader{}, errors.New("it is not a NIfTI file, nor an MGZ one; convert DICOM with dcm2niix")
}

func parseHeader(b []byte) (*Header, error) {
	if bytes.HasPrefix(b, []byte(mghVersion)) {
		return parseMGH(b)
	}
	raw, err := identify(b)
	if err != nil {
		return nil, err
	}
	h := &Header{Version: raw.version + 1, Slope: 1, units: int(raw.get(unitsField, 1)[0]) & 7}
	switch string(b[magicOffset[raw.version]:][:3]) {
	case fmt.Sprint("n+", h.Version):
	case fmt.Sprint("ni", h.Version):
		h.paired = true
	default:
		return nil, errors.New("it lacks NIfTI's magic number; if it is Analyze 7.5, which does not tell left from right, convert it to NIfTI")
	}
	if err := h.parseLayout(raw); err != nil {
		return nil, err
	}
	if s := raw.get(scalingField, 2); s[0] != 0 && finite(s[0]) {
		if !finite(s[1]) {
			return nil, fmt.Errorf("its scl_slope is %v but its scl_inter is %v; mend the header", s[0], s[1])
		}
		h.Slope, h.Intercept = s[0], s[1]
	}
	h.parseAffine(raw)
	return h, nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (h *Header) parseLayout(raw rawHeader) error {
	code := int(raw.get(datatypeField, 1)[0])
	if name, ok := refusedDatatypes[code]; ok {
		return fmt.Errorf("its voxels are %s, and a scan needs one real number for each; save the magnitude or one channel", name)
	}
	if h.Type = datatypes[code]; h.Type.Size == 0 {
		return fmt.Errorf("its datatype code %d is unknown; the header is corrupt", code)
	}
	h.Type.BigEndian = raw.bigEndian

	dim := raw.get(dimField, 8)
	if dim[0] < 1 || dim[0] > 7 || slices.Min(dim[1:int(dim[0])+1]) < 1 {
		return fmt.Errorf("its dimensions %v are impossible; the header is corrupt", dim)
	}
	if err := h.setShape(dim[1 : int(dim[0])+1]); err != nil {
		return err
	}

	offset := raw.get(offsetField, 1)[0]
	if !(offset >= 0 && offset <= maxOffset) {
		return fmt.Errorf("its voxels are said to start at byte %v; the header is corrupt", offset)
	}
	h.offset = int(offset)
	if !h.paired {
		// Some old writers leave the offset at 0. Four bytes after the header announce extensions.
		h.offset = max(h.offset, headerSize[raw.version]+4)
	}
	return nil
}

func (h *Header) setShape(shape []float64) error {
	size := float64(max(h.Type.Size, 4))
	for _, n := range shape {
		h.Shape = append(h.Shape, int(n))
		size *= n
	}
	if size > MaxBytes {
		return fmt.Errorf("its shape %s takes %.3g bytes, over the limit of 2 GiB for one scan", array.FormatShape(h.Shape), size)
	}
	return nil
}

func (h *Header) parseAffine(raw rawHeader) {
	pixdim := raw.get(pixdimField, 4)
	var voxel [3]float64
	for i := range voxel {
		if voxel[i] = math.Abs(pixdim[i+1]); voxel[i] == 0 {
			voxel[i] = 1
		}
	}
	set := func(code float64) bool { return code >= 1 && code <= 5 }
	switch codes := raw.get(codesField, 2); {
	case set(codes[1]):
		h.space = int(codes[1])
		for i, v := range raw.get(sformField, 12) {
			h.Affine[i/4][i%4] = v
		}
	case set(codes[0]):
		h.space = int(codes[0])
		if pixdim[0] == -1 {
			voxel[2] = -voxel[2]
		}
		h.Affine = qform(raw.get(qformField, 6), voxel)
	default:
		voxel[0] = -voxel[0]
		for i := len(h.Shape); i < 3; i++ {
			voxel[i] = 1
		}
		h.Affine = volume.Upright(h.spatialShape(), voxel, [3]float64{}).Affine
	}
}

// qform builds the affine from a unit quaternion's last three parts and an offset.
func qform(q []float64, voxel [3]float64) (affine volume.Affine) {
	a, b, c, d := 0.0, q[0], q[1], q[2]
	// For a rotation of 180°, float32 rounding leaves a residue whose square root would be a visible tilt.
	if rest := 1 - b*b - c*c - d*d; rest > 3.6e-7 {
		a = math.Sqrt(rest)
	}
	norm := a*a + b*b + c*c + d*d
	for r, row := range [3][3]float64{
		{a*a + b*b - c*c - d*d, 2 * (b*c - a*d), 2 * (b*d + a*c)},
		{2 * (b*c + a*d), a*a + c*c - b*b - d*d, 2 * (c*d - a*b)},
		{2 * (b*d - a*c), 2 * (c*d + a*b), a*a + d*d - b*b - c*c},
	} {
		for i, v := range row {
			affine[r][i] = v / norm * voxel[i]
		}
		affine[r][3] = q[3+r]
	}
	return affine
}

func (h *Header) spatialShape() [3]int {
	shape := [3]int{1, 1, 1}
	copy(shape[:], h.Shape)
	return shape
}

// dataBytes is the size of the stored voxels.
func (h *Header) dataBytes() int { return array.Len(h.Shape) * h.Type.Size }

// end is where the voxels end in their file.
func (h *Header) end() int { return h.offset + h.dataBytes() }

func (h *Header) scaled() bool { return h.Slope != 1 || h.Intercept != 0 }

// A Frame is how a file states its world coordinates. The zero frame is mm, in an unnamed space.
type Frame struct {
	// Space and Units are NIfTI's codes.
	Space int `json:"space"`
	Units int `json:"units"`
	// Unit is the length of one unit in mm.
	Unit float64 `json:"unit"`
}

// Frame is the image's own. One that has no form is said to be aligned, since a code of 0 would void an sform.
func (h *Header) Frame() Frame {
	f := Frame{Space: cmp.Or(h.space, alignedSpace), Units: h.units, Unit: 1}
	switch {
	case h.units == metres && (volume.Lattice{Affine: h.Affine}).Spacing()[0] < 0.1: // A voxel of a metre is a mislabelled millimetre.
		f.Unit = 1e3
	case h.units == microns:
		f.Unit = 1e-3
	}
	return f
}

// inUnits multiplies all world coordinates.
func inUnits(l volume.Lattice, factor float64) volume.Lattice {
	return l.Moved(volume.Affine{{0: factor}, {1: factor}, {2: factor}})
}

// Lattice is where a 2D or 3D image's voxels lie, in mm. A series of volumes is refused.
func (h *Header) Lattice() (volume.Lattice, error) {
	l := volume.Lattice{Shape: h.spatialShape(), Affine: h.Affine, Template: h.space >= firstTemplate}
	if l.Len() != array.Len(h.Shape) {
		return l, fmt.Errorf("it is %dD, of shape %s, and a 3D scan is needed; save one volume or their mean", len(h.Shape), array.FormatShape(h.Shape))
	}
	if unit := h.Frame().Unit; unit != 1 {
		l = inUnits(l, unit)
	}
	// A 2D file's writer may leave the third axis empty.
	if a := &l.Affine; l.Shape[2] == 1 && l.Spacing()[2] == 0 {
		for r := range a {
			a[r][2] = a[(r+1)%3][0]*a[(r+2)%3][1] - a[(r+2)%3][0]*a[(r+1)%3][1]
		}
	}
	return l, l.Check()
}
