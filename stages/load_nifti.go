package stages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/io/volume"
	"github.com/dcid/dcid/pipeline"
)

var loadNIfTIKind = pipeline.Kind{
	Name: "load_nifti", Version: 1, Settings: &loadNIfTI{},
	Help: "Finds a cohort's NIfTI scans and matches them to its tables. " +
		"A row is a scan. The voxels stay where they are until downsample reads them.",
	Makes: []string{"table", "images", scansSort}, Exports: []string{tableFile},
}

type loadNIfTI struct {
	Images pipeline.Pattern   `yaml:"images" help:"the scans, as a path in which {column} stands for a column's value and * for any text; a {field} that no table has, such as a session, becomes a column"`
	Tables []pipeline.Pattern `yaml:"tables" optional:"true" help:"tables of traits and covariates, joined by id and by the fields that they share; one given as a pattern is a file for each subject"`
	tableOptions

	sources []scanSource // of each match of Images
}

// scansAreFlat is the [pipeline.Description.Detail] of scans. It reads a header, to tell whether they are 2D.
type scansAreFlat func() bool

func (s *loadNIfTI) Check(c *pipeline.Check) (err error) {
	if s.sources, err = completePairs(c, "images", s.Images); err != nil {
		return err
	}
	if len(s.Images.Fields) == 0 && len(s.sources) > 1 {
		return pipeline.Errorf("images", "the pattern must say where a scan's id is in its path, as in t1/{id}_T1.nii.gz")
	}
	t, err := s.subjects(true)
	if err != nil {
		return err
	}
	captured := s.captured(t)
	if len(captured) > 0 && len(captured) == len(s.Images.Fields) {
		return pipeline.Unknown("images", "column", captured[0], t.Names())
	}
	c.Output = pipeline.Description{Columns: slices.Concat(t.Names(), captured), Rows: len(s.sources)}
	if len(s.Images.Fields) > 1 && !slices.Contains(c.Output.Columns, subjectColumn) {
		c.Output.Columns = append(c.Output.Columns, subjectColumn)
	}
	c.Output.Detail = scansAreFlat(func() bool {
		h, err := nifti.ReadHeader(s.sources[0].files())
		return err == nil && (len(h.Shape) < 3 || slices.Contains(h.Shape[:3], 1))
	})
	return s.checkWhere(c.Output.Columns)
}

// captured is the pattern's fields that the tables lack.
func (s *loadNIfTI) captured(t *table.Table) []string {
	return slices.DeleteFunc(slices.Clone(s.Images.Fields), func(field string) bool {
		_, ok := table.FindName(t.Names(), field)
		return ok
	})
}

func (s *loadNIfTI) Run(ctx context.Context, job *pipeline.Job) error {
	t, matches, err := s.scanRows(job)
	if err != nil {
		return err
	}
	t, kept, err := s.filterRows(job, t)
	if err != nil {
		return err
	}
	matches = pickRows(matches, kept)
	matchOf := map[string]int{}
	for row, id := range t.IDs() {
		if earlier, ok := matchOf[id]; ok {
			return twoFilesError("images", id, s.Images, earlier, matches[row])
		}
		matchOf[id] = matches[row]
	}
	scans, err := readLattices(ctx, job, pickRows(s.sources, matches))
	if err != nil {
		return err
	}
	if err := job.WriteJSON(scansFile, scans); err != nil {
		return err
	}
	job.Summarize("scans", t.Len(), "columns", len(t.Columns())-1)
	return writeRows(job, tableFile, t)
}

// scanRows makes a row for each scan that the tables know, and tells which match each is.
func (s *loadNIfTI) scanRows(job *pipeline.Job) (*table.Table, []int, error) {
	subjects, err := s.subjects(false)
	if err != nil {
		return nil, nil, err
	}
	var rows, matches []int
	var noScan, noRow []string
	used, subjectIDs := make([]bool, len(s.sources)), subjects.IDs()
	for row, own := range matchFields(subjects, s.Images) {
		if len(own) == 0 {
			noScan = append(noScan, s.describeRow(subjects, row))
		}
		for _, m := range own {
			if used[m] {
				return nil, nil, pipeline.Errorf("images", "%s matches several rows, among them %q; put a {column} that tells them apart in the pattern", s.Images.Matches[m].Path, subjectIDs[row])
			}
			rows, matches, used[m] = append(rows, row), append(matches, m), true
		}
	}
	for m, match := range s.Images.Matches {
		if !used[m] {
			noRow = append(noRow, strings.Join(match.Values, "_"))
		}
	}
	if len(rows) == 0 {
		return nil, nil, pipeline.Errorf("images", "no scan has a row in the tables: the scans have ids such as %q, and the tables such as %q", noRow[0], noScan[0])
	}
	warnLeftOut(job, noRow, "a scan and no row")
	warnLeftOut(job, noScan, "a row and no scan")
	return s.identify(subjects, rows, matches), matches, nil
}

// describeRow is a table row's values of the pattern's fields.
func (s *loadNIfTI) describeRow(t *table.Table, row int) string {
	var values []string
	for _, field := range s.Images.Fields {
		if name, ok := table.FindName(t.Names(), field); ok {
			column, _ := t.Column(name)
			values = append(values, column.String(row))
		}
	}
	return strings.Trim(strings.Join(values, "_"), "_")
}

// identify adds the captured fields to the subjects' rows. Where a subject can
// have several scans, a row's id is the subject's followed by those fields.
func (s *loadNIfTI) identify(subjects *table.Table, rows, matches []int) *table.Table {
	t, captured := subjects.Take(rows), s.captured(subjects)
	subject, ids := t.IDs(), slices.Clone(t.IDs())
	repeated := subjects.CheckUnique(table.ID) != nil
	for i, field := range s.Images.Fields {
		values := make([]string, len(matches))
		for row, m := range matches {
			values[row] = s.Images.Matches[m].Values[i]
		}
		if slices.Contains(captured, field) {
			t = t.With(table.Text(field, values))
		} else if !repeated || slices.Equal(values, subject) {
			continue
		}
		for row := range ids {
			ids[row] += "_" + values[row]
		}
	}
	if (repeated || len(s.Images.Fields) > 1) && !t.Has(subjectColumn) {
		t = t.With(table.Text(subjectColumn, subject))
	}
	return t.With(table.Text(table.ID, ids))
}

// readLattices reads the header of each scan that no earlier step has seen.
func readLattices(ctx context.Context, job *pipeline.Job, sources []scanSource) ([]storedScan, error) {
	scans := make([]storedScan, len(sources))
	err := forEachScan(ctx, job, len(sources), func(r *nifti.Reader, i int) (err error) {
		scans[i] = storedScan{Header: sources[i].header.Digest, Voxels: sources[i].voxels.Digest}
		scans[i].Lattice, err = readLattice(job, r, sources[i])
		return err
	})
	if _, ok := errors.AsType[unreadableError](err); !ok {
		return scans, err
	}
	// Damaged voxels would show only in downsample. Find them now, so that one list has all.
	return nil, cmp.Or(forEachScan(ctx, job, len(sources), func(r *nifti.Reader, i int) error {
		if _, err := r.Volume(sources[i].files()); err != nil {
			return unreadableError{err}
		}
		return nil
	}), err)
}

func readLattice(job *pipeline.Job, r *nifti.Reader, source scanSource) (lattice volume.Lattice, err error) {
	item, err := job.Item("lattice "+source.key(), func(w io.Writer) error {
		lattice, err := r.Lattice(source.files())
		if err != nil {
			return unreadableError{err}
		}
		return json.NewEncoder(w).Encode(lattice)
	})
	if err != nil {
		return lattice, err
	}
	text, err := os.ReadFile(item.Path)
	if err != nil {
		return lattice, err
	}
	err = json.Unmarshal(text, &lattice)
	return lattice, err
}
