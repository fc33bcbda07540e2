package nifti

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/inflate"
	"github.com/dcid/dcid/io/array"
)

// maxTrailing is how much a gzipped file may hold after its voxels.
const maxTrailing = 1 << 20

var errCutShort = errors.New("it is cut short; copy it again")

// Read reads an image of any number of axes, in file order and with its scaling applied.
func Read(path string) (*Header, []float64, error) {
	files := Locate(path)
	h, err := ReadHeader(files)
	if err != nil {
		return nil, nil, err
	}
	scan, err := new(Reader).open(files.Voxels, h)
	if err != nil {
		return nil, nil, err
	}
	defer scan.Close()
	stored, _, err := scan.stored(0, h.dataBytes())
	if err != nil {
		return nil, nil, err
	}
	values := make([]float64, array.Len(h.Shape))
	decode(values, stored, h)
	return h, values, nil
}

// ReadVolume reads a 2D or 3D image.
func ReadVolume(path string) (*volume.Volume, error) { return new(Reader).Volume(Locate(path)) }

// A Reader reads one image after another into the same memory. Its zero value is ready for use.
type Reader struct {
	packed []byte
	stored []float32 // the file's bytes, aligned so that float32 voxels need no copy
	values []float32
}

// Lattice reads where an image's voxels lie, and checks that the file is as long as its header says.
func (r *Reader) Lattice(files Files) (volume.Lattice, error) {
	h, lattice, err := readLattice(files)
	if err != nil {
		return lattice, err
	}
	src, err := openSource(files.Voxels)
	if err != nil {
		return lattice, err
	}
	defer src.Close()
	if src.looksWhole(h.end()) {
		return lattice, nil
	}
	return lattice, r.load(src, h)
}

// Volume reads a 2D or 3D image, which is valid until the reader's next use.
func (r *Reader) Volume(files Files) (*volume.Volume, error) {
	scan, err := r.Open(files)
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	return volume.Load(scan)
}

// Open opens a 2D or 3D image, which is valid until the reader's next use.
func (r *Reader) Open(files Files) (*Scan, error) {
	h, lattice, err := readLattice(files)
	if err != nil {
		return nil, err
	}
	scan, err := r.open(files.Voxels, h)
	if err == nil {
		scan.lattice = lattice
	}
	return scan, err
}

// With opens a 2D or 3D image for the time of a call. An error names the file.
func (r *Reader) With(files Files, use func(volume.Source) error) error {
	scan, err := r.Open(files)
	if err != nil {
		return err
	}
	defer scan.Close()
	if err = use(scan); err != nil && !strings.HasPrefix(err.Error(), files.Voxels) {
		return inFile(files.Voxels, err)
	}
	return err
}

func (r *Reader) open(path string, h *Header) (*Scan, error) {
	src, err := openSource(path)
	if err != nil {
		return nil, err
	}
	if err := r.load(src, h); err != nil {
		src.Close()
		return nil, err
	}
	return &Scan{reader: r, source: src, header: h}, nil
}

// load makes sure that the voxels are there, and inflates them if they are gzipped.
func (r *Reader) load(src *source, h *Header) (err error) {
	if src.gzipped {
		err = r.inflate(src, h)
	} else if src.size < int64(h.end()) {
		err = errCutShort
	}
	return inFile(src.Name(), err)
}

// A Scan is an open image. It is a [volume.Source].
type Scan struct {
	reader  *Reader
	source  *source
	header  *Header
	lattice volume.Lattice
}

// Close closes the file.
func (s *Scan) Close() error { return s.source.Close() }

// Lattice is where the voxels lie.
func (s *Scan) Lattice() volume.Lattice { return s.lattice }

// Planes reads count planes, from the one whose last index is first.
func (s *Scan) Planes(first, count int) ([]float32, error) {
	h, size := s.header, s.lattice.Shape[0]*s.lattice.Shape[1]
	stored, words, err := s.stored(first*size*h.Type.Size, count*size*h.Type.Size)
	if err != nil || h.Type == array.Float32 && !h.scaled() && words != nil {
		return words, err
	}
	s.reader.values = resized(s.reader.values, count*size)
	decode(s.reader.values, stored, h)
	return s.reader.values, nil
}

// stored gives n bytes of the voxels, and the same memory as words if it is aligned.
func (s *Scan) stored(start, n int) (bytes []byte, words []float32, err error) {
	r := s.reader
	if start += s.header.offset; !s.source.gzipped {
		r.stored = resized(r.stored, n/4+1)
		_, err = s.source.ReadAt(array.AsBytes(r.stored)[:n], int64(start))
		start = 0
	}
	if start%4 == 0 {
		words = r.stored[start/4:][:n/4]
	}
	return array.AsBytes(r.stored)[start:][:n], words, inFile(s.source.Name(), err)
}

func resized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0:cap(buffer)], n)[:n] }

func decode[T float32 | float64](values []T, stored []byte, h *Header) {
	array.Decode(values, stored, h.Type)
	if slope, intercept := h.Slope, h.Intercept; h.scaled() {
		for i, v := range values {
			values[i] = T(float64(v)*slope + intercept)
		}
	}
}

func readLattice(files Files) (*Header, volume.Lattice, error) {
	h, err := ReadHeader(files)
	if err != nil {
		return nil, volume.Lattice{}, err
	}
	lattice, err := h.Lattice()
	return h, lattice, inFile(files.Header, err)
}

// ReadFrame reads an image's [Frame].
func ReadFrame(files Files) (Frame, error) {
	h, err := ReadHeader(files)
	if err != nil {
		return Frame{}, err
	}
	return h.Frame(), nil
}

// ReadHeader reads an image's header alone.
func ReadHeader(files Files) (*Header, error) {
	src, err := openSource(files.Header)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	h, err := src.header()
	if err == nil && h.paired && files.Header == files.Voxels {
		err = errors.New("it is the header of a pair; name the two files .hdr and .img")
	}
	return h, inFile(files.Header, err)
}

func (r *Reader) inflate(src *source, h *Header) error {
	need := h.end()
	if err := array.CheckExpansion(h.Shape, float64(need), src.size); err != nil {
		return err
	}
	tooLong := errors.New("it holds far more than its header describes; the file is corrupt")
	room := need + maxTrailing
	if src.size > int64(room+room/4) {
		return tooLong
	}
	r.packed = resized(r.packed, int(src.size)+inflate.Padding)[:src.size]
	if _, err := src.ReadAt(r.packed, 0); err != nil {
		return err
	}
	r.stored = resized(r.stored, room/4)
	switch n, err := inflate.Gzip(array.AsBytes(r.stored), r.packed); {
	case errors.Is(err, inflate.ErrTooLong):
		return tooLong
	case err != nil:
		return fmt.Errorf("%w; copy it again", err)
	case n < need:
		return errCutShort
	}
	return nil
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
