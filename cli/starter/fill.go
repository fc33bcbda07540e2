package starter

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/suggest"
	"github.com/dcid/dcid/stages/subjects"
)

// fill takes the paths, the ids and the traits from the user's files.
func (v *values) fill(r Request) (notes []string, err error) {
	tables, err := v.readTables(r)
	if err != nil {
		return nil, err
	}
	v.CrossFit = tables[0].Len() < crossFitBelow
	shared := commonColumns(tables)
	if found, ok := table.FindName(shared, r.ID); ok {
		v.ID = found
	} else if r.ID != "" {
		return nil, fmt.Errorf("%s: %w", strings.Join(r.Tables, ", "), suggest.Unknown("common column", r.ID, shared))
	}
	var keys []string
	if r.Scans != "" {
		if keys, notes, err = v.fillScans(r, tables, shared); err != nil {
			return nil, err
		}
	} else if r.Pictures != "" {
		own := slices.DeleteFunc(tables[0].Names(), func(name string) bool { return slices.Contains(shared, name) })
		if keys, notes, err = v.fillPictures(r, tables[0].Without(own...)); err != nil {
			return nil, err
		}
	} else if v.ID = cmp.Or(v.ID, likeliestID(tables[0], shared)); v.ID != "" {
		v.Visit, _ = visitsOf(tables, v.ID)
	}
	if err := v.chooseTraits(tables, append(keys, v.ID, v.Visit), r.Traits == nil); err != nil {
		return nil, err
	}
	if r.Traits == nil {
		notes = append(notes, fmt.Sprintf("the traits are %s and %s; edit y1 and y2 to choose others", v.Traits[0], v.Traits[1]))
	}
	return notes, nil
}

// readTables puts FreeSurfer's last, since the first table names the ids.
func (v *values) readTables(r Request) (tables []*table.Table, err error) {
	v.Tables = nil
	for _, path := range r.Tables {
		t, err := readFirstColumns(path, r.ID, r.Sheet)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(tables, isFreeSurfers)
		if at < 0 || isFreeSurfers(t) {
			at = len(tables)
		}
		tables, v.Tables = slices.Insert(tables, at, t), slices.Insert(v.Tables, at, r.relative(path))
	}
	return tables, nil
}

// visitsOf finds the first table that has several rows for a subject, and its column of visits.
func visitsOf(tables []*table.Table, id string) (visit string, long *table.Table) {
	for _, t := range tables {
		if name, ok := table.FindName(t.Names(), id); ok && !columnOf(t, name).IsDistinct() {
			if visit, ok := subjects.FindVisit(t.Prepend(columnOf(t, name).Renamed(table.ID))); ok {
				return visit, t
			}
		}
	}
	return "", nil
}

// fillScans takes the pattern and the id from the folder of scans. It gives the columns that the pattern names.
func (v *values) fillScans(r Request, tables []*table.Table, shared []string) (keys, notes []string, err error) {
	files, err := listScans(r.Scans)
	if err != nil {
		return nil, nil, err
	}
	// A table of visits may know more of the paths than a table of subjects does.
	t := tables[0]
	if _, long := visitsOf(tables, cmp.Or(v.ID, likeliestID(t, shared))); long != nil {
		t = long
	}
	f, err := findScans(files, t, t.Names(), false)
	if name, ok := table.FindName(t.Names(), v.ID); ok {
		if own, errOwn := findScans(files, t, []string{name}, true); errOwn == nil || err != nil {
			f, err = own, errOwn
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if name, ok := table.FindName(shared, f.column.Name()); ok && v.ID == "" {
		v.ID = name
	} else if v.ID = cmp.Or(v.ID, likeliestID(tables[0], shared)); v.ID == "" {
		return nil, nil, fmt.Errorf("%s have no column of ids in common; give it one name in all", strings.Join(r.Tables, " and "))
	}
	text, where, err := patternFor(f, func(name string) bool {
		return slices.ContainsFunc(tables, func(t *table.Table) bool { _, ok := table.FindName(t.Names(), name); return ok })
	})
	if err != nil {
		return nil, nil, err
	}
	v.Images, v.Where, v.CrossFit = path.Join(r.relative(r.Scans), text), where, len(f.scans) < crossFitBelow
	notes = []string{f.note(files, text)}
	if f.visit == "" && repeats(f.scans, f.column) {
		note, err := v.keepOneVisit(t, f)
		if err != nil {
			return nil, nil, err
		}
		notes = append(notes, note)
	} else if sessions, ok := sessionTables(r.Scans, text, f); ok && v.ID == f.column.Name() {
		v.Tables = append(v.Tables, path.Join(r.relative(r.Scans), sessions))
	}
	if visit, _ := visitsOf(slices.DeleteFunc(slices.Clone(tables), func(other *table.Table) bool { return other == t }), v.ID); visit != f.visit && t.Has(visit) {
		v.Visit = visit // Two tables of visits are joined on it.
	}
	return []string{f.column.Name(), f.visit}, notes, nil
}

// note says how many of the folder's scans are taken, and names one like them that has no row.
func (f finding) note(files []string, pattern string) string {
	note := fmt.Sprintf("%d of %d scans fit %s and have a row", len(f.scans), len(files), pattern)
	known := map[string]bool{}
	for _, s := range f.all {
		known[s.file] = true
	}
	if i := slices.IndexFunc(files, func(file string) bool { return !known[file] && sortOf(file) == f.scans[0].sort }); i >= 0 {
		note += fmt.Sprintf("\n%s is among the others; if it belongs, give it a row, with the %s that is in its path", files[i], f.column.Name())
	}
	return note
}

var baselineName = words(`bl|sc|screening|base(line)?|m0+|v0*1`)

// keepOneVisit takes the visit that most subjects have, and of those the baseline or else the first.
func (v *values) keepOneVisit(t *table.Table, f finding) (note string, err error) {
	visit, _ := visitsOf([]*table.Table{t}, f.column.Name())
	if visit == "" {
		return "", fmt.Errorf("the table has several rows for one %s, and no column that tells them apart; keep one row for each", f.column.Name())
	}
	c := columnOf(t, visit)
	rows := rowsOf(c)
	first := slices.MaxFunc(table.SortIDs(c.Classes(nil)), func(a, b string) int {
		return cmp.Or(len(rows[a])-len(rows[b]), truth(baselineName.MatchString(a))-truth(baselineName.MatchString(b)))
	})
	condition := fmt.Sprintf("`%s` == %q", visit, first)
	v.Where = strings.TrimSuffix(condition+" and "+v.Where, " and ")
	return fmt.Sprintf("the paths do not say which %s a scan is of, so each gets the row of %s; edit `where` to choose another", visit, first), nil
}

// sessionTables is the pattern of BIDS's tables of sessions, if each scan's session has a row in one.
func sessionTables(dir, pattern string, f finding) (string, bool) {
	folder, _, hasSessions := strings.Cut(pattern, "/"+field("session_id")+"/")
	for _, own := range groupBy(f.scans, subjectOf) {
		subject, _, _ := strings.Cut(own[0].file, "/ses-")
		t, err := table.ReadFile(filepath.Join(dir, subject, path.Base(subject)+"_sessions.tsv"), table.ReadOptions{})
		if err != nil || !hasSessions || !t.Has("session_id") || slices.ContainsFunc(own, func(s scan) bool {
			return !slices.Contains(columnOf(t, "session_id").Strings(), sessionEntity.FindString(s.file))
		}) {
			return "", false
		}
	}
	return folder + "/*_sessions.tsv", true
}
