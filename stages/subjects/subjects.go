// Package subjects finds the rows that belong to one subject.
package subjects

import (
	"regexp"
	"slices"
	"strings"
)

// Column tells whose scan a row is, where a subject may have several.
const Column = "subject"

// subjectColumns are the names by which a table's column of subjects is known,
// in lower case and without separators.
var subjectColumns = []string{
	Column, "participantid", "subjectid", "subjid", "subid", "participant", "patientid", "ptid", "eid",
	"feid", "rid", "usubjid", "srcsubjectid", "subjectkey", "recordid", "subj",
}

var dropSeparators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// FindColumn finds the column that tells whose a row is.
func FindColumn(columns []string) (string, bool) {
	plain := make([]string, len(columns))
	for i, name := range columns {
		plain[i] = strings.ToLower(dropSeparators.Replace(name))
	}
	for _, name := range subjectColumns {
		if i := slices.Index(plain, name); i >= 0 {
			return columns[i], true
		}
	}
	return "", false
}

var bidsSubject = regexp.MustCompile(`^(sub-[[:alnum:]]+)_(?:ses|run|acq|task)-`)

// InIDs is the subject in each id such as sub-01_ses-2, or nil if none is like that.
func InIDs(ids []string) (subjects []string) {
	for row, id := range ids {
		if match := bidsSubject.FindStringSubmatch(id); match != nil {
			if subjects == nil {
				subjects = make([]string, len(ids))
			}
			subjects[row] = match[1]
		}
	}
	return subjects
}
