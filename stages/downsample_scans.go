package stages

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

const (
	// bytesPerVoxel is about what resampling a scan takes: its file, inflated, decoded and half filtered.
	bytesPerVoxel = 16
	// resamplingBudget limits how many large scans are resampled at once.
	resamplingBudget = 4 << 30
)

// checkScans returns the images' shape.
func (s *downsample) checkScans(c *pipeline.Check, data pipeline.Description) (shape []int, err error) {
	if len(s.Voxel) == 2 {
		return nil, pipeline.Errorf("voxel", "give one size, or three for x, y and z")
	}
	if s.masks, err = completePairs(c, "mask", s.Mask); err != nil {
		return nil, err
	}
	for _, field := range s.Mask.Fields {
		if _, ok := table.FindName(data.Columns, field); !ok {
			return nil, pipeline.Unknown("mask", "column", field, data.Columns)
		}
	}
	shape = slices.Clone(s.Shape)
	if shape == nil {
		if shape = []int{64, 64, 64}; s.Voxel != nil {
			clear(shape)
		}
		if s.Slice != "" || data.Detail.(scansAreFlat)() {
			shape = shape[:2]
		}
	}
	if thin := slices.Index(volume.Planes[:], s.Slice); thin >= 0 && len(shape) == 3 {
		shape = slices.Delete(shape, thin, thin+1)
	}
	return append(shape, 1), nil
}

// Memory is an upper bound for scans of a millimetre.
func (s *downsample) Memory() int64 {
	return min(int64(runtime.GOMAXPROCS(0))*256*256*256*bytesPerVoxel, resamplingBudget)
}

// A resampling is the work of putting one cohort on its grid.
type resampling struct {
	volume.Preprocessing
	job    *pipeline.Job
	data   *pipeline.Artifact
	scans  []storedScan
	masks  []scanSource   // of each scan, or nil
	common *volume.Volume // the mask, if all have the same
	key    string         // of the preprocessing
}

// resampleScans stores each scan's image by itself, so that a changed cohort reuses the rest.
func (s *downsample) resampleScans(ctx context.Context, job *pipeline.Job, t *table.Table) (*imageIndex, *volume.Preprocessing, error) {
	r := &resampling{job: job, data: s.Data.Artifact()}
	r.Labels, r.Normalize = s.Labels, volume.Normalization(s.Normalize)
	err := r.data.ReadJSON(scansFile, &r.scans)
	if err != nil {
		return nil, nil, err
	}
	lattices := make([]volume.Lattice, len(r.scans))
	for i, scan := range r.scans {
		lattices[i] = scan.Lattice
	}
	if r.Grid, err = volume.FitGrid(lattices, volume.GridOptions{Shape: s.Shape, Voxel: s.Voxel, Slice: s.Slice, Space: s.Space}); err != nil {
		return nil, nil, err
	}
	if err := s.findMasks(r, t); err != nil {
		return nil, nil, err
	}
	key, err := json.Marshal(r.Preprocessing)
	if err != nil {
		return nil, nil, err
	}
	r.key = string(key)

	index := &imageIndex{Channels: images.NoChannels, Files: make([]pipeline.Digest, len(r.scans))}
	room := semaphore.NewWeighted(resamplingBudget)
	err = forEachScan(ctx, job, len(r.scans), func(reader *nifti.Reader, i int) (err error) {
		need := min(int64(lattices[i].Len()+array.Len(r.Grid.Shape[:]))*bytesPerVoxel, resamplingBudget)
		if err := room.Acquire(ctx, need); err != nil {
			return err
		}
		defer room.Release(need)
		index.Files[i], err = r.store(reader, i)
		return err
	})
	r.report(t.IDs())
	if err == nil {
		err = r.warnOfBlanks(t.IDs(), index.Files)
	}
	return index, &r.Preprocessing, err
}

func (s *downsample) findMasks(r *resampling, t *table.Table) (err error) {
	if s.Mask.Text == "" {
		return nil
	}
	ids := t.IDs()
	var lacking []string
	for row, matches := range matchFields(t, s.Mask) {
		switch len(matches) {
		case 0:
			lacking = append(lacking, ids[row])
		case 1:
			r.masks = append(r.masks, s.masks[matches[0]])
		default:
			return twoFilesError("mask", ids[row], s.Mask, matches[0], matches[1])
		}
	}
	if lacking != nil {
		return pipeline.Errorf("mask", "%d scans have no mask; make them, or leave the scans out with `where`: %s", len(lacking), strings.Join(lacking, ", "))
	}
	if r.Mask = volume.OwnMask; len(s.Mask.Fields) > 0 {
		return r.writeOwnMasks()
	}
	if r.Grid.Space == nil {
		return pipeline.Errorf("mask", "one mask cannot fit scans that share no space; register them first, give each its own mask, or set space: common if they are registered")
	}
	r.Mask = volume.CommonMask
	if r.common, err = new(nifti.Reader).Volume(s.masks[0].files()); err != nil {
		return pipeline.Errorf("mask", "%w", err)
	}
	return writeVolume(r.job.Path(maskFile), r.common)
}

// store returns the digest of a scan's image, which it makes unless the store has it.
func (r *resampling) store(reader *nifti.Reader, i int) (pipeline.Digest, error) {
	key := r.key + r.scans[i].Header.String() + r.scans[i].Voxels.String()
	if r.masks != nil {
		key += r.masks[i].key()
	}
	item, err := r.job.Item(key, func(w io.Writer) error {
		image, err := r.image(reader, i)
		if err != nil {
			return unreadableError{err}
		}
		return npy.Write(w, array.Float32, r.Grid.ImageShape(), array.AsBytes(image.Values))
	})
	return item.Digest, err
}

func (r *resampling) image(reader *nifti.Reader, i int) (image volume.Image, err error) {
	header, headerErr := r.data.Source(r.scans[i].Header)
	voxels, voxelsErr := r.data.Source(r.scans[i].Voxels)
	if err := cmp.Or(headerErr, voxelsErr); err != nil {
		return image, err
	}
	scan, err := reader.Open(nifti.Files{Header: header, Voxels: voxels})
	if err != nil {
		return image, err
	}
	defer scan.Close()
	mask := r.common
	if r.Mask == volume.OwnMask {
		if mask, err = new(nifti.Reader).Volume(r.masks[i].files()); err != nil {
			return image, err
		}
	}
	if image, err = r.Stream(scan, mask); err != nil {
		return image, inFile(voxels, err)
	}
	return image, nil
}

// warnOfBlanks finds, by their digest, the images that came out as all zeros.
func (r *resampling) warnOfBlanks(ids []string, digests []pipeline.Digest) error {
	zeros := store.NewHash()
	shape := r.Grid.ImageShape()
	if err := npy.Write(zeros, array.Float32, shape, make([]byte, 4*array.Len(shape))); err != nil {
		return err
	}
	var blank []string
	for i, digest := range digests {
		if digest == zeros.Digest() {
			blank = append(blank, ids[i])
		}
	}
	if blank != nil {
		r.job.Warnf("%d scans are blank, with one value all over; leave them out with `where`: %s", len(blank), strings.Join(blank, ", "))
	}
	return nil
}

// report tells what grid was chosen, and which scans do not fit it.
func (r *resampling) report(ids []string) {
	space, mm := "centered", r.Grid.Voxel
	if r.Grid.Space != nil {
		space = "common"
		var strays []string
		for i, scan := range r.scans {
			if !r.Grid.Shares(scan.Lattice) {
				strays = append(strays, ids[i])
			}
		}
		if strays != nil {
			r.job.Warnf("centred %d scans that are not in the others' common space; check their registration: %s", len(strays), strings.Join(strays, ", "))
		}
	}
	r.job.Summarize("images", len(ids), "shape", array.FormatShape(r.Grid.ImageShape()),
		"voxel_mm", fmt.Sprintf("%.3g × %.3g × %.3g", mm[0], mm[1], mm[2]), "space", space)
}
