package inference

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/towers"
)

// hasImages reports whether both sets of features were extracted from the same images.
func hasImages(pairs artifact.Pairs) bool {
	a, b := pairs.Features()[0], pairs.Features()[1]
	return a.Extracted() && b.Extracted() && a.Images().Digest() == b.Images().Digest()
}

// imagesOf are those of pairs that have images.
func imagesOf(pairs artifact.Pairs) artifact.Images { return pairs.Features()[0].Images() }

// An imageStudy lets the estimator read the images behind a study's features. It opens them when they are first needed.
type imageStudy struct {
	*traitStudy
	job   *pipeline.Job
	pairs artifact.Pairs

	set *artifact.ImageSet
	// rows are the set's training and validation rows that have both traits, and y has those traits.
	rows    []int
	y       [2][]float64
	device  *trainer.Device
	readers artifact.Readers
}

func (s *imageStudy) close() {
	if s.set != nil {
		s.set.Close()
	}
	if s.device != nil {
		s.device.Close()
	}
}

func (s *imageStudy) openDevice() (err error) {
	if s.device, err = trainer.Open(s.job.Backend(), s.job.Threads); err == nil {
		s.job.Note("backend", s.device.String())
	}
	return err
}

func (s *imageStudy) ids() []string { return seq.Pick(s.set.IDs, s.rows) }

func (s *imageStudy) imageSample(ctx context.Context) (sample analysis.ImageSample, err error) {
	if s.set, err = imagesOf(s.pairs).Open(); err != nil {
		return sample, err
	}
	first, second := s.traits[0].At(s.set.IDs), s.traits[1].At(s.set.IDs)
	s.rows = slices.Concat(s.split.RowsIn(artifact.Train, s.set.IDs), s.split.RowsIn(artifact.Validation, s.set.IDs))
	s.rows = slices.DeleteFunc(s.rows, func(row int) bool { return math.IsNaN(first[row] + second[row]) })
	slices.Sort(s.rows)
	s.y = [2][]float64{seq.Pick(first, s.rows), seq.Pick(second, s.rows)}
	return analysis.ImageSample{Set: interruptible{s.set, ctx.Err}, Rows: s.rows, Y1: s.y[0], Y2: s.y[1], Groups: s.split.GroupsOf(s.ids())}, nil
}

// An interruptible set fails to read once its step is cancelled.
type interruptible struct {
	images.Set
	cancelled func() error
}

func (s interruptible) Read(row int, dst []byte) error {
	if err := s.cancelled(); err != nil {
		return err
	}
	return s.Set.Read(row, dst)
}

// retrain is [analysis.Images.Retrain], for a sample of the given ids. It follows imageSample.
func (s *imageStudy) retrain(ctx context.Context, sampled []string, correlation float64) (held []int, readings *mat.Dense, err error) {
	held, trainOn := s.holdOut(sampled)
	if len(trainOn) < towers.FewestRows || len(held) < analysis.FewestHeldOut {
		return nil, nil, nil
	}
	data := trainer.Data{Images: s.set, Columns: len(s.y), Values: make([]float32, len(s.y)*s.set.Len())}
	for side, y := range s.y {
		mean, sd := stat.MeanStdDev(y, nil)
		for i, row := range s.rows {
			data.Values[row*data.Columns+side] = float32((y[i] - mean) / sd)
		}
	}
	if err := s.openDevice(); err != nil {
		return nil, nil, err
	}
	if err := s.job.CheckMemory(); err != nil && !s.device.IsGPU() {
		return nil, nil, fmt.Errorf("%w, or skip the second round of training with `retrain: false`", err)
	}
	plan := towers.NewPlan(data, trainOn, correlation)
	plan.Hooks = training.Hooks(s.job, plan.Images())
	if s.readers, err = plan.Fit(ctx, s.device); err != nil {
		return nil, nil, err
	}
	readings, err = s.read(ctx, seq.Pick(sampled, held))
	return held, readings, err
}

// holdOut spares whole groups of the sample from the second round, up to a quarter of all rows.
// It gives their places in the sample, and the set's rows that are left to train on.
func (s *imageStudy) holdOut(sampled []string) (held, trainOn []int) {
	const mostShare = 0.25
	groups := s.split.GroupsOf(slices.Concat(sampled, s.ids()))
	every, spared := int(math.Ceil(float64(len(sampled))/(mostShare*float64(len(s.rows))))), map[int]bool{}
	for i, group := range groups[:len(sampled)] {
		if group%every == 0 {
			held, spared[group] = append(held, i), true
		}
	}
	for i, group := range groups[len(sampled):] {
		if !spared[group] {
			trainOn = append(trainOn, s.rows[i])
		}
	}
	return held, trainOn
}

// keep makes a reader of a fit's filter, and adds what the readers learned from to the step's lineage.
func (s *imageStudy) keep(fit analysis.Fit) error {
	if fit.Filter != nil {
		weights := analysis.ToFloat32(analysis.FromColumns(fit.Filter.Weights[0]))
		s.readers = artifact.Readers{arch.NewFilter(s.set.Shape(), weights, float32(fit.Filter.Offset[0]))}
		if err := s.openDevice(); err != nil {
			return err
		}
	}
	if s.readers == nil {
		return nil
	}
	if err := artifact.Learn(s.job, s.ids()); err != nil {
		return err
	}
	return s.readers.Write(s.job)
}

// read gives the readings of some rows, or nil if there are no readers.
func (s *imageStudy) read(ctx context.Context, ids []string) (*mat.Dense, error) {
	var rows []int
	if s.readers != nil {
		rows = table.Lookup(ids, s.set.IDs)
	}
	return s.readers.Read(ctx, s.device, s.set, rows)
}
