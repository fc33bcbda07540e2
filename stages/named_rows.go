package stages

import (
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// namedRows finds, among the images' ids, those that a setting `ids` names.
func namedRows(named, ids []string) ([]int, error) {
	rows := table.Lookup(named, ids)
	if i := slices.Index(rows, -1); i >= 0 {
		return nil, pipeline.Errorf("ids", "no image has the id %q; the ids are like %q", named[i], ids[0])
	}
	return rows, nil
}
