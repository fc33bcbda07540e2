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
	columns, sweeper := make([]Column, len(kept)), newSweeper(d.rows, len(kept))
	err = eachInParallel(len(kept), func(i int) error {
		c, err := d.column(kept[i], numbers, options.HeaderOnly)
		if c.kind == KindText && c.Len() > 0 {
			c = tidyText(c, options.isKey(names, names[kept[i]]), d.fields[kept[i]].Type.ID() == arrow.DICTIONARY)
		}
		if !options.HeaderOnly && isLarge(d.rows, len(kept)) {
			c = c.compacted()
			sweeper.next()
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
	c, err := withMeaning(fromChunks(d.fields[field], chunks), d.fields[field])
	if err != nil {
		return c, unreadableColumn(c.name, err)
	}
	return c, nil
}

func unreadableColumn(name string, cause error) error {
	return fmt.Errorf("column %q is damaged, or in a rare encoding or compression (%w); copy the file again, save it with pandas' defaults, or list the other columns in `columns`", name, cause)
}

// tidyText drops stray spaces, and the "n/a" that pandas leaves in a column that
// it was not told about. These files have missing values of their own, so an id or
// a category may be any word, and NA among words is a name, such as North America's.
func tidyText(c Column, isID, isCategory bool) Column {
	texts := collect(c.Len(), func(row int) string { return strings.TrimSpace(c.texts[row]) })
	areWords := slices.ContainsFunc(texts, func(text string) bool { return classify(text) == cellText })
	return Text(c.name, texts).WithNulls(collect(c.Len(), func(row int) bool {
		isName := isID || areWords && (isCategory || strings.EqualFold(texts[row], "NA"))
		return texts[row] == "" || !isName && classify(texts[row]) == cellMissing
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

// mayHaveRangeIndex reports whether [dataFrame.index] depends on the number of rows.
func (d dataFrame) mayHaveRangeIndex() bool {
	var metadata struct {
		IndexColumns []rangeIndex `json:"index_columns"`
	}
	return json.Unmarshal([]byte(d.pandas), &metadata) == nil &&
		slices.ContainsFunc(metadata.IndexColumns, func(r rangeIndex) bool { return r != rangeIndex{Stop: r.Stop, Step: 1} })
}
