package store

import (
	"io"
	"os"
)

// Checkpoint is the last checkpoint saved for a key, or nil if none is whole.
func (s *Store) Checkpoint(key Key) []byte {
	s.revalidate(s.path(checkpointsDir))
	return readSealed(s.checkpointPath(key))
}

// HasCheckpoint reports whether a checkpoint was saved for a key.
func (s *Store) HasCheckpoint(key Key) bool { return exists(s.checkpointPath(key)) }

// SaveCheckpoint replaces a key's checkpoint atomically. Committing the key removes it.
func (s *Session) SaveCheckpoint(key Key, write func(io.Writer) error) error {
	temporary := s.temporary()
	defer os.Remove(temporary)
	_, err := writeHashed(temporary, write, func(f *os.File, digest Digest) error {
		if _, err := f.Write(digest[:]); err != nil {
			return err
		}
		return f.Sync()
	})
	if err != nil {
		return err
	}
	return s.moveInto(temporary, s.checkpointPath(key))
}

func (s *Store) checkpointPath(key Key) string { return s.path(checkpointsDir, key.String()) }
