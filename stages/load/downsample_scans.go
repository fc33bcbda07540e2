package load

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
	"github.com/dcid/dcid/stages/artifact"
)

const (
	// bytesPerVoxel is about what resampling a scan takes: its file, inflated, decoded and half filtered.
	bytesPerVoxel = 16
	// resamplingBudget limits how many large scans are resampled at once.
	resamplingBudget = 4 << 30
)

// checkScans returns the images' shape.
func (s *downsample) checkScans(c *pipeline.Check, scans artifact.Scans) (shape []int, err error) {
	if len(s.Voxel) == 2 {
		return nil, pipeline.Errorf("voxel", "give one size, or three for x, y and z")
	}
	if s.masks, err = completePairs(c, "mask", s.Mask); err != nil {
		return nil, err
	}
	for _, field := range s.Mask.Fields {
		if _, ok := table.FindName(s.Data.Table().Columns(), field); !ok {
			return nil, pipeline.Unknown("mask", "column", field, s.Data.Table().Columns())
		}
	}
	shape = slices.Clone(s.Shape)
	if shape == nil {
		if shape = []int{64, 64, 64}; s.Voxel != nil {
			clear(shape)
		}
		if s.Slice != "" || scans.Flat() {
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
	*artifact.Resampling
	job   *pipeline.Job
	masks []scanSource // of each scan, or nil
	key   string       // of the preprocessing
}

// resampleScans stores each scan's image by itself, so that a changed cohort reuses the rest.
func (s *downsample) resampleScans(ctx context.Context, job *pipeline.Job, scans artifact.Scans, t *table.Table) (*artifact.ImageIndex, error) {
	stored, err := artifact.NewResampling(scans)
	if err != nil {
		return nil, err
	}
	r, lattices := &resampling{Resampling: stored, job: job}, stored.Lattices()
	r.Labels, r.Normalize = s.Labels, volume.Normalization(s.Normalize)
	if r.Grid, err = volume.FitGrid(lattices, volume.GridOptions{Shape: s.Shape, Voxel: s.Voxel, Slice: s.Slice, Space: s.Space}); err != nil {
		return nil, err
	}
	if err := s.findMasks(r, t); err != nil {
		return nil, err
	}
	key, err := json.Marshal(r.Preprocessing)
	if err != nil {
		return nil, err
	}
	r.key = string(key)

	index := &artifact.ImageIndex{Channels: images.NoChannels, Files: make([]pipeline.Digest, len(r.Scans))}
	room := semaphore.NewWeighted(resamplingBudget)
	err = forEachScan(ctx, job, len(r.Scans), func(reader *nifti.Reader, i int) (err error) {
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
	return index, cmp.Or(err, r.Write(job))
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
		for _, mask := range r.masks {
			r.OwnMasks = append(r.OwnMasks, [2]pipeline.Digest{mask.header.Digest, mask.voxels.Digest})
		}
		return nil
	}
	if r.Grid.Space == nil {
		return pipeline.Errorf("mask", "one mask cannot fit scans that share no space; register them first, give each its own mask, or set space: common if they are registered")
	}
	r.Mask = volume.CommonMask
	if r.CommonMask, err = new(nifti.Reader).Volume(s.masks[0].files()); err != nil {
		return pipeline.Errorf("mask", "%w", err)
	}
	return nil
}

// store returns the digest of a scan's image, which it makes unless the store has it.
func (r *resampling) store(reader *nifti.Reader, i int) (pipeline.Digest, error) {
	key := r.key + r.Scans[i].Header.String() + r.Scans[i].Voxels.String()
	if r.masks != nil {
		key += r.masks[i].key()
	}
	item, err := r.job.Item(key, func(w io.Writer) error {
		image, err := r.Image(reader, i)
		if err != nil {
			return unreadableError{err}
		}
		return npy.Write(w, array.Float32, r.Grid.ImageShape(), array.AsBytes(image.Values))
	})
	return item.Digest, err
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
		r.job.Warnf("%d scans are blank, with one value all over; leave them out with `where`: %s", len(blank), artifact.SomeOf(blank))
	}
	return nil
}

// report tells what grid was chosen, and which scans do not fit it.
func (r *resampling) report(ids []string) {
	space, mm := "centered", r.Grid.Voxel
	if r.Grid.Space != nil {
		space = "common"
		var strays []string
		for row, id := range ids {
			if r.IsApart(row) {
				strays = append(strays, id)
			}
		}
		if strays != nil {
			r.job.Warnf("centred %d scans that are not in the others' common space; check their registration: %s", len(strays), strings.Join(strays, ", "))
		}
	}
	r.job.Summarize("images", len(ids), "shape", array.FormatShape(r.Grid.ImageShape()),
		"voxel_mm", fmt.Sprintf("%.3g × %.3g × %.3g", mm[0], mm[1], mm[2]), "space", space)
}
