package store

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A Stamp is what stat tells of a file. While it stays the same, so does the content.
type Stamp struct {
	Size int64 `json:"size"`
	// Modified and Changed are the mtime and ctime, in nanoseconds since 1970.
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed"`
	Inode    uint64 `json:"inode"`
}

// A File is a file's digest, and the stamp that it had when it was hashed.
type File struct {
	Digest Digest `json:"digest"`
	Stamp
}

func stampOf(info fs.FileInfo) Stamp {
	stamp := Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	stamp.Changed, stamp.Inode = identity(info)
	return stamp
}

// settled reports whether a write from now on would alter the stamp. One within
// the same tick of the file system's clock would not.
func (s Stamp) settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.Changed)) > tick
}

// Verify checks that the file at path still has f's content. Unless rehash is
// set, an unchanged stamp is taken as proof.
func (f File) Verify(path string, rehash bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() != f.Size {
		return fmt.Errorf("%s has %d bytes, and had %d", path, info.Size(), f.Size)
	}
	if !rehash && stampOf(info) == f.Stamp {
		return nil
	}
	now, err := hashFile(path)
	if err == nil && now.Digest != f.Digest {
		return fmt.Errorf("%s no longer has the same content", path)
	}
	return err
}

// Refresh checks that a source file still has f's content, and gives it with its present stamp.
func (f File) Refresh(path string) (File, error) {
	if info, err := os.Stat(path); err == nil && stampOf(info) == f.Stamp {
		return f, nil
	}
	now, err := hashSource(path)
	if err == nil && now.Digest != f.Digest {
		err = fmt.Errorf("%s no longer has the same content", path)
	}
	return now, err
}

// Untouched checks that nothing has written to a file since it had f's stamp.
// The same content would not prove that: it may have been put back.
func (f File) Untouched(path string) error {
	info, err := os.Stat(path)
	if err == nil && stampOf(info) != f.Stamp {
		err = fmt.Errorf("%s was written to, or replaced", path)
	}
	return err
}

// hashSource is hashFile for a file that others may write to. A write through a
// memory map sets a file's times only if it is to a clean page, so the pages are flushed first.
func hashSource(path string) (File, error) {
	_ = flush(path) // A read-only file system may refuse, and has no writers.
	return hashFile(path)
}

// buffers are large enough for the hash's vector code, and small enough to stay in cache.
var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func hashFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return File{}, err
	}
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	hash := NewHash()
	// The limit also hides File.WriteTo, which would ignore the buffer.
	if _, err := io.CopyBuffer(hash, io.LimitReader(f, info.Size()), buffer[:]); err != nil {
		return File{}, err
	}
	return File{hash.Digest(), stampOf(info)}, nil
}
