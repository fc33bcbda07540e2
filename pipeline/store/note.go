package store

import (
	"os"
	"slices"
)

// Note reads what [Store.SetNote] wrote under the name, or nil if nothing whole is there.
func (s *Store) Note(name string) []byte { return readSealed(s.notePath(name)) }

// SetNote keeps data that saves time or explains, and that no result depends on.
func (s *Store) SetNote(name string, data []byte) error {
	if err := s.create(); err != nil {
		return err
	}
	sum := Sum(data)
	return s.replaceFile(s.notePath(name), append(slices.Clip(data), sum[:]...))
}

func (s *Store) notePath(name string) string { return s.path(notesDir, Sum([]byte(name)).String()) }

// readSealed reads a file that ends with the digest of the rest, and returns the
// rest, or nil if the file is missing or damaged.
func readSealed(path string) []byte {
	data, err := os.ReadFile(path)
	end := len(data) - len(Digest{})
	if err != nil || end < 0 || Sum(data[:end]) != Digest(data[end:]) {
		return nil
	}
	return data[:end]
}
