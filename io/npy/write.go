package npy

import (
	"fmt"
	"io"

	"github.com/dcid/dcid/io/array"
)

// A Writer streams one array into a .npy file.
type Writer struct {
	w    io.Writer
	left int
}

// NewWriter writes the header of an array. Its elements follow through Write,
// as bytes in row-major order: see [array.AsBytes].
func NewWriter(w io.Writer, t array.Type, shape ...int) (*Writer, error) {
	err := writeHeader(w, descriptor(t), shape)
	return &Writer{w, array.Len(shape) * t.Size}, err
}

// Write adds the next elements.
func (w *Writer) Write(p []byte) (int, error) {
	w.left -= len(p)
	return w.w.Write(p)
}

// Close checks that the elements filled the shape. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.left != 0 {
		return fmt.Errorf("the elements differ from the array's shape by %d bytes", -w.left)
	}
	return nil
}

// Write writes a whole array, whose elements are of type t.
func Write(w io.Writer, t array.Type, shape []int, elements []byte) error {
	out, err := NewWriter(w, t, shape...)
	if err != nil {
		return err
	}
	if _, err := out.Write(elements); err != nil {
		return err
	}
	return out.Close()
}
