// Package stub recognises what Git LFS, git-annex and DataLad leave in a file's
// place until its content is fetched.
package stub

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// largest is the size of the largest pointer file, by Git LFS's specification.
const largest = 1024

const fetchAnnex = "fetch it with `datalad get` or `git annex get`"

// IsBrokenLink reports whether the path is a symbolic link that leads nowhere.
func IsBrokenLink(path string) bool {
	_, errLink := os.Readlink(path)
	_, err := os.Stat(path)
	return errLink == nil && errors.Is(err, fs.ErrNotExist)
}

// Check fails if the path is a stub, and says how to get the content. The error does not name the path.
func Check(path string) error {
	info, _ := os.Stat(path) // Whoever opens the file meets any other fault.
	if info == nil && IsBrokenLink(path) {
		target, _ := os.Readlink(path)
		return fmt.Errorf("it is a link to %s, which is not there; in a DataLad or git-annex dataset, %s", target, fetchAnnex)
	}
	if info == nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	switch data, _ := os.ReadFile(path); {
	case bytes.HasPrefix(data, []byte("version https://git-lfs")):
		return errors.New("it is a Git LFS pointer, a note that stands for the real file; install git-lfs and run `git lfs pull` in its repository")
	case bytes.HasPrefix(data, []byte("/annex/objects/")):
		return errors.New("it is a git-annex pointer, a note that stands for the real file; " + fetchAnnex)
	}
	return nil
}
