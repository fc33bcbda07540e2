package load

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// NIfTI is the kind load_nifti.
var NIfTI = pipeline.Kind{
	Name: "load_nifti", Version: 2, Settings: &loadNIfTI{},
	Help: "Finds a cohort's NIfTI or MGZ scans and matches them to its tables. " +
		"A row is a scan, or one of each modality. The voxels stay where they are until downsample reads them.",
	Makes:   []string{artifact.SortTable, artifact.SortImages, artifact.SortScans},
	Exports: []string{artifact.TableFile, artifact.LeftOutFile.Name},
}

type loadNIfTI struct {
	Images []pipeline.Pattern `yaml:"images" length:"1-16" optional:"true" help:"the scans, as a path in which {column} stands for a column's value and * for any text; a {field} that no table has, such as a session, becomes a column. A list has a pattern for each modality, and they become channels"`
	Paths  pipeline.File      `yaml:"paths" optional:"true" help:"in place of images, a table with a row for each scan: its path, path2 and so on for further modalities, and its id; without ids, each path gets the tables' id that stands in it"`
	fileRows
}

func (s *loadNIfTI) Check(c *pipeline.Check) error {
	s.noun, s.example = "scan", "t1/{id}_T1.nii.gz"
	if err := s.checkRows(c, s.Images, s.Paths); err != nil {
		return err
	}
	artifact.DescribeScans(c, len(s.patterns), func() bool {
		h, err := nifti.ReadHeader(s.sources[0][0].files())
		return err == nil && (len(h.Shape) < 3 || slices.Contains(h.Shape[:3], 1))
	})
	return nil
}

func (s *loadNIfTI) Run(ctx context.Context, job *pipeline.Job) error {
	t, matches, err := s.scanRows(job)
	if err != nil {
		return err
	}
	t, sources, err := s.matchModalities(job, t, matches)
	if err != nil {
		return err
	}
	scans, err := readLattices(ctx, job, sources)
	if err != nil {
		return err
	}
	scans = groupChannels(scans, t.Len())
	job.Summarize("scans", t.Len(), "columns", len(t.Columns())-1)
	return artifact.WriteScans(job, scans, t)
}

// readLattices reads the header of each scan that no earlier step has seen.
func readLattices(ctx context.Context, job *pipeline.Job, sources []scanSource) ([]artifact.Scan, error) {
	scans := make([]artifact.Scan, len(sources))
	err := forEachScan(ctx, job, len(sources), func(r *nifti.Reader, i int) (err error) {
		scans[i] = artifact.Scan{Header: sources[i].header.Digest, Voxels: sources[i].voxels.Digest}
		scans[i].Lattice, err = readLattice(job, r, sources[i])
		return err
	})
	if !isUnreadable(err) {
		return scans, err
	}
	// Damaged voxels would show only in downsample. Find them now, so that one list has all.
	return nil, cmp.Or(readAll(ctx, job, len(sources), func(r *nifti.Reader, i int) error {
		_, err := r.Volume(sources[i].files())
		return err
	}), err)
}

func readLattice(job *pipeline.Job, r *nifti.Reader, source scanSource) (lattice volume.Lattice, err error) {
	text, err := readItem(job, "lattice "+source.key(), func() ([]byte, error) {
		lattice, err := r.Lattice(source.files())
		if err != nil {
			return nil, unreadableError{err}
		}
		text, err := json.Marshal(lattice)
		return append(text, '\n'), err
	})
	if err == nil {
		err = json.Unmarshal(text, &lattice)
	}
	return lattice, err
}
