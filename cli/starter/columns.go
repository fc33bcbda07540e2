package starter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
)

func readFirstColumns(path, id string) (*table.Table, error) {
	options := table.ReadOptions{Expect: id, Text: []string{id}, HeaderOnly: true}
	header, err := table.ReadFile(path, options)
	if err != nil {
		return nil, err
	}
	options.HeaderOnly, options.Columns = false, header.Names()[:min(len(header.Names()), searchedColumns)]
	return table.ReadFile(path, options)
}

// idCandidates lists the first table's columns that all tables have, or only the one that was asked for.
func idCandidates(tables []*table.Table, asked string) []string {
	return slices.DeleteFunc(tables[0].Names(), func(name string) bool {
		return (asked != "" && !strings.EqualFold(name, asked)) || slices.ContainsFunc(tables, func(t *table.Table) bool {
			_, ok := table.FindName(t.Names(), name)
			return !ok
		})
	})
}

func looksLikeIDs(t *table.Table, name string) bool {
	c, _ := t.Column(name)
	isNamedID := strings.HasSuffix(strings.ToLower(name), "id")
	return (c.Kind() == table.KindText || isNamedID) && t.CheckUnique(name) == nil
}

// chooseTraits lists the columns of numbers. If asked to, it takes the first of
// them, with the first of the last table or else the second.
func (v *values) chooseTraits(tables []*table.Table, choose bool) error {
	const listed = 30
	var names []string
	second := 1
	for i, t := range tables {
		if i > 0 && len(names) > 0 {
			second = len(names)
		}
		for _, c := range t.Columns() {
			isLabel := strings.EqualFold(c.Name(), v.ID) || c.Name() == t.RowLabels() || c.Kind() == table.KindText
			if !isLabel && !slices.Contains(names, c.Name()) && len(c.Classes(nil)) > 2 {
				names = append(names, c.Name())
			}
		}
	}
	if v.Others = strings.Join(names[:min(len(names), listed)], ", "); len(names) > listed {
		v.Others += fmt.Sprintf(" and %d more", len(names)-listed)
	}
	switch {
	case choose && len(names) < 2:
		return errors.New("the tables have fewer than two columns that hold only numbers; add a table, or name the traits")
	case choose:
		v.Traits = []string{names[0], names[min(second, len(names)-1)]}
	}
	return nil
}
