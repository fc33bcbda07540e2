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
	// Others are the same row's further channels.
	Others []Scan `json:"others,omitempty"`
}

// Channel is the scan itself for 0, and then the others.
func (s Scan) Channel(channel int) Scan {
	if channel == 0 {
		return s
	}
	return s.Others[channel-1]
}

// Lattices has each scan's.
func Lattices(scans []Scan) []volume.Lattice {
	lattices := make([]volume.Lattice, len(scans))
	for i, scan := range scans {
		lattices[i] = scan.Lattice
	}
	return lattices
}

type scansDescription struct {
	channels int
	flat     func() bool
}

// DescribeScans gives the number of scans in a row, and a function that tells whether
// they are 2D. That is called only where that matters, and so may read a header.
func DescribeScans(c *pipeline.Check, channels int, flat func() bool) {
	pipeline.Describe(c, scansDescription{channels, flat})
}

// Channels is the number of scans in a row.
func (s Scans) Channels() int { return max(pipeline.Described[scansDescription](s.Input).channels, 1) }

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

// Frame is how a scan's file states its coordinates.
func (s Scans) Frame(scan Scan) (nifti.Frame, error) {
	files, err := s.Locate(scan)
	if err != nil {
		return nifti.Frame{}, err
	}
	return nifti.ReadFrame(files)
}

// Locate finds a scan's source files.
func (s Scans) Locate(scan Scan) (files nifti.Files, err error) {
	var errHeader, errVoxels error
	files.Header, errHeader = s.Artifact().Source(scan.Header)
	files.Voxels, errVoxels = s.Artifact().Source(scan.Voxels)
	return files, cmp.Or(errHeader, errVoxels)
}
