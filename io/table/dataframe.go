package table

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// A dataFrame is a Parquet or Arrow file, perhaps from pandas.
type dataFrame struct {
	fields []arrow.Field
	rows   int
	pandas string // the metadata that pandas keeps under its name
	chunks func(field int) ([]arrow.Array, error)
}

// A rangeIndex is an index of evenly spaced numbers. Pandas keeps it in the
// metadata alone, even when it is a named column of ids.
type rangeIndex struct {
	Name              string
	Start, Stop, Step int
}

// unnamedIndex is pandas' name for the field of an index that has none.
const unnamedIndex = "__index_level_0__"

func (d dataFrame) read(options ReadOptions) (*Table, error) {
	header := collect(len(d.fields), func(i int) string { return d.fields[i].Name })
	index, numbers := d.index()
	indexField := slices.Index(header, index)
	if numbers != nil {
		indexField, header = len(header), append(header, numbers.Name)
	}
	rowLabels := ""
	if indexField >= 0 && (header[indexField] == unnamedIndex || header[indexField] == "") {
		header[indexField] = "index"
	}
	names := columnNames(header)
	if indexField >= 0 {
		rowLabels = names[indexField]
	}
	kept, err := options.keep(names, rowLabels)
	if err != nil {
		return nil, err
	}
	if err := checkSize(d.rows, len(kept)); err != nil {
		return nil, err
	}
	columns := make([]Column, len(kept))
	err = eachInParallel(len(kept), func(i int) error {
		c, err := d.column(kept[i], numbers, options.HeaderOnly)
		if c.kind == KindText {
			c = tidyText(c, options.isKey(names, names[kept[i]]))
		}
		columns[i] = c.Renamed(names[kept[i]])
		return err
	})
	if err != nil {
		return nil, err
	}
	t := New(columns...)
	t.rowLabels = rowLabels
	return t, nil
}

func (d dataFrame) column(field int, numbers *rangeIndex, headerOnly bool) (Column, error) {
	switch {
	case headerOnly:
		return Column{}, nil
	case field == len(d.fields):
		return Int("", collect(d.rows, func(row int) int { return numbers.Start + row*numbers.Step })), nil
	}
	chunks, err := d.chunks(field)
	if err != nil {
		return Column{}, err
	}
	rows := 0
	for _, chunk := range chunks {
		rows += chunk.Len()
	}
	if rows != d.rows {
		return Column{}, unreadableColumn(d.fields[field].Name, fmt.Errorf("it gives %d of %d rows", rows, d.rows))
	}
	return fromChunks(d.fields[field], chunks), nil
}

func unreadableColumn(name string, cause error) error {
	return fmt.Errorf("column %q is damaged, or in a rare encoding or compression (%w); copy the file again, or save it with pandas' defaults", name, cause)
}

// tidyText treats text as it is treated in a CSV file: pandas leaves "n/a" and
// stray spaces in a column that it was not told about. An id may be any word.
func tidyText(c Column, isID bool) Column {
	texts := collect(c.Len(), func(row int) string { return strings.TrimSpace(c.texts[row]) })
	return Text(c.name, texts).WithNulls(collect(c.Len(), func(row int) bool {
		return texts[row] == "" || !isID && classify(texts[row]) == cellMissing
	}))
}

// index is the field that pandas made of a one-level index, or the numbers that
// stand for it. Plain row numbers are neither.
func (d dataFrame) index() (field string, numbers *rangeIndex) {
	var metadata struct {
		IndexColumns []json.RawMessage `json:"index_columns"`
	}
	if json.Unmarshal([]byte(d.pandas), &metadata) != nil || len(metadata.IndexColumns) != 1 {
		return unnamedIndex, nil
	}
	if json.Unmarshal(metadata.IndexColumns[0], &field) == nil {
		return field, nil
	}
	var r rangeIndex
	if json.Unmarshal(metadata.IndexColumns[0], &r) != nil || r.Step == 0 || r == (rangeIndex{Stop: d.rows, Step: 1}) {
		return unnamedIndex, nil
	}
	// Other tools drop rows and leave the metadata as it was.
	if span := r.Stop - r.Start; (span+r.Step-max(-1, min(1, r.Step)))/r.Step != d.rows {
		return unnamedIndex, nil
	}
	return "", &r
}
