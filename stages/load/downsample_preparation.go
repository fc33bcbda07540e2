package load

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/quality"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/stages/artifact"
)

const (
	// bytesPerVoxel is about what resampling a scan takes: its file, inflated, decoded and half filtered.
	bytesPerVoxel = 16
	// resamplingBudget limits how many large scans are resampled at once.
	resamplingBudget = 4 << 30
	// mostHeldVoxels is the largest image that is held while the template is built.
	mostHeldVoxels = 128 * 128 * 128
)

// A preparation is the work of putting one cohort on its grid. The template, and each
// scan's image and measures, are stored as items, so a changed cohort reuses the rest.
type preparation struct {
	job    *pipeline.Job
	source artifact.Scans
	scans  []artifact.Scan
	masks  []scanSource // of each scan, or nil
	room   *semaphore.Weighted

	recipe *prepare.Recipe
	// held has the subjects that were placed while the template was built, by row.
	held []*prepare.Subject

	index    artifact.ImageIndex
	poses    [][]volume.Affine
	measures [][]quality.Measures
}

func newPreparation(job *pipeline.Job, source artifact.Scans) (*preparation, error) {
	scans, err := source.Read()
	return &preparation{
		job: job, source: source, scans: scans, room: semaphore.NewWeighted(resamplingBudget), held: make([]*prepare.Subject, len(scans)),
		poses: make([][]volume.Affine, len(scans)), measures: make([][]quality.Measures, len(scans)),
	}, err
}

// fit sets the recipe.
func (p *preparation) fit(ctx context.Context, o prepare.Options, ids []string) error {
	lattices := artifact.Lattices(p.scans)
	byHeaders, err := prepare.New(lattices, o)
	if p.recipe = byHeaders; err != nil || !byHeaders.NeedsFit(lattices) {
		return err
	}
	candidates := prepare.Candidates(ids)
	var key strings.Builder
	fmt.Fprint(&key, "template ", digestOf(byHeaders), o.GridOptions)
	for _, row := range candidates {
		key.WriteString(p.key(row))
	}
	data, err := readItem(p.job, key.String(), func() ([]byte, error) {
		fitted, err := byHeaders.Fit(o, len(candidates),
			func(first, count int) ([]*prepare.Subject, error) { return p.look(ctx, candidates[first:][:count]) },
			func(n int, do func(int) error) error { return p.job.ForEach(ctx, n, do) })
		if err != nil {
			return nil, err
		}
		return fitted.MarshalBinary()
	})
	if isUnreadable(err) {
		// The user is told of all unreadable scans at once, and not only of those among the candidates.
		return cmp.Or(readAll(ctx, p.job, len(p.scans), func(r *nifti.Reader, row int) error {
			_, err := byHeaders.Look(p.reader(r, row))
			return err
		}), err)
	} else if err != nil {
		return err
	}
	p.recipe = new(prepare.Recipe)
	if err := p.recipe.UnmarshalBinary(data); err != nil {
		return err
	}
	if digestOf(p.recipe.ForImages()) != digestOf(byHeaders.ForImages()) {
		clear(p.held)
	}
	return nil
}

func digestOf(recipe *prepare.Recipe) pipeline.Digest {
	data, _ := recipe.MarshalBinary() // A recipe has no value that JSON refuses.
	return store.Sum(data)
}

// look reads subjects for the template. In a common space their images will most
// likely not depend on it, so they are made now, which saves reading the scans again.
func (p *preparation) look(ctx context.Context, rows []int) ([]*prepare.Subject, error) {
	subjects := make([]*prepare.Subject, len(rows))
	hold := p.recipe.Space() == prepare.Common && p.recipe.Channels() == 1 && array.Len(p.recipe.Shape()) <= mostHeldVoxels
	return subjects, forEachScan(ctx, p.job, len(rows), func(r *nifti.Reader, i int) (err error) {
		subjects[i], err = p.withRoom(ctx, rows[i], func() (*prepare.Subject, error) {
			if hold {
				return p.place(r, rows[i])
			}
			return p.recipe.Look(p.reader(r, rows[i]))
		})
		if hold {
			p.held[rows[i]] = subjects[i]
		}
		return err
	})
}

// withRoom reads a row's scans once there is memory for it. A failure is that of the scans.
func (p *preparation) withRoom(ctx context.Context, row int, read func() (*prepare.Subject, error)) (*prepare.Subject, error) {
	need := min(int64(p.scans[row].Lattice.Len()+array.Len(p.recipe.Shape()))*bytesPerVoxel, resamplingBudget)
	if err := p.room.Acquire(ctx, need); err != nil {
		return nil, err
	}
	defer p.room.Release(need)
	subject, err := read()
	if err != nil {
		return nil, unreadableError{err}
	}
	return subject, nil
}

func (p *preparation) reader(r *nifti.Reader, row int) prepare.Reader {
	return func(channel int, use func(volume.Source) error) error {
		files, err := p.source.Locate(p.scans[row].Channel(channel))
		if err != nil {
			return err
		}
		return r.With(files, use)
	}
}

func (p *preparation) place(r *nifti.Reader, row int) (_ *prepare.Subject, err error) {
	var mask *volume.Volume
	if p.masks != nil {
		if mask, err = new(nifti.Reader).Volume(p.masks[row].files()); err != nil {
			return nil, err
		}
	}
	return p.recipe.Place(p.reader(r, row), mask)
}

// key names the content of a row's scans and mask.
func (p *preparation) key(row int) (key string) {
	for channel := range p.recipe.Channels() {
		scan := p.scans[row].Channel(channel)
		key += scan.Header.String() + scan.Voxels.String()
	}
	if p.masks != nil {
		key += p.masks[row].key()
	}
	return key
}

// placeAll gets every scan's image and measures, from the store or by reading it.
func (p *preparation) placeAll(ctx context.Context) error {
	shape := p.recipe.Shape()
	p.index = artifact.ImageIndex{Channels: images.ChannelsLast, Files: make([]pipeline.Digest, len(p.scans))}
	if p.recipe.Channels() == 1 {
		p.index.Channels, shape = images.NoChannels, shape[:len(shape)-1]
	}
	imageKey, measuresKey := fmt.Sprint("image ", digestOf(p.recipe.ForImages())), fmt.Sprint("measures ", digestOf(p.recipe))
	return forEachScan(ctx, p.job, len(p.scans), func(r *nifti.Reader, row int) error {
		placed := sync.OnceValues(func() (*prepare.Subject, error) {
			if subject := p.held[row]; subject != nil {
				p.held[row] = nil
				return subject, nil
			}
			return p.withRoom(ctx, row, func() (*prepare.Subject, error) { return p.place(r, row) })
		})
		image, err := p.job.Item(imageKey+p.key(row), func(w io.Writer) error {
			subject, err := placed()
			if err != nil {
				return err
			}
			return npy.Write(w, array.Float32, shape, array.AsBytes(subject.Values))
		})
		if err != nil {
			return err
		}
		p.index.Files[row] = image.Digest
		return p.measure(measuresKey+p.key(row), row, placed)
	})
}

func (p *preparation) measure(key string, row int, placed func() (*prepare.Subject, error)) error {
	var found struct {
		Poses    []volume.Affine    `json:"poses"`
		Measures []quality.Measures `json:"measures"`
	}
	data, err := readItem(p.job, key, func() ([]byte, error) {
		subject, err := placed()
		if err != nil {
			return nil, err
		}
		found.Poses, found.Measures = subject.Poses, p.recipe.Measure(subject)
		return json.Marshal(found)
	})
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	p.poses[row], p.measures[row] = found.Poses, found.Measures
	return err
}

// readItem is the content of a small item, which is made unless the store has it.
func readItem(job *pipeline.Job, key string, content func() ([]byte, error)) (data []byte, err error) {
	item, err := job.Item(key, func(w io.Writer) (err error) {
		if data, err = content(); err == nil {
			_, err = w.Write(data)
		}
		return err
	})
	if err != nil || data != nil {
		return data, err
	}
	return os.ReadFile(item.Path)
}
