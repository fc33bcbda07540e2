package artifact

import (
	"cmp"
	"errors"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

const scansFile = "scans.json"

// Scans are images that are still source files, each with a lattice of its own.
type Scans struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Scans) Sort() pipeline.Sort { return whole(SortScans) }

// A Scan is what an artifact keeps of a source file. The two digests are the same but for a .hdr/.img pair.
type Scan struct {
	Header  pipeline.Digest `json:"header"`
	Voxels  pipeline.Digest `json:"voxels"`
	Lattice volume.Lattice  `json:"lattice"`
}

type scansDescription struct{ flat func() bool }

// DescribeScans gives a function that tells whether the scans are 2D. It is
// called only where that matters, and so may read a header.
func DescribeScans(c *pipeline.Check, flat func() bool) { pipeline.Describe(c, scansDescription{flat}) }

// Flat reports whether the scans are 2D.
func (s Scans) Flat() bool {
	flat := pipeline.Described[scansDescription](s.Input).flat
	return flat != nil && flat()
}

// WriteScans stores an artifact of [SortScans], [SortImages] and [SortTable]. The table has a row for each scan.
func WriteScans(job *pipeline.Job, scans []Scan, t *table.Table) error {
	return errors.Join(job.WriteJSON(scansFile, scans), WriteTable(job, t))
}

// Read gives a scan for each row of the table.
func (s Scans) Read() (scans []Scan, err error) {
	err = s.Artifact().ReadJSON(scansFile, &scans)
	return scans, err
}

// locate finds the source files with these digests.
func (s Scans) locate(header, voxels pipeline.Digest) (files nifti.Files, err error) {
	var errHeader, errVoxels error
	files.Header, errHeader = s.Artifact().Source(header)
	files.Voxels, errVoxels = s.Artifact().Source(voxels)
	return files, cmp.Or(errHeader, errVoxels)
}
