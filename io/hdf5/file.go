// Package hdf5 reads the arrays of an HDF5 file as h5py writes them by default:
// numbers and strings in nested groups, also behind soft links; compact, contiguous or chunked; with the
// gzip, shuffle, fletcher32 and lzf filters. It refuses the rest by name, with
// a command that converts the file.
//
// The structures are those of the HDF5 File Format Specification, version 3.0.
package hdf5

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/dcid/dcid/io/array"
)

const signature = "\x89HDF\r\n\x1a\n"

// ErrNotHDF5 says that a file lacks HDF5's signature.
var ErrNotHDF5 = errors.New("it is not an HDF5 file")

// convertCommand rewrites IN.h5 as OUT.h5 in the plainest form.
const convertCommand = `python -c "import h5py, sys; old, new = h5py.File(sys.argv[1]), h5py.File(sys.argv[2], 'w'); ` +
	`old.visititems(lambda name, d: new.update({name: d[()]} if hasattr(d, 'shape') else {})); new.close()" IN.h5 OUT.h5`

func unsupported(format string, args ...any) error {
	return fmt.Errorf("it uses %s, which dcid does not read; convert the file with: %s", fmt.Sprintf(format, args...), convertCommand)
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("it is corrupt: %s; copy or save it again", fmt.Sprintf(format, args...))
}

// A File is an open HDF5 file. It is an [array.File].
type File struct {
	file *os.File
	// Addresses count from base, and size is what follows it.
	base, size int64
	// The widths of addresses and of lengths, in bytes.
	addressSize, lengthSize int
	// datasets holds the address of each dataset's header, by its path.
	datasets map[string]int64
	// aliases holds the same for the paths through softLinks, and undefined for a link to another file.
	aliases   map[string]int64
	softLinks map[string]string
}

// Open opens a file and lists its datasets.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, datasets: map[string]int64{}, aliases: map[string]int64{}, softLinks: map[string]string{}}
	root, err := f.superblock()
	if err == nil {
		err = f.newWalk().visit("", root, map[int64]bool{})
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.followLinks()
	return f, nil
}

// Close closes the file, and with it its arrays.
func (f *File) Close() error { return f.file.Close() }

// Names lists the datasets by their paths, such as "train/images", sorted. It follows soft links.
func (f *File) Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(f.datasets)), maps.Keys(f.aliases))
	slices.Sort(names)
	return slices.Compact(names)
}

// Array reads the header of one dataset.
func (f *File) Array(name string) (*array.Array, error) {
	d := &dataset{file: f}
	address, ok := f.datasets[name]
	if !ok {
		address, d.IsLink = f.aliases[name]
	}
	switch {
	case !ok && !d.IsLink:
		return nil, fmt.Errorf("%s has no array %q", f.file.Name(), name)
	case address == undefined:
		return nil, fmt.Errorf("%s: %q is a link to another file, which dcid does not follow; copy the array into this one", f.file.Name(), name)
	}
	d.Key, d.Name = name, fmt.Sprintf("%s, array %q", f.file.Name(), name)
	if err := d.parse(address); err != nil {
		return nil, d.named(err)
	}
	return &d.Array, nil
}

// superblock returns the address of the root group's header.
func (f *File) superblock() (root int64, err error) {
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	// A user block, as MATLAB writes, puts the superblock at 512 bytes or a later power of two.
	block := make([]byte, 128)
	for ; ; f.base = max(512, 2*f.base) {
		n, _ := f.file.ReadAt(block, f.base)
		if n < len(signature) {
			return 0, ErrNotHDF5
		}
		if string(block[:len(signature)]) == signature {
			block, f.size = block[:n], info.Size()-f.base
			break
		}
	}
	c := &cursor{file: f, data: block[len(signature):]}
	version := c.int(1)
	if version > 3 {
		return 0, unsupported("superblock version %d", version)
	}
	if version < 2 {
		c.skip(4)
	}
	f.addressSize, f.lengthSize = c.int(1), c.int(1)
	c.skip([]int{9, 13, 1, 1}[version])
	if !slices.Contains([]int{2, 4, 8}, f.addressSize) || !slices.Contains([]int{2, 4, 8}, f.lengthSize) {
		return 0, corrupt("its superblock has no valid address size")
	}
	c.skip(2 * f.addressSize)
	if end := c.address(); end > info.Size() {
		return 0, fmt.Errorf("it is cut short: it has %d of its %d bytes; copy it again", info.Size(), end)
	}
	if version < 2 {
		c.skip(2 * f.addressSize)
	}
	return c.address(), c.err
}

// readAt fills dst from an address.
func (f *File) readAt(dst []byte, address int64) error {
	if err := f.holds(address, int64(len(dst))); err != nil {
		return err
	}
	_, err := f.file.ReadAt(dst, f.base+address)
	return err
}

func (f *File) holds(address, n int64) error {
	if address < 0 || n < 0 || n > f.size-address {
		return corrupt("it points to %d bytes at %d, outside the file", n, address)
	}
	return nil
}
