package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/trainer"
)

// Scans says how a model takes NIfTI scans.
type Scans struct {
	volume.Preprocessing
	// Registered is true if all of the study's scans were in the grid's common space.
	Registered bool `json:"registered"`
	// Narrowest and Widest bound their fields of view along R, A and S, in mm.
	Narrowest [3]float64 `json:"narrowest"`
	Widest    [3]float64 `json:"widest"`
	// The mask that all scans share, if there is one.
	MaskLattice *volume.Lattice `json:"mask_lattice,omitempty"`
	MaskValues  []float32       `json:"-"`
}

// NewScans describes a cohort's preprocessing. The common mask may be nil.
func NewScans(p volume.Preprocessing, cohort []volume.Lattice, mask *volume.Volume) *Scans {
	s := &Scans{Preprocessing: p, Registered: true, Narrowest: cohort[0].FieldOfView()}
	for _, scan := range cohort {
		s.Registered = s.Registered && p.Grid.Shares(scan)
		for axis, mm := range scan.FieldOfView() {
			s.Narrowest[axis], s.Widest[axis] = math.Min(s.Narrowest[axis], mm), math.Max(s.Widest[axis], mm)
		}
	}
	if mask != nil {
		s.MaskLattice, s.MaskValues = &mask.Lattice, mask.Data
	}
	return s
}

// A field of view may be this much narrower or wider than any in the study. A
// narrower one has cut off a part of the head; a much wider one is not a head, or not in mm.
const narrower, wider = 0.8, 1.6

func (s *Scans) check(scan volume.Lattice) error {
	mm := scan.FieldOfView()
	for axis := range mm {
		if mm[axis] < narrower*s.Narrowest[axis] || mm[axis] > wider*s.Widest[axis] {
			return fmt.Errorf("its field of view is %s, and the study's scans had from %s to %s; the model holds only for scans like those",
				formatMM(mm), formatMM(s.Narrowest), formatMM(s.Widest))
		}
	}
	if s.Registered && !s.Grid.Shares(scan) {
		return errors.New("the study's scans were in a common space, and this one has another field of view; register it as they were")
	}
	return nil
}

func formatMM(mm [3]float64) string {
	return fmt.Sprintf("%.0f × %.0f × %.0f mm", mm[0], mm[1], mm[2])
}

// read preprocesses one scan. Its own mask's path may be empty.
func (s *Scans) read(path, maskPath string, dst []float32) error {
	scan, err := new(nifti.Reader).Open(nifti.Locate(path))
	if err != nil {
		return err
	}
	defer scan.Close()
	var mask *volume.Volume
	if s.MaskLattice != nil {
		mask = &volume.Volume{Lattice: *s.MaskLattice, Data: s.MaskValues}
	} else if maskPath != "" {
		if mask, err = nifti.ReadVolume(maskPath); err != nil {
			return err
		}
	}
	if err := s.check(scan.Lattice()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	image, err := s.Stream(scan, mask)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	copy(dst, image.Values)
	return nil
}

// PredictScans gives a row for each NIfTI file, with its path as the id. masks
// has a path for each if the study's scans had their own masks, and is else empty.
// It reads so many files at once, and its error names all that do not fit.
func (m *Model) PredictScans(ctx context.Context, device *trainer.Device, paths, masks []string, threads int) (*table.Table, error) {
	switch own := m.Scans.Mask == volume.OwnMask; {
	case own && len(masks) != len(paths):
		return nil, fmt.Errorf("each of the study's scans had its own mask, so each of these %d needs one, and %d were given", len(paths), len(masks))
	case !own && len(masks) > 0:
		return nil, errors.New("the study's scans had no masks of their own, so give none")
	case !own:
		masks = make([]string, len(paths))
	}
	var results []*table.Table
	var failures []error
	// A chunk has a scan for every thread, however large they are.
	for chunk := range slices.Chunk(seq.UpTo(len(paths)), max(threads, chunkImages(m.Scans.shape()))) {
		ids := seq.Pick(paths, chunk)
		set, err := m.Scans.readAll(ctx, ids, seq.Pick(masks, chunk), threads)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			failures = append(failures, err)
		}
		if len(failures) > 0 {
			continue
		}
		result, err := m.predict(ctx, device, set, ids)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	if len(failures) > 0 {
		return nil, errors.Join(failures...)
	}
	return table.Stack(results...), nil
}

// shape is that of a preprocessed scan, with its one channel.
func (s *Scans) shape() []int { return append(s.Grid.ImageShape(), 1) }

// readAll preprocesses scans side by side. Its error has that of each.
func (s *Scans) readAll(ctx context.Context, paths, masks []string, threads int) (images.Set, error) {
	set := &images.Floats{Dims: s.shape(), Values: make([]float32, len(paths)*array.Len(s.shape()))}
	failures := make([]error, len(paths))
	err := parallel.For(ctx, threads, len(paths), func(_, i int) error {
		failures[i] = s.read(paths[i], masks[i], set.Image(i))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return set, errors.Join(failures...)
}
