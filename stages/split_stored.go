package stages

import (
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A storedSplit is the result of a split stage.
type storedSplit struct {
	// IDs, Parts and Groups have an entry for each row.
	IDs, Parts, Groups []string
}

func readSplit(a *pipeline.Artifact) (*storedSplit, error) {
	t, err := table.ReadParquet(a.Path(splitFile), table.ID, "part", "group")
	if err != nil {
		return nil, err
	}
	columns := t.Columns()
	return &storedSplit{columns[0].Strings(), columns[1].Strings(), columns[2].Strings()}, nil
}

// rowsIn lists the positions of those ids that are in the part.
func (s *storedSplit) rowsIn(part string, ids []string) []int {
	rows := []int{}
	for i, row := range table.Lookup(ids, s.IDs) {
		if row >= 0 && s.Parts[row] == part {
			rows = append(rows, i)
		}
	}
	return rows
}
