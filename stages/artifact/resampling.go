package artifact

import (
	"errors"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/pipeline"
)

const (
	// commonMaskFile is a copy of the mask that all scans share.
	commonMaskFile = "mask.nii.gz"
	// ownMasksFile holds [Resampling.OwnMasks].
	ownMasksFile = "masks.json"
)

// A Resampling takes a cohort's scans to their images on one grid.
type Resampling struct {
	volume.Preprocessing
	Scans []Scan
	// CommonMask is set if all scans have one mask.
	CommonMask *volume.Volume
	// OwnMasks has the digests of the header and the voxels of each scan's own mask, if they have any.
	OwnMasks [][2]pipeline.Digest

	source Scans
}

// NewResampling starts a resampling of the scans, with no preprocessing and no masks yet.
func NewResampling(source Scans) (*Resampling, error) {
	scans, err := source.Read()
	return &Resampling{Scans: scans, source: source}, err
}

// Write stores the preprocessing and the masks beside the step's images.
func (r *Resampling) Write(job *pipeline.Job) (err error) {
	switch r.Mask {
	case volume.CommonMask:
		err = WriteVolume(job.Path(commonMaskFile), r.CommonMask)
	case volume.OwnMask:
		err = job.WriteJSON(ownMasksFile, r.OwnMasks)
	}
	return errors.Join(err, Preprocessing{Scans: &r.Preprocessing}.Write(job))
}

// Resampling is how the images were made from scans, or nil if they were not.
func (c Cohort) Resampling() (*Resampling, error) {
	stored, err := c.Preprocessing()
	if err != nil || stored.Scans == nil {
		return nil, err
	}
	r, err := NewResampling(Scans(c.Source()))
	if err != nil {
		return nil, err
	}
	switch r.Preprocessing = *stored.Scans; r.Mask {
	case volume.CommonMask:
		r.CommonMask, err = nifti.ReadVolume(c.Artifact().Path(commonMaskFile))
	case volume.OwnMask:
		err = c.Artifact().ReadJSON(ownMasksFile, &r.OwnMasks)
	}
	return r, err
}

// Lattices has each scan's own.
func (r *Resampling) Lattices() []volume.Lattice {
	lattices := make([]volume.Lattice, len(r.Scans))
	for i, scan := range r.Scans {
		lattices[i] = scan.Lattice
	}
	return lattices
}

// IsApart reports whether a row's scan is placed by itself, and not in a space that the cohort shares.
func (r *Resampling) IsApart(row int) bool { return !r.Grid.Shares(r.Scans[row].Lattice) }

// Image resamples a row's scan.
func (r *Resampling) Image(reader *nifti.Reader, row int) (image volume.Image, err error) {
	files, err := r.source.locate(r.Scans[row].Header, r.Scans[row].Voxels)
	if err != nil {
		return image, err
	}
	scan, err := reader.Open(files)
	if err != nil {
		return image, err
	}
	defer scan.Close()
	mask, err := r.mask(row)
	if err != nil {
		return image, err
	}
	if image, err = r.Stream(scan, mask); err != nil {
		return image, arrayfile.InFile(files.Voxels, err)
	}
	return image, nil
}

func (r *Resampling) mask(row int) (*volume.Volume, error) {
	if r.Mask != volume.OwnMask {
		return r.CommonMask, nil
	}
	files, err := r.source.locate(r.OwnMasks[row][0], r.OwnMasks[row][1])
	if err != nil {
		return nil, err
	}
	return new(nifti.Reader).Volume(files)
}
