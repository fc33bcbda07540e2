package starter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/subjects"
)

func readFirstColumns(path, id, sheet string) (*table.Table, error) {
	options := table.ReadOptions{Expect: id, Text: []string{id}, Sheet: sheet, HeaderOnly: true}
	header, err := table.ReadFile(path, options)
	if err != nil {
		return nil, err
	}
	options.HeaderOnly, options.Columns = false, header.Names()[:min(len(header.Names()), searchedColumns)]
	return table.ReadFile(path, options)
}

// commonColumns lists the first table's columns that all tables have. FreeSurfer's join by their first, whatever its name.
func commonColumns(tables []*table.Table) []string {
	return slices.DeleteFunc(tables[0].Names(), func(name string) bool {
		return slices.ContainsFunc(tables, func(t *table.Table) bool {
			_, ok := table.FindName(t.Names(), name)
			return !ok && !isFreeSurfers(t)
		})
	})
}

func isFreeSurfers(t *table.Table) bool { return table.IsFreeSurferHeading(t.RowLabels()) }

// likeliestID is the one of some columns that looks most like ids, or empty.
func likeliestID(t *table.Table, names []string) (best string) {
	most := 0
	for _, name := range names {
		c := columnOf(t, name)
		_, isSubject := subjects.FindColumn([]string{name})
		isNamed := isSubject || table.NamedAsLabel(name) && !table.NamedAsIndex(name)
		if merit := 2*truth(isNamed) + truth(c.IsDistinct() && (isNamed || c.Kind() == table.KindText)); merit > most {
			best, most = name, merit
		}
	}
	return best
}

var (
	measureName = words(`age|[fvp]?iq|score|weight|height|bmi|vol(ume)?|years?|mmse|e?tiv|icv|gm|wm|csf|hippo[a-z]*|educ[a-z]*`)
	placeName   = words(`site|scanner|cent(er|re)|batch`)
)

// The ranks of columns as traits.
const (
	noTrait     = iota
	smallSerial // distinct whole numbers, as a small table's measures may be too
	twoClasses
	doubtful // few values, many gaps, or codes among them
	measure
)

func rankAsTrait(t *table.Table, c table.Column) int {
	name := c.Name()
	c = c.WithoutCodes(table.Float64("", c.MissingCodes()).Strings())
	classes, filled := len(c.Classes(nil)), 0
	for row := range c.Len() {
		filled += truth(!c.IsNull(row))
	}
	_, isSubject := subjects.FindColumn([]string{name})
	isCode := c.Kind() == table.KindText || c.IsWhole()
	isMeasured := isFreeSurfers(t) || measureName.MatchString(name)
	switch {
	case name == t.RowLabels() || isSubject || classes < 2 || isCode && (table.NamedAsLabel(name) || placeName.MatchString(name)):
		return noTrait
	case !isMeasured && isCode && (subjects.NamesVisits(name) || c.Counts()):
		return noTrait
	case !isMeasured && c.LabelsRows():
		return smallSerial * truth(slices.Min(c.Numbers()) > 1 && slices.Max(c.Numbers()) < 1000)
	case classes == 2 && filled > 2:
		return twoClasses
	case c.Kind() == table.KindText:
		return noTrait
	case classes < min(10, filled/2) || 10*filled < 9*c.Len() || len(c.SuspectedCodes()) > 0:
		return doubtful
	}
	return measure
}

// chooseTraits lists the columns that may be traits, other than the keys. If asked
// to, it takes the best two, the second from the last table that has one as good.
func (v *values) chooseTraits(tables []*table.Table, keys []string, choose bool) error {
	type trait struct {
		name        string
		rank, table int
	}
	var traits []trait
	var numbers []string
	for i, t := range tables {
		for _, c := range t.Columns() {
			isKey := slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, c.Name()) })
			if rank := rankAsTrait(t, c); !isKey && rank != noTrait && !slices.ContainsFunc(traits, func(t trait) bool { return t.name == c.Name() }) {
				if traits = append(traits, trait{c.Name(), rank, i}); rank > twoClasses {
					numbers = append(numbers, c.Name())
				}
			}
		}
	}
	const listed = 30
	if v.Others = strings.Join(numbers[:min(len(numbers), listed)], ", "); len(numbers) > listed {
		v.Others += fmt.Sprintf(" and %d more", len(numbers)-listed)
	}
	if !choose {
		return nil
	} else if len(traits) < 2 {
		return errors.New("the tables have fewer than two columns that could be traits; add a table, or name the traits with --trait")
	}
	slices.SortStableFunc(traits, func(a, b trait) int { return b.rank - a.rank })
	second := slices.MaxFunc(traits[1:], func(a, b trait) int { return cmp.Or(a.rank-b.rank, a.table-b.table) })
	v.Traits = []string{traits[0].name, second.name}
	return nil
}
