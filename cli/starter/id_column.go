package starter

import (
	"path/filepath"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/subjects"
)

// IDColumn names the likeliest column of ids, or is empty. If most of the scans' paths lack those
// ids, it takes the column of text that stands in the most.
func IDColumn(tablePaths, scans []string) (string, error) {
	tables, err := new(values).readTables(Request{Tables: tablePaths})
	if err != nil {
		return "", err
	}
	paths := make([]string, len(scans))
	for i, scan := range scans {
		paths[i] = filepath.ToSlash(scan)
	}
	shared := commonColumns(tables)
	found := func(name string) int {
		ids := map[string]bool{"": true}
		if c := columnOf(tables[0], name); c.IsDistinct() {
			for _, mention := range subjects.InPaths(paths, c.Strings()) {
				ids[mention.ID] = true
			}
		}
		return len(ids)
	}
	best := likeliestID(tables[0], shared)
	if best != "" && found(best) > len(scans)/2 || len(scans) == 0 {
		return best, nil
	}
	most := 1
	for _, name := range shared {
		if count := found(name); count > most && columnOf(tables[0], name).Kind() == table.KindText {
			best, most = name, count
		}
	}
	return best, nil
}
