package stages

import (
	"cmp"
	"errors"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/pipeline"
)

// ownMasksFile has the digests of each scan's own mask: its header's and its voxels'.
const ownMasksFile = "masks.json"

func (r *resampling) writeOwnMasks() error {
	digests := make([][2]pipeline.Digest, len(r.masks))
	for i, mask := range r.masks {
		digests[i] = [2]pipeline.Digest{mask.header.Digest, mask.voxels.Digest}
	}
	return r.job.WriteJSON(ownMasksFile, digests)
}

// scanPlaces tells where a downsample stage's images lie in their scans' own worlds.
type scanPlaces struct {
	resampling
	ownMasks [][2]pipeline.Digest
}

// readPlaces is nil for images that do not come from scans.
func readPlaces(a *pipeline.Artifact) (*scanPlaces, error) {
	var stored preprocessing
	if !a.Has(preprocessingFile) {
		return nil, nil
	}
	err := a.ReadJSON(preprocessingFile, &stored)
	if err != nil || stored.Scans == nil {
		return nil, err
	}
	p := &scanPlaces{}
	p.Preprocessing, p.data = *stored.Scans, a.Ref("data")
	switch p.Mask {
	case volume.CommonMask:
		p.common, err = nifti.ReadVolume(a.Path(maskFile))
	case volume.OwnMask:
		err = a.ReadJSON(ownMasksFile, &p.ownMasks)
		p.masks = make([]scanSource, len(p.ownMasks))
	}
	return p, errors.Join(err, p.data.ReadJSON(scansFile, &p.scans))
}

// isApart reports whether a row's scan was placed by itself, and not in a space that the cohort shares.
func (p *scanPlaces) isApart(row int) bool { return !p.Grid.Shares(p.scans[row].Lattice) }

// lattice is where a row's image lies. It resamples the scan again, since the place can depend on the voxels.
func (p *scanPlaces) lattice(row int) (volume.Lattice, error) {
	if p.ownMasks != nil {
		mask := &p.masks[row]
		var headerErr, voxelsErr error
		mask.header.Path, headerErr = p.data.Source(p.ownMasks[row][0])
		mask.voxels.Path, voxelsErr = p.data.Source(p.ownMasks[row][1])
		if err := cmp.Or(headerErr, voxelsErr); err != nil {
			return volume.Lattice{}, err
		}
	}
	image, err := p.image(new(nifti.Reader), row)
	return image.Lattice, err
}
