package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A scanSource is a NIfTI image among the source files. Its two are the same but for a .hdr/.img pair.
type scanSource struct{ header, voxels pipeline.File }

func (s scanSource) files() nifti.Files {
	return nifti.Files{Header: s.header.Path, Voxels: s.voxels.Path}
}

// key names the content.
func (s scanSource) key() string { return s.header.Digest.String() + s.voxels.Digest.String() }

// completePairs gives the source of each match, and makes the step depend on the other halves of pairs.
func completePairs(c *pipeline.Check, setting string, pattern pipeline.Pattern) ([]scanSource, error) {
	sources := make([]scanSource, len(pattern.Matches))
	var paths []string
	var halves []*pipeline.File
	for i, match := range pattern.Matches {
		sources[i] = scanSource{match.File, match.File}
		switch files := nifti.Locate(match.Path); {
		case files.Header != match.Path:
			paths, halves = append(paths, files.Header), append(halves, &sources[i].header)
		case files.Voxels != match.Path:
			paths, halves = append(paths, files.Voxels), append(halves, &sources[i].voxels)
		}
	}
	added, err := c.AddFiles(paths)
	if err != nil {
		return nil, pipeline.Errorf(setting, "a .hdr and its .img must lie side by side: %w", err)
	}
	for i, file := range added {
		*halves[i] = file
	}
	return sources, nil
}

// fieldColumns finds the pattern's fields that are columns of t.
func fieldColumns(t *table.Table, pattern pipeline.Pattern) (fields []int, columns []table.Column) {
	for i, field := range pattern.Fields {
		if name, ok := table.FindName(t.Names(), field); ok {
			column, _ := t.Column(name)
			fields, columns = append(fields, i), append(columns, column)
		}
	}
	return fields, columns
}

// settle gives a pattern's matches the values that a table has for them. Where a
// path can be read in several ways, it takes the reading that the table knows most of.
func settle(t *table.Table, pattern pipeline.Pattern) (pipeline.Pattern, error) {
	fields, columns := fieldColumns(t, pattern)
	known := make([]map[string]bool, len(fields))
	for i, column := range columns {
		known[i] = map[string]bool{}
		for _, value := range column.Strings() {
			known[i][table.PlainID(value)] = true
		}
	}
	knownLength := func(values []string) (n int) {
		for i, field := range fields {
			if !known[i][table.PlainID(values[field])] {
				return 0
			}
			n += len(values[field])
		}
		return n
	}
	pattern.Matches = slices.Clone(pattern.Matches)
	for m, match := range pattern.Matches {
		best := slices.MaxFunc(append([][]string{match.Values}, match.Others...), func(a, b []string) int { return knownLength(a) - knownLength(b) })
		pattern.Matches[m].Values = slices.Clone(best)
	}
	for i, field := range fields {
		values := make([]string, len(pattern.Matches))
		for m, match := range pattern.Matches {
			values[m] = match.Values[field]
		}
		values, err := table.Respell(values, columns[i].Strings())
		if err != nil {
			return pattern, fmt.Errorf("matching the paths to the column %s: %w", columns[i].Name(), err)
		}
		for m, value := range values {
			pattern.Matches[m].Values[field] = value
		}
	}
	return pattern, nil
}

// matchFields pairs the rows of a table with the matches of a settled pattern, by
// the pattern's fields that are columns. It gives the matches of each row.
func matchFields(t *table.Table, pattern pipeline.Pattern) [][]int {
	fields, columns := fieldColumns(t, pattern)
	byKey := map[string][]int{}
	for m, match := range pattern.Matches {
		key := strings.Join(seq.Pick(match.Values, fields), "/")
		byKey[key] = append(byKey[key], m)
	}
	matches, values := make([][]int, t.Len()), make([]string, len(columns))
	for row := range matches {
		for i, column := range columns {
			values[i] = column.String(row)
		}
		matches[row] = byKey[strings.Join(values, "/")]
	}
	return matches
}

// matchRows gives each row's one source among a pattern's, and lists the rows that have none.
func matchRows(t *table.Table, setting string, pattern pipeline.Pattern, sources []scanSource) (matched []scanSource, lacking []int, err error) {
	if pattern, err = settle(t, pattern); err != nil {
		return nil, nil, pipeline.Errorf(setting, "%w", err)
	}
	matched = make([]scanSource, t.Len())
	for row, matches := range matchFields(t, pattern) {
		switch len(matches) {
		case 0:
			lacking = append(lacking, row)
		case 1:
			matched[row] = sources[matches[0]]
		default:
			return nil, nil, twoFilesError(setting, t.IDs()[row], pattern, matches[0], matches[1])
		}
	}
	return matched, lacking, nil
}

func twoFilesError(setting, id string, pattern pipeline.Pattern, a, b int) error {
	return pipeline.Errorf(setting, "two files match the row %q: %s and %s; narrow the pattern, or capture what differs as a {field} to make each a row",
		id, pattern.Matches[a].Path, pattern.Matches[b].Path)
}

// An unreadableError is the fault of one scan, and does not stop the others from being tried.
type unreadableError struct{ error }

func isUnreadable(err error) bool {
	_, is := errors.AsType[unreadableError](err)
	return is
}

// readAll lists all the scans that read fails on.
func readAll(ctx context.Context, job *pipeline.Job, count int, read func(r *nifti.Reader, scan int) error) error {
	return forEachScan(ctx, job, count, func(r *nifti.Reader, scan int) error {
		if err := read(r, scan); err != nil {
			return unreadableError{err}
		}
		return nil
	})
}

// forEachScan is [forEachFile] with readers that are reused.
func forEachScan(ctx context.Context, job *pipeline.Job, count int, work func(r *nifti.Reader, scan int) error) error {
	// A sync.Pool would lose readers, and their large buffers, to the collector.
	idle := make(chan *nifti.Reader, count)
	return forEachFile(ctx, job, count, "scans", func(scan int) error {
		reader := new(nifti.Reader)
		select {
		case reader = <-idle:
		default:
		}
		defer func() { idle <- reader }()
		return work(reader, scan)
	})
}

// forEachFile does some work for each of count files, several at once. It fails with a list of all that were unreadable.
func forEachFile(ctx context.Context, job *pipeline.Job, count int, unit string, work func(file int) error) error {
	progress := job.Progress(int64(count), unit)
	faults := make([]string, count)
	err := job.ForEach(ctx, count, func(file int) error {
		defer progress.Add(1)
		err := work(file)
		if fault, ok := errors.AsType[unreadableError](err); ok {
			faults[file] = fault.Error()
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if faults = slices.DeleteFunc(faults, func(fault string) bool { return fault == "" }); len(faults) > 0 {
		return unreadableError{fmt.Errorf("%d of %d %s cannot be used; mend them, or leave them out with `where`:\n  %s", len(faults), count, unit, strings.Join(faults, "\n  "))}
	}
	return nil
}
