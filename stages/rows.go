package stages

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

// The files in which artifacts of the sorts "table" and "features" keep their rows.
const (
	tableFile    = "table.parquet"
	featuresFile = "features.parquet"
)

// idsPart is the part of an artifact that its ids are.
const idsPart = "ids"

func columnPart(name string) string { return "column/" + name }

// writeRows stores a table that has ids, and gives each column a digest of its
// own, so that a step runs again only when a column that it reads has changed.
func writeRows(job *pipeline.Job, file string, t *table.Table) error {
	written := make(chan error)
	go func() { written <- t.WriteParquet(job.Path(file)) }()
	for _, c := range t.Columns() {
		hash := store.NewHash()
		c.Hash(hash)
		job.SetPart(columnPart(c.Name()), hash.Digest())
		if c.Name() == table.ID {
			job.SetPart(idsPart, hash.Digest())
		}
	}
	return <-written
}

// readRows reads the ids and the named columns of a table or of features.
func readRows(a *pipeline.Artifact, columns ...string) (*table.Table, error) {
	file := tableFile
	if !a.Has(file) {
		file = featuresFile
	}
	return table.ReadParquet(a.Path(file), append([]string{table.ID}, columns...)...)
}

// readsColumns tells the engine that a step depends on an input's ids and on these columns.
func readsColumns(in *pipeline.Input, columns ...string) {
	in.Reads(idsPart)
	for _, name := range columns {
		in.Reads(columnPart(name))
	}
}

// leftOutFile lists, by id and reason, what a step left out.
const leftOutFile = "left_out.parquet"

// warnLeftOut tells the user how many rows were left out and why, with the first
// ids, and adds them all to the step's leftOutFile.
func warnLeftOut(job *pipeline.Job, ids []string, why string) {
	if len(ids) == 0 {
		return
	}
	job.Warnf("left out %d with %s: %s", len(ids), why, someOf(ids))
	all := table.New(table.Text(table.ID, ids), table.Text("reason", slices.Repeat([]string{why}, len(ids))))
	if earlier, err := table.ReadParquet(job.Path(leftOutFile)); err == nil {
		all = table.Stack(earlier, all)
	}
	if err := all.WriteParquet(job.Path(leftOutFile)); err != nil {
		job.Warnf("could not list them all: %v", errors.Join(err, os.Remove(job.Path(leftOutFile))))
	}
}

// someOf lists the first names, and counts the rest.
func someOf(names []string) string {
	const listed = 10
	if len(names) <= listed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), len(names)-listed)
}

// idsOutside is the ids of all but the given rows, which are in rising order.
func idsOutside(ids []string, rows []int) []string {
	var outside []string
	for row, id := range ids {
		if len(rows) > 0 && rows[0] == row {
			rows = rows[1:]
		} else {
			outside = append(outside, id)
		}
	}
	return outside
}
