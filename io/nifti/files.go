package nifti

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/dcid/dcid/internal/stub"
)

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

// A source is an open file.
type source struct {
	*os.File
	size    int64
	gzipped bool
}

func openSource(path string) (*source, error) {
	if err := stub.Check(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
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
	if s.gzipped && err != nil && n < mghHeaderSize {
		return nil, fmt.Errorf("it is cut short or corrupt (%w); copy it again", err)
	}
	return parseHeader(start[:n])
}

// looksWhole judges without reading the voxels. A gzip file ends with its
// length, unless it has several members. An .mgz file has tags after its voxels.
func (s *source) looksWhole(need int) bool {
	if !s.gzipped {
		return s.size >= int64(need)
	}
	var length [4]byte
	_, err := s.ReadAt(length[:], s.size-4)
	trailing := int(binary.LittleEndian.Uint32(length[:])) - need
	return err == nil && trailing >= 0 && trailing <= maxTrailing
}
