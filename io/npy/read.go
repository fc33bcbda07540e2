package npy

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/dcid/dcid/io/array"
)

// How much of an array is read at once. One in Fortran order takes a pass over the file for each block.
const (
	blockBytes        = 4 << 20
	fortranBlockBytes = 256 << 20
)

// A File is an open .npy or .npz file. It is an [array.File].
type File struct {
	file    *os.File
	size    int64
	members map[string]member
}

// A member is the bytes of one .npy file.
type member struct {
	size uint64
	open func() (io.ReadCloser, error)
}

// section is a part of a file that stays open.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// Open opens a .npy or .npz file, whatever its name.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, members: map[string]member{}}
	if err := f.list(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) list() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	f.size = info.Size()
	var magic [2]byte
	if _, err := f.file.ReadAt(magic[:], 0); err != nil || string(magic[:]) != "PK" {
		f.members[""] = member{uint64(f.size), func() (io.ReadCloser, error) {
			return section{io.NewSectionReader(f.file, 0, f.size)}, nil
		}}
		return nil //nolint:nilerr // The header's reader says what is wrong with a short file.
	}
	archive, err := zip.NewReader(f.file, f.size)
	if err != nil {
		return fmt.Errorf("the .npz file is cut short or corrupt: %w", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	for _, entry := range archive.File {
		if name, ok := strings.CutSuffix(entry.Name, ".npy"); ok {
			f.members[name] = member{entry.UncompressedSize64, entry.Open}
		}
	}
	return nil
}

// Close closes the file, and with it its arrays.
func (f *File) Close() error { return f.file.Close() }

// Names lists the members of a .npz file, sorted. A .npy file has one array, named "".
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.members)) }

// Array reads the header of one array.
func (f *File) Array(name string) (*array.Array, error) {
	a := &array.Array{Key: name, Name: f.file.Name()}
	m, ok := f.members[name]
	if !ok {
		return nil, fmt.Errorf("%s has no array %q", a.Name, name)
	}
	if name != "" {
		a.Name += fmt.Sprintf(", array %q", name)
	}
	h, err := m.header()
	if err == nil {
		a.Type, a.Shape = h.Type, h.Shape
		err = a.CheckSize(f.size)
	}
	if need := uint64(h.Offset) + uint64(array.Len(h.Shape)*h.Type.Size); err == nil && m.size < need {
		err = fmt.Errorf("it is cut short: its shape %s needs %d bytes, and there are %d; copy or save it again", array.FormatShape(h.Shape), need, m.size)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.Name, err)
	}
	a.Blocks = (&reader{m, h, a}).blocks
	return a, nil
}

func (m member) header() (Header, error) {
	r, err := m.open()
	if err != nil {
		return Header{}, err
	}
	defer r.Close()
	return ReadHeader(r)
}

type reader struct {
	member member
	header Header
	array  *array.Array
}

func (r *reader) blocks(ctx context.Context, _ int, use func([]byte) error) error {
	rows, rowBytes := r.array.Rows(), r.array.RowLen()*r.header.Type.Size
	if rows*rowBytes == 0 {
		return nil
	}
	src, err := r.member.open()
	if err != nil {
		return r.damaged(err)
	}
	defer src.Close()
	budget, fill := fortranBlockBytes, r.transpose
	if !r.header.Fortran {
		budget, fill = blockBytes, func(block []byte, first int) error {
			if first == 0 {
				return readAfter(src, block, r.header.Offset)
			}
			return readAfter(src, block, 0)
		}
	}
	step := min(max(budget/rowBytes, 1), rows)
	buffer := make([]byte, step*rowBytes)
	for first := 0; first < rows; first += step {
		if err := ctx.Err(); err != nil {
			return err
		}
		block := buffer[:min(step, rows-first)*rowBytes]
		if err := fill(block, first); err != nil {
			return r.damaged(err)
		}
		if err := use(block); err != nil {
			return err
		}
	}
	if r.header.Fortran {
		return nil
	}
	return r.damaged(checkSum(src))
}

// transpose fills a block of rows from a file in Fortran order, where each
// element of a row is a column of the file.
func (r *reader) transpose(block []byte, first int) error {
	member, err := r.member.open()
	if err != nil {
		return err
	}
	defer member.Close()
	size, columns := r.header.Type.Size, r.array.RowLen()
	column := make([]byte, len(block)/columns)
	skip, gap := r.header.Offset+int64(first*size), int64(r.array.Rows()*size-len(column))
	var src io.Reader = member
	if gap == 0 {
		src = bufio.NewReaderSize(member, 1<<16)
	}
	for c := range columns {
		if err := readAfter(src, column, skip); err != nil {
			return err
		}
		skip = gap
		at := rowMajor(c, r.header.Shape[min(1, len(r.header.Shape)):]) * size
		for i := 0; i < len(column); i += size {
			copy(block[at+i*columns:], column[i:i+size])
		}
	}
	if first*size+len(column) < r.array.Rows()*size {
		return nil
	}
	return checkSum(src)
}

// rowMajor turns an element's position in Fortran order into that in C order.
func rowMajor(position int, shape []int) int {
	at := 0
	for _, n := range shape {
		at, position = at*n+position%n, position/n
	}
	return at
}

// readAfter skips some bytes, then fills dst.
func readAfter(src io.Reader, dst []byte, skip int64) (err error) {
	if seeker, ok := src.(io.Seeker); ok {
		_, err = seeker.Seek(skip, io.SeekCurrent)
	} else {
		_, err = io.CopyN(io.Discard, src, skip)
	}
	if err == nil {
		_, err = io.ReadFull(src, dst)
	}
	return err
}

// checkSum reads past the last element, which is when a zip member's checksum is compared.
func checkSum(src io.Reader) error {
	if _, err := src.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (r *reader) damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s is cut short or corrupt (%w); copy or save it again", r.array.Name, err)
}
