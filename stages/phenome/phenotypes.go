package phenome

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Phenotypes is the kind phenotypes.
var Phenotypes = pipeline.Kind{
	Name: "phenotypes", Version: 1, Settings: &phenotypes{},
	Help: "Writes held-out ψ1, ψ2 and Ẑ as a phenotype file for PLINK and REGENIE. " +
		"A person's scans are averaged, and one who was never held out gets NA.",
	Makes:   []string{"phenotypes"},
	Exports: []string{phenotypesFile},
}

const phenotypesFile = "phenotypes.txt"

type phenotypes struct {
	Surrogate     artifact.Surrogate `yaml:"surrogate" help:"the surrogates, pooled over folds so that everyone is held out"`
	Data          artifact.Table     `yaml:"data" help:"the cohort's table; the file has each of its people"`
	IID           string             `yaml:"iid" default:"id" help:"the column with each person's id in the genotype files"`
	FID           string             `yaml:"fid" optional:"true" help:"the column with the family's id; by default the person's"`
	InverseNormal bool               `yaml:"inverse_normal" default:"false" help:"replace the values by normal scores of their ranks"`
}

func (s *phenotypes) Check(*pipeline.Check) error {
	s.FID = cmp.Or(s.FID, s.IID)
	for i, name := range []*string{&s.IID, &s.FID} {
		found, ok := table.FindName(s.Data.Columns(), *name)
		if !ok {
			return pipeline.Unknown([]string{"iid", "fid"}[i], "column", *name, s.Data.Columns())
		}
		*name = found
	}
	s.Data.Use(s.IID, s.FID)
	return nil
}

func (s *phenotypes) Run(_ context.Context, job *pipeline.Job) error {
	held, err := s.Surrogate.HeldOut()
	if err != nil {
		return err
	}
	held.Warn(job)
	people, err := s.readPeople(job, held.IDs)
	if err != nil {
		return err
	}
	header, columns := []string{"FID", "IID"}, [][]string{}
	for _, score := range held.Scores {
		if score.Values != nil {
			header, columns = append(header, score.Name), append(columns, s.format(people, score.Values))
		}
	}
	if len(columns) == 0 {
		job.Warnf("there is no surrogate to write, and so no %s", phenotypesFile)
		return nil
	}
	var text bytes.Buffer
	text.WriteString(strings.Join(header, "\t") + "\n")
	for i, p := range people {
		text.WriteString(p.label)
		for _, c := range columns {
			text.WriteString("\t" + c[i])
		}
		text.WriteString("\n")
	}
	job.Summarize("people", len(people), "held_out", len(heldOut(people)), "phenotypes", strings.Join(header[2:], ", "))
	return os.WriteFile(job.Path(phenotypesFile), text.Bytes(), 0o666)
}

// A person has a label, which is the two ids with a tab between, and some of the held-out rows.
type person struct {
	label string
	rows  []int
}

func (s *phenotypes) readPeople(job *pipeline.Job, held []string) ([]person, error) {
	t, err := s.Data.Read(s.IID, s.FID)
	if err != nil {
		return nil, err
	}
	if _, err := table.Common(held, t.IDs()); err != nil {
		return nil, pipeline.Errorf("data", "%w", err)
	}
	iids, errIID := t.Strings(s.IID)
	fids, errFID := t.Strings(s.FID)
	if err := cmp.Or(errIID, errFID); err != nil {
		return nil, err
	}
	var people []person
	var unnamed []string
	at := map[string]int{}
	for row, heldRow := range table.Lookup(t.IDs(), held) {
		iid, fid := iids[row], cmp.Or(fids[row], iids[row])
		if iid == "" {
			unnamed = append(unnamed, t.IDs()[row])
			continue
		}
		if strings.ContainsFunc(fid+iid, unicode.IsSpace) {
			return nil, pipeline.Errorf("iid", "the ids %q and %q hold a space, which PLINK takes for the end of a column; name columns with the genotype files' ids", fid, iid)
		}
		label := fid + "\t" + iid
		if _, seen := at[label]; !seen {
			at[label], people = len(people), append(people, person{label: label})
		}
		if heldRow >= 0 {
			people[at[label]].rows = append(people[at[label]].rows, heldRow)
		}
	}
	if len(unnamed) > 0 {
		job.Warnf("%d rows have no %s, and are not written: %s", len(unnamed), s.IID, artifact.SomeOf(unnamed))
	}
	return people, nil
}

func heldOut(people []person) (positions []int) {
	for i, p := range people {
		if len(p.rows) > 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

// format gives each person's value as text.
func (s *phenotypes) format(people []person, values []float64) []string {
	positions := heldOut(people)
	means := make([]float64, len(positions))
	for i, p := range seq.Pick(people, positions) {
		for _, row := range p.rows {
			means[i] += values[row] / float64(len(p.rows))
		}
	}
	if s.InverseNormal {
		means = analysis.InverseNormal(means)
	}
	texts := make([]string, len(people))
	for i := range texts {
		texts[i] = "NA"
	}
	for i, at := range positions {
		texts[at] = fmt.Sprintf("%.8g", means[i])
	}
	return texts
}
