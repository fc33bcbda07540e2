package starter

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var scanName = regexp.MustCompile(`(?i)\.(nii|nii\.gz|hdr|mgz|mgh)$`)

// listScans gives the paths of the scans below dir, with forward slashes. It follows links, as a pattern does.
func listScans(dir string) ([]string, error) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name the one that holds the scans", dir)
	}
	files, err := scansBelow(dir, "", []fs.FileInfo{info})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .nii, .nii.gz, .hdr or .mgz file", dir)
	}
	return files, err
}

// scansBelow lists a folder of dir. It does not enter those that it is in again.
func scansBelow(dir, folder string, within []fs.FileInfo) (files []string, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if !entry.IsDir() && scanName.MatchString(name) {
			files = append(files, name)
			continue
		}
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || !info.IsDir() || slices.ContainsFunc(within, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
			continue
		}
		below, err := scansBelow(dir, name, append(within, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}
