// Package lut reads look-up tables, which name the labels of an atlas.
package lut

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/io/table"
)

// Read gives each label's name. The file is a table with a header, such as BIDS's dseg.tsv,
// or has a line for each label that starts with its number, as FreeSurfer's, AAL's and ITK-SNAP's do.
func Read(path string) (map[int]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries := parseLines(string(text))
	if entries == nil {
		if entries, err = readTable(path); err != nil {
			return nil, err
		}
	}
	names := map[int]string{}
	for _, e := range entries {
		if earlier, ok := names[e.label]; ok && earlier != e.name {
			return nil, fmt.Errorf("the label %d is both %q and %q; give each label one name", e.label, earlier, e.name)
		}
		names[e.label] = e.name
	}
	return names, nil
}

type entry struct {
	label int
	name  string
}

// parseLines gives nil unless every line is a comment, is empty, or starts with a label.
func parseLines(text string) (entries []entry) {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	entries = entriesOf(lines)
	// Numbers that end every line are a colour or a code, unless they are what tells the names apart.
	for entries != nil && !slices.ContainsFunc(lines, func(line string) bool { return !lastNumber.MatchString(line) }) {
		for i, line := range lines {
			lines[i] = lastNumber.ReplaceAllString(line, "")
		}
		shorter, names := entriesOf(lines), map[string]bool{}
		for _, e := range shorter {
			names[e.name] = true
		}
		if 2*len(names) <= len(lines) {
			break
		}
		entries = shorter
	}
	return entries
}

func entriesOf(lines []string) (entries []entry) {
	for _, line := range lines {
		m := entryLine.FindStringSubmatch(line)
		if m == nil {
			return nil
		}
		label, _ := strconv.Atoi(m[1])
		entries = append(entries, entry{label, strings.TrimSpace(m[2] + m[3])})
	}
	return entries
}

var (
	lastNumber = regexp.MustCompile(`[\s,;]+[-\d.]+$`)
	// entryLine is a label, perhaps other numbers, and a name that is in quotes or runs to the next separator.
	entryLine = regexp.MustCompile(`^(\d{1,9})(?:[\s,;]+[-\d.]+)*[\s,;]+(?:"([^"]*)"|(\d*[^-\d.\s,;"][^\t,;]*))`)
)

func readTable(path string) (entries []entry, err error) {
	t, err := table.ReadFile(path, table.ReadOptions{})
	if err != nil {
		return nil, err
	}
	labels, errLabels := pick(t, "the labels' numbers", isLabels, "index", "label", "value", "id", "number")
	names, errNames := pick(t, "the names", func(c table.Column) bool { return !isLabels(c) && c.Kind() == table.KindText }, "name", "region", "label", "structure")
	if err := errors.Join(errLabels, errNames); err != nil {
		return nil, err
	}
	for row, text := range labels.Strings() {
		label, _ := strconv.Atoi(table.TrimPointZero(text))
		entries = append(entries, entry{label, names.String(row)})
	}
	return entries, nil
}

func isLabels(c table.Column) bool {
	return !slices.ContainsFunc(c.Strings(), func(text string) bool {
		_, err := strconv.Atoi(table.TrimPointZero(text))
		return err != nil
	})
}

// pick finds the column that fits: the only one, or else the first with a usual name.
func pick(t *table.Table, what string, fits func(table.Column) bool, usual ...string) (table.Column, error) {
	fitting := table.New(slices.DeleteFunc(slices.Clone(t.Columns()), func(c table.Column) bool { return !fits(c) })...)
	if columns := fitting.Columns(); len(columns) == 1 {
		return columns[0], nil
	}
	for _, name := range usual {
		if found, ok := table.FindName(fitting.Names(), name); ok {
			return fitting.Column(found)
		}
	}
	return table.Column{}, fmt.Errorf("cannot tell which of the columns %q has %s; call it %s", t.Names(), what, usual[0])
}
