package load

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/subjects"
)

// fileRows is the part of a kind that makes a row of each of a cohort's files, and matches those to its tables.
type fileRows struct {
	Tables []pipeline.Pattern `yaml:"tables" optional:"true" help:"tables of traits and covariates, joined by id and by the fields that they share; one given as a pattern is a file for each subject"`
	tableOptions

	// noun and example are a word for a file and a pattern, for messages.
	noun, example string
	// inFolders is set where a field is more often a class's folder than a subject.
	// Then byFile tells that nothing names a subject, and each file stands alone.
	inFolders, byFile bool

	list     string             // the table of paths, if one was given
	patterns []pipeline.Pattern // for each modality: those that were given, or what list has
	sources  [][]scanSource     // of each match of each pattern
	// listed is the first modality's paths as list has them. If idsInPaths is set, it gives them no ids.
	listed     []string
	idsInPaths bool
}

// first is the pattern whose scans are the rows.
func (s *fileRows) first() pipeline.Pattern { return s.patterns[0] }

// checkRows takes the kind's settings images and paths, and describes its table.
func (s *fileRows) checkRows(c *pipeline.Check, images []pipeline.Pattern, paths pipeline.File) error {
	if (paths.Path == "") == (len(images) == 0) {
		return pipeline.Errorf("images", "give either `images`, a pattern such as %s, or `paths`, a table of the %ss", s.example, s.noun)
	}
	if s.patterns, s.list = slices.Clone(images), paths.Path; s.list != "" {
		if err := s.readPaths(c); err != nil {
			return pipeline.Errorf("paths", "%w", err)
		}
	}
	if err := s.checkModalities(c); err != nil {
		return err
	}
	if len(s.first().Fields) == 0 && len(s.sources[0]) > 1 {
		return pipeline.Errorf("images", "the pattern must say where a %s's id is in its path, as in %s", s.noun, s.example)
	}
	named := s.subjectID() != ""
	if !named && s.inFolders && len(s.Tables) == 0 && slices.Contains(s.first().Fields, table.ID) {
		s.ID, named = []string{table.ID}, true
	}
	if err := s.defaultID(); err != nil {
		return err
	}
	t, err := s.checkColumns(func(o *tableOptions) (*table.Table, error) {
		return s.subjects(o.reader("tables", true, s.first().Fields...))
	})
	if err != nil {
		return err
	}
	captured := s.captured(t)
	if len(captured) > 0 && len(captured) == len(s.first().Fields) {
		return pipeline.Unknown("images", "column", captured[0], t.Names())
	}
	s.byFile = s.inFolders && !named && (len(s.Tables) == 0 || len(captured) == 0)
	columns := slices.Concat(t.Names(), captured)
	for _, name := range s.visitIDs() {
		if !slices.Contains(columns, name) {
			return pipeline.Unknown("id", "column", name, columns)
		}
	}
	if s.addsSubject(columns) {
		columns = append(columns, subjects.Column)
	}
	return s.describe(c, columns, len(s.sources[0]))
}

// addsSubject reports whether a subject could have several rows, and no column would tell split so.
func (s *fileRows) addsSubject(columns []string) bool {
	_, named := subjects.FindColumn(columns)
	return !named && !s.byFile && slices.ContainsFunc(slices.Concat(s.first().Fields, s.ID), func(field string) bool {
		return !strings.EqualFold(field, s.subjectID()) && field != table.ID && field != ""
	})
}

// captured is the pattern's fields that the tables lack.
func (s *fileRows) captured(t *table.Table) []string {
	return slices.DeleteFunc(slices.Clone(s.first().Fields), func(field string) bool {
		_, ok := table.FindName(t.Names(), field)
		return ok
	})
}
