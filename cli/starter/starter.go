// Package starter writes a commented manifest to begin a study from, filled in
// from the user's files as far as they are given.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/dcid/dcid/pipeline/suggest"
)

//go:embed templates
var templateFiles embed.FS

// Templates lists the kinds of study.
var Templates = []string{"scenes", "scans", "pictures", "arrays", "features", "dcor"}

// A Request says what to start from. Any field may be empty.
type Request struct {
	// Template is one of [Templates]. By default it follows from the files.
	Template string
	// Scans is a folder of NIfTI files, and Pictures one of picture files.
	Scans, Pictures string
	// Tables hold the traits.
	Tables []string
	// ID is the tables' column of ids, and Traits are two columns or expressions.
	ID     string
	Traits []string
	// Sheet names the sheet of a workbook that has several.
	Sheet string
	// Dir is the folder that the manifest will be in.
	Dir string
}

// A Study is a manifest's text, with what was chosen for it.
type Study struct {
	Text []byte
	// Notes tell the user what was found in the files.
	Notes []string
	// Complete is set if the manifest has no placeholders, and so can run as it is.
	Complete bool
}

// values are what a template is filled with.
type values struct {
	Images, ID string
	// Visit is a second column of ids, and Where a condition on the rows.
	Visit, Where, Sheet string
	Tables              []string
	Traits              []string
	Others              string // further columns of numbers
	// TestWhere names the test rows, where the folders do.
	TestWhere string
	// CrossFit is set for a cohort too small to spare one test set.
	CrossFit bool
}

const (
	crossFitBelow = 3000
	// searchedColumns is how many of a table's first columns are read, to find ids and traits in.
	searchedColumns = 300
)

var examplePatterns = map[string]string{"scans": "t1/{%s}_T1w.nii.gz", "pictures": "pictures/{%s}.jpg"}

// New makes the manifest.
func New(r Request) (*Study, error) {
	if r.holdsOnlyPictures() {
		r.Scans, r.Pictures = "", r.Scans
	}
	name, err := r.template()
	if err != nil {
		return nil, err
	}
	v := values{ID: r.ID, Sheet: r.Sheet, Tables: []string{"participants.csv"}, Traits: []string{"weight", "hippocampus"}, CrossFit: true}
	study := &Study{Complete: name == "scenes" || r.Scans != "" || r.Pictures != ""}
	if len(r.Tables) > 0 {
		study.Notes, err = v.fill(r)
	} else if r.Pictures != "" {
		v.Tables = nil
		_, study.Notes, err = v.fillPictures(r, nil)
	}
	if err != nil {
		return nil, err
	}
	if r.Traits != nil {
		v.Traits = r.Traits
	}
	if example, ok := examplePatterns[name]; ok && v.Images == "" {
		v.ID = cmp.Or(v.ID, "participant_id")
		v.Images = fmt.Sprintf(example, v.ID)
	}
	var text bytes.Buffer
	templates := template.Must(template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(templateFiles, "templates/*"))
	err = templates.ExecuteTemplate(&text, name+".yaml", v)
	study.Text = text.Bytes()
	return study, err
}

// holdsOnlyPictures reports whether the folder of scans has none, and has pictures.
func (r Request) holdsOnlyPictures() bool {
	if r.Scans == "" || r.Pictures != "" {
		return false
	}
	if _, err := listScans(r.Scans); err == nil {
		return false
	}
	_, err := listPictures(r.Scans)
	return err == nil
}

func (r Request) template() (string, error) {
	name := cmp.Or(r.Template, "scenes")
	if r.Template == "" && r.Pictures != "" {
		name = "pictures"
	} else if r.Template == "" && (r.Scans != "" || len(r.Tables) > 0) {
		name = "scans"
	}
	switch {
	case !slices.Contains(Templates, name):
		return "", suggest.Unknown("template", name, Templates)
	case r.Traits != nil && len(r.Traits) != 2:
		return "", fmt.Errorf("a study has two traits, not %d; name each by itself", len(r.Traits))
	case r.Scans != "" && name != "scans":
		return "", fmt.Errorf("the template %s takes no folder of scans", name)
	case r.Pictures != "" && name != "pictures":
		return "", fmt.Errorf("the template %s takes no folder of pictures", name)
	case r.Pictures != "" && len(r.Tables) == 0 && r.Traits != nil:
		return "", errors.New("the traits need a table that holds them")
	case name == "scenes" && (len(r.Tables) > 0 || r.Traits != nil):
		return "", errors.New("the template scenes has its own table and traits; choose another")
	case r.Scans != "" && len(r.Tables) == 0:
		return "", errors.New("the scans need a table that holds their traits")
	}
	return name, nil
}

// relative is a path as the manifest has it: from its folder, unless it was absolute.
func (r Request) relative(path string) string {
	dir, errDir := filepath.Abs(r.Dir)
	full, errPath := filepath.Abs(path)
	if short, err := filepath.Rel(dir, full); !filepath.IsAbs(path) && errors.Join(errDir, errPath, err) == nil {
		full = short
	}
	return filepath.ToSlash(full)
}

// quote makes any text one YAML string, in which $ names no parameter.
func quote(text string) string { return strconv.Quote(strings.ReplaceAll(text, "$", "$$")) }
