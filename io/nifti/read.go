package nifti

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/dcid/dcid/internal/inflate"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/volume"
)

// maxTrailing is how much a gzipped file may hold after its voxels.
const maxTrailing = 1 << 20

var errCutShort = errors.New("it is cut short; copy it again")

// Files names the header and the voxels of an image. In a .nii file they are the same.
type Files struct{ Header, Voxels string }

var partners = map[string]string{".hdr": ".img", ".img": ".hdr", ".HDR": ".IMG", ".IMG": ".HDR"}

// Locate finds the other half of a .hdr/.img pair, which may be gzipped or not.
func Locate(path string) Files {
	plain := strings.TrimSuffix(path, ".gz")
	extension := filepath.Ext(plain)
	if partners[extension] == "" {
		return Files{path, path}
	}
	partner := strings.TrimSuffix(plain, extension) + partners[extension]
	if exists(partner+".gz") && (plain != path || !exists(partner)) {
		partner += ".gz"
	}
	if strings.EqualFold(extension, ".img") {
		return Files{partner, path}
	}
	return Files{path, partner}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Read reads an image of any number of axes, in file order and with its scaling applied.
func Read(path string) (*Header, []float64, error) {
	files := Locate(path)
	h, err := ReadHeader(files)
	if err != nil {
		return nil, nil, err
	}
	stored, err := new(Reader).read(files.Voxels, h)
	if err != nil {
		return nil, nil, err
	}
	values := make([]float64, array.Len(h.Shape))
	array.Decode(values, array.AsBytes(stored)[h.offset:], h.Type)
	rescale(values, h)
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
	src, err := open(files.Voxels)
	if err != nil {
		return lattice, err
	}
	defer src.Close()
	if !src.looksWhole(h.offset + int64(h.dataBytes())) {
		_, err = r.read(files.Voxels, h)
	}
	return lattice, err
}

// Volume reads a 2D or 3D image, which is valid until the reader's next use.
func (r *Reader) Volume(files Files) (*volume.Volume, error) {
	h, lattice, err := readLattice(files)
	if err != nil {
		return nil, err
	}
	stored, err := r.read(files.Voxels, h)
	if err != nil {
		return nil, err
	}
	v := &volume.Volume{Lattice: lattice}
	if h.Type == array.Float32 && h.offset%4 == 0 {
		v.Data = stored[h.offset/4:][:v.Len()]
	} else {
		r.values = resized(r.values, v.Len())
		v.Data = r.values
		array.Decode(v.Data, array.AsBytes(stored)[h.offset:], h.Type)
	}
	rescale(v.Data, h)
	return v, nil
}

func resized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0:cap(buffer)], n)[:n] }

func rescale[T float32 | float64](values []T, h *Header) {
	if slope, intercept := h.Slope, h.Intercept; slope != 1 || intercept != 0 {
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
	return h, lattice, blame(files.Header, err)
}

// ReadHeader reads an image's header alone.
func ReadHeader(files Files) (*Header, error) {
	src, err := open(files.Header)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	h, err := src.header()
	if err == nil && h.paired && files.Header == files.Voxels {
		err = errors.New("it is the header of a pair; name the two files .hdr and .img")
	}
	return h, blame(files.Header, err)
}

// read loads a file up to the end of its voxels, inflated.
func (r *Reader) read(path string, h *Header) ([]float32, error) {
	src, err := open(path)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	need := int(h.offset) + h.dataBytes()
	if src.gzipped {
		err = r.inflate(src, need)
	} else if src.size < int64(need) {
		err = errCutShort
	} else {
		r.stored = resized(r.stored, need/4+1)
		_, err = src.ReadAt(array.AsBytes(r.stored)[:need], 0)
	}
	return r.stored, blame(path, err)
}

func (r *Reader) inflate(src *source, need int) error {
	const bestRatio = 1032 // of DEFLATE
	tooLong := errors.New("it holds far more than its header describes; the file is corrupt")
	room := need + maxTrailing
	switch {
	case src.size*bestRatio < int64(need):
		return errCutShort
	case src.size > int64(room+room/4):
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

func blame(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// A source is an open file.
type source struct {
	*os.File
	size    int64
	gzipped bool
}

func open(path string) (*source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	// The voxels of a plain .img may begin with any bytes, and so its name decides.
	var magic [3]byte
	_, _ = file.ReadAt(magic[:], 0)
	gzipped := string(magic[:]) == "\x1f\x8b\x08" && !strings.HasSuffix(strings.ToLower(path), ".img")
	return &source{file, info.Size(), gzipped}, nil
}

func (s *source) header() (*Header, error) {
	var r io.Reader = s.File
	if s.gzipped {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("its gzip header is damaged (%w); copy it again", err)
		}
		r = unzipped
	}
	start := make([]byte, headerSize[1])
	n, err := io.ReadFull(r, start)
	if s.gzipped && err != nil && n < headerSize[0] {
		return nil, fmt.Errorf("it is cut short or corrupt (%w); copy it again", err)
	}
	return parseHeader(start[:n])
}

// looksWhole judges without reading the voxels. A gzip file ends with its
// length, unless it has several members or is padded.
func (s *source) looksWhole(need int64) bool {
	if !s.gzipped {
		return s.size >= need
	}
	var length [4]byte
	_, err := s.ReadAt(length[:], s.size-4)
	return err == nil && int64(binary.LittleEndian.Uint32(length[:])) == need
}
