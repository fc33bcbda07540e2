package cli

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/dcid/dcid/io/table"
)

var dimensionOfZ = regexp.MustCompile(`^z\d+$`)

// checkReplaceable refuses a file for --out that is there, and is not as predict
// writes them. Given the columns to write, it also refuses one to which others were added.
func checkReplaceable(path string, columns []string) error {
	if _, err := os.Lstat(path); path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, err := table.ReadFile(path, table.ReadOptions{HeaderOnly: true})
	isOwn := err == nil && old.Has(table.ID) && old.Has("psi1") && old.Has("psi2") &&
		!slices.ContainsFunc(old.Names(), func(name string) bool {
			return columns != nil && !slices.Contains(columns, name) && !dimensionOfZ.MatchString(name)
		})
	if !isOwn {
		return wrongCall("--out: %s is there already, and holds more than predictions; remove it, or name another file", path)
	}
	return nil
}
