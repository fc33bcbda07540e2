package store

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// BlobPath is the path of the item whose content has that digest.
func (s *Store) BlobPath(digest Digest) string { return s.sharded(blobsDir, digest.String()) }

// Item finds and pins the item that was published under a key. The second result
// is false if there is none, or none that is whole.
func (s *Session) Item(ctx context.Context, key Key) (File, bool, error) {
	data := readSealed(s.sharded(itemsDir, key.String()))
	if len(data) != fileBytes {
		return File{}, false, nil
	}
	item := decodeFile(data)
	if err := s.pin(ctx, item.Digest); err != nil {
		return File{}, false, err
	}
	return item, item.Verify(s.BlobPath(item.Digest), false) == nil, nil
}

// A Blob is an item's content, which may still be on its way to the disk.
type Blob struct {
	File
	flushed chan error
}

// WriteBlob stores and pins an item's content. It does not wait for the disk, so
// nothing may point to the blob until [Session.PublishItem] has returned.
func (s *Session) WriteBlob(ctx context.Context, write func(io.Writer) error) (Blob, error) {
	temporary := s.temporary()
	defer os.Remove(temporary)
	digest, err := writeHashed(temporary, write, func(f *os.File, _ Digest) error {
		if makeReadOnly(f); runtime.GOOS == "windows" { // It flushes only what is open for writing.
			return f.Sync()
		}
		return nil
	})
	if err != nil {
		return Blob{}, err
	}
	if err := s.pin(ctx, digest); err != nil {
		return Blob{}, err
	}
	file, err := s.placeBlob(temporary, digest)
	if err != nil {
		return Blob{}, err
	}
	blob := Blob{file, make(chan error, 1)}
	s.flushing <- struct{}{}
	go func() {
		blob.flushed <- flush(s.BlobPath(digest))
		<-s.flushing
	}()
	return blob, nil
}

func (s *Session) placeBlob(temporary string, digest Digest) (File, error) {
	path := s.BlobPath(digest)
	if present, err := hashFile(path); err == nil && present.Digest == digest {
		return present, nil // Replacing it would spoil the stamp that other artifacts hold.
	}
	if err := s.moveInto(temporary, path); err != nil {
		return File{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	return File{digest, stampOf(info)}, nil
}

// PublishItem waits until a blob is on the disk, then lets later steps find it
// under a key. The entry is written in place: one that is cut short fails its
// checksum, and the item is made again.
func (s *Session) PublishItem(key Key, blob Blob) error {
	if err := <-blob.flushed; err != nil {
		return err
	}
	path := s.sharded(itemsDir, key.String())
	if err := s.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	data := blob.append(nil)
	sum := Sum(data)
	return s.writeTo(path, os.O_CREATE|os.O_TRUNC, append(data, sum[:]...))
}

// writeHashed makes a file with what write gives, calls finish before closing
// it, and returns the digest of what write gave.
func writeHashed(path string, write func(io.Writer) error, finish func(*os.File, Digest) error) (Digest, error) {
	f, err := os.Create(path)
	if err != nil {
		return Digest{}, err
	}
	hash := NewHash()
	buffered := bufio.NewWriterSize(io.MultiWriter(f, hash), 64<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = finish(f, hash.Digest())
	}
	return hash.Digest(), errors.Join(err, f.Close())
}
