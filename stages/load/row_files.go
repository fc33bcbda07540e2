package load

import (
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// RowFiles are the files of a setting, such as a mask, that names one for all rows or has a {column} for one each.
type RowFiles struct {
	setting string
	pattern pipeline.Pattern
	sources []scanSource // of each match
}

// CheckRowFiles makes sure that the pattern's fields are among the columns. It gives nil for a pattern that is not set.
func CheckRowFiles(c *pipeline.Check, setting string, pattern pipeline.Pattern, columns []string) (*RowFiles, error) {
	if pattern.Text == "" {
		return nil, nil
	}
	for _, field := range pattern.Fields {
		if _, ok := table.FindName(columns, field); !ok {
			return nil, pipeline.Unknown(setting, "column", field, columns)
		}
	}
	sources, err := completePairs(c, setting, pattern)
	return &RowFiles{setting, pattern, sources}, err
}

// Own reports whether each row has a file of its own.
func (f *RowFiles) Own() bool { return len(f.pattern.Fields) > 0 }

// First is one of the files.
func (f *RowFiles) First() nifti.Files { return f.sources[0].files() }

// Match gives each row's file, and lists the rows that have none.
func (f *RowFiles) Match(t *table.Table) (files []nifti.Files, lacking []int, err error) {
	sources, lacking, err := f.match(t)
	for _, source := range sources {
		files = append(files, source.files())
	}
	return files, lacking, err
}

func (f *RowFiles) match(t *table.Table) (matched []scanSource, lacking []int, err error) {
	return matchRows(t, f.setting, f.pattern, f.sources)
}
