package images

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
)

// A Stack is images as they are stored, in any numeric type and order of axes.
// Nothing is held in memory or mapped: the system's page cache does the keeping.
type Stack struct {
	Len   int
	Shape []int // of one image
	Type  array.Type
	// Read fills dst with one image's stored bytes. It is safe for concurrent use.
	Read func(row int, dst []byte) error

	file *os.File
}

// OpenStack opens a row-major .npy file whose first axis counts the images.
func OpenStack(path string) (*Stack, error) {
	file, h, err := openNpy(path)
	if err != nil {
		return nil, err
	}
	s := &Stack{Len: h.Shape[0], Shape: h.Shape[1:], Type: h.Type, file: file}
	size := int64(s.Bytes())
	s.Read = func(row int, dst []byte) error { return readAt(file, dst[:size], h.Offset+int64(row)*size) }
	return s, nil
}

// StackFiles stacks one or more row-major .npy files with the same header, an image in each.
func StackFiles(paths []string) (*Stack, error) {
	file, h, err := openNpy(paths[0])
	if err != nil {
		return nil, err
	}
	s := &Stack{Len: len(paths), Shape: h.Shape, Type: h.Type}
	size := s.Bytes()
	s.Read = func(row int, dst []byte) error {
		file, err := os.Open(paths[row])
		if err != nil {
			return err
		}
		defer file.Close()
		return readAt(file, dst[:size], h.Offset)
	}
	return s, file.Close()
}

func openNpy(path string) (*os.File, npy.Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, npy.Header{}, err
	}
	h, err := npy.ReadHeader(file)
	if err == nil && (h.Fortran || len(h.Shape) < 2 || !h.Type.Numeric()) {
		err = fmt.Errorf("it is not row-major images, but %+v", h)
	}
	if err != nil {
		file.Close()
		return nil, h, fmt.Errorf("%s: %w", path, err)
	}
	return file, h, nil
}

func readAt(file *os.File, dst []byte, offset int64) error {
	if _, err := file.ReadAt(dst, offset); err != nil {
		return fmt.Errorf("reading an image from %s: %w", file.Name(), err)
	}
	return nil
}

// Close closes the stack's file, if it keeps one open.
func (s *Stack) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// Bytes is the stored size of one image.
func (s *Stack) Bytes() int { return array.Len(s.Shape) * s.Type.Size }

// Take is the stack of these rows, in this order. It shares the file.
func (s Stack) Take(rows []int) *Stack {
	read := s.Read
	s.Len, s.Read = len(rows), func(row int, dst []byte) error { return read(rows[row], dst) }
	return &s
}

// Each passes every image's stored bytes to use, in order, until that returns an error.
func (s *Stack) Each(ctx context.Context, use func(image []byte) error) error {
	image := make([]byte, s.Bytes())
	for row := range s.Len {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.Read(row, image); err != nil {
			return err
		}
		if err := use(image); err != nil {
			return err
		}
	}
	return nil
}

// WriteNpy writes the stack as one array.
func (s *Stack) WriteNpy(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	out, err := npy.NewWriter(buffered, s.Type, append([]int{s.Len}, s.Shape...)...)
	if err != nil {
		return err
	}
	if err := s.Each(ctx, func(image []byte) error { _, err := out.Write(image); return err }); err != nil {
		return err
	}
	return buffered.Flush()
}
