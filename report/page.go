package report

import (
	"encoding/base64"
	"html/template"
)

// A page is what report.html shows. All its strings are escaped by the template.
type page struct {
	Title      string
	Failures   []string
	Flagged    *flaggedScans
	Verdict    verdict
	Sections   []section
	Paper      *paper
	Graph      graph
	Provenance provenance
}

type section struct {
	ID, Title, Intro string
	Blocks           []block

	sorts []string // of the stages that it takes
}

func (s *section) add(b block) {
	if b.Table != nil || len(b.Figures)+len(b.Warnings)+len(b.LeftOut) > 0 || b.Sheet != nil {
		s.Blocks = append(s.Blocks, b)
	}
}

type block struct {
	Stage, Kind string
	Table       *grid
	Errors      *grid
	Warnings    []string
	LeftOut     []leftOut
	Sheet       *sheet
	Figures     []figure
	Next        *nextStep
}

// A nextStep is a command that takes a result further.
type nextStep struct{ Note, Command string }

type figure struct {
	Source  template.URL
	Caption string
	File    string // in the export folder, if it is saved there
	Wide    bool
}

// dataURL embeds a picture. As the source of an img element it can run no script.
func dataURL(mediaType string, data []byte) template.URL {
	return template.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data))
}
