package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/trainer"
)

// Scans says how a model takes scans.
type Scans struct {
	*prepare.Recipe
	// Registered is true if all of the study's scans came in the grid's common space.
	Registered bool `json:"registered"`
	// Narrowest and Widest bound their fields of view along R, A and S, in mm.
	Narrowest [3]float64 `json:"narrowest"`
	Widest    [3]float64 `json:"widest"`
}

// NewScans takes the lattices of the scans that the study used.
func NewScans(recipe *prepare.Recipe, cohort []volume.Lattice) *Scans {
	s := &Scans{Recipe: recipe, Registered: recipe.Space() == prepare.Common, Narrowest: cohort[0].FieldOfView()}
	for _, scan := range cohort {
		s.Registered = s.Registered && recipe.Grid.Shares(scan)
		for axis, mm := range scan.FieldOfView() {
			s.Narrowest[axis], s.Widest[axis] = math.Min(s.Narrowest[axis], mm), math.Max(s.Widest[axis], mm)
		}
	}
	return s
}

// A field of view may be this much narrower or wider than any in the study. A
// narrower one has cut off a part of the head; a much wider one is not a head, or not in mm.
const narrower, wider = 0.8, 1.6

// misfit says how a scan's header is unlike the study's. The field of view stands in for the anatomy where there is none.
func (s *Scans) misfit(scan volume.Lattice) string {
	mm := scan.FieldOfView()
	for axis := range mm {
		if !s.HasAnatomy(0) && (mm[axis] < narrower*s.Narrowest[axis] || mm[axis] > wider*s.Widest[axis]) {
			return fmt.Sprintf("its field of view is %s, and the study's scans had from %s to %s", formatMM(mm), formatMM(s.Narrowest), formatMM(s.Widest))
		}
	}
	if s.Registered && !s.Grid.Shares(scan) {
		return "the study's scans were in a common space, and this one has another field of view; register it as they were"
	}
	return ""
}

func formatMM(mm [3]float64) string {
	return fmt.Sprintf("%.0f × %.0f × %.0f mm", mm[0], mm[1], mm[2])
}

// A Subject is the files of one row of a prediction.
type Subject struct {
	ID string
	// Scans has a path for each channel.
	Scans []string
	// Mask is the subject's own, if the study's had them.
	Mask string
}

// Subjects groups files, and names each subject by its first: each subject's scans follow each other, in the order of the
// study's channels. masks has a path for each subject if the study's had their own.
func (s *Scans) Subjects(paths, masks []string) ([]Subject, error) {
	count := len(paths) / s.Channels()
	switch own := s.Mask == volume.OwnMask; {
	case len(paths)%s.Channels() != 0:
		return nil, fmt.Errorf("the model takes %d scans of each subject, one after the other, and %d files were given", s.Channels(), len(paths))
	case own && len(masks) != count:
		return nil, fmt.Errorf("each of the study's scans had its own mask, so each of these %d needs one, and %d were given", count, len(masks))
	case !own && len(masks) > 0:
		return nil, errors.New("the study's scans had no masks of their own, so give none")
	case !own:
		masks = make([]string, count)
	}
	subjects := make([]Subject, count)
	for i := range subjects {
		subjects[i] = Subject{paths[i*s.Channels()], paths[i*s.Channels():][:s.Channels()], masks[i]}
	}
	return subjects, nil
}

// read prepares one subject's image, and says what it is flagged for, if anything.
func (s *Scans) read(subject Subject, dst []float32) (fault string, err error) {
	var mask *volume.Volume
	if subject.Mask != "" {
		if mask, err = nifti.ReadVolume(subject.Mask); err != nil {
			return "", err
		}
	}
	var misfit string
	reader := new(nifti.Reader)
	placed, err := s.Place(func(channel int, use func(volume.Source) error) error {
		return reader.With(nifti.Locate(subject.Scans[channel]), func(scan volume.Source) error {
			if channel == 0 {
				misfit = s.misfit(scan.Lattice())
			}
			if misfit != "" && s.Norms == nil { // A model of format 1 refuses it.
				return errors.New(misfit)
			}
			return use(scan)
		})
	}, mask)
	if err != nil {
		return "", err
	}
	copy(dst, placed.Values)
	return cmp.Or(s.Fault(s.Measure(placed)), misfit), nil
}

// A Flag names a subject that failed the study's check of quality.
type Flag struct{ ID, Reason string }

// ScanOptions are the settings of [Model.PredictScans].
type ScanOptions struct {
	// Threads is how many files are read at once.
	Threads int
	// KeepFlagged gives values to flagged scans too.
	KeepFlagged bool
	// Progress, if not nil, is told of subjects that are done.
	Progress func(subjects int64)
}

// PredictScans gives a row for each subject. A flagged one's values are missing. The error names all files that cannot be read.
func (m *Model) PredictScans(ctx context.Context, device *trainer.Device, subjects []Subject, o ScanOptions) (Applied, []Flag, error) {
	var results []*table.Table
	var failures []error
	var flags []Flag
	// A chunk has a subject for every thread, however large they are.
	for chunk := range slices.Chunk(subjects, max(o.Threads, chunkImages(m.Scans.Shape()))) {
		set, faults, err := m.Scans.readAll(ctx, chunk, o.Threads)
		if ctx.Err() != nil {
			return Applied{}, nil, ctx.Err()
		}
		if err != nil {
			failures = append(failures, err)
		}
		if len(failures) > 0 {
			continue
		}
		ids, rows := make([]string, len(chunk)), seq.UpTo(len(chunk))
		for i, subject := range chunk {
			if ids[i] = subject.ID; faults[i] != "" {
				flags = append(flags, Flag{ids[i], faults[i]})
			}
			if faults[i] != "" && !o.KeepFlagged {
				rows[i] = -1
				clear(set.Image(i)) // Its values could overflow the network.
			}
		}
		result, err := m.predict(ctx, device, set, ids)
		if err != nil {
			return Applied{}, nil, err
		}
		results = append(results, result.Take(rows).With(table.Text(table.ID, ids)))
		if o.Progress != nil {
			o.Progress(int64(len(chunk)))
		}
	}
	if len(failures) > 0 {
		return Applied{}, nil, errors.Join(failures...)
	}
	return Applied{table.Stack(results...), m}, flags, nil
}

// readAll prepares subjects side by side. Its error has that of each.
func (s *Scans) readAll(ctx context.Context, subjects []Subject, threads int) (set *images.Floats, faults []string, err error) {
	set = &images.Floats{Dims: s.Shape(), Values: make([]float32, len(subjects)*array.Len(s.Shape()))}
	faults, failures := make([]string, len(subjects)), make([]error, len(subjects))
	err = parallel.For(ctx, threads, len(subjects), func(_, i int) error {
		faults[i], failures[i] = s.read(subjects[i], set.Image(i))
		return nil
	})
	return set, faults, cmp.Or(err, errors.Join(failures...))
}
