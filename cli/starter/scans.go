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

func listScans(dir string) ([]string, error) {
	return listFiles(dir, scanName, ".nii, .nii.gz, .hdr or .mgz")
}

// listFiles gives the paths of the wanted files below dir, with forward slashes. It follows links, as a pattern does.
func listFiles(dir string, wanted *regexp.Regexp, extensions string) ([]string, error) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name the one that holds the images", dir)
	}
	files, err := filesBelow(dir, "", wanted, []fs.FileInfo{info})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no %s file", dir, extensions)
	}
	return files, err
}

// filesBelow lists a folder of dir. It does not enter those that it is in again.
func filesBelow(dir, folder string, wanted *regexp.Regexp, within []fs.FileInfo) (files []string, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if !entry.IsDir() && wanted.MatchString(name) {
			files = append(files, name)
			continue
		}
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || !info.IsDir() || slices.ContainsFunc(within, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
			continue
		}
		below, err := filesBelow(dir, name, wanted, append(within, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}
