package inference

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/gallery"
	"github.com/dcid/dcid/stages/load"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer/attribution"
)

// Saliency is the kind saliency.
var Saliency = pipeline.Kind{
	Name: "saliency", Version: 2, Settings: &saliency{},
	Help: "Shows where in the images a shared signal is read, by the gradient of ψ1, ψ2 or a component of Ẑ. " +
		"Scans get NIfTI maps that overlay them, and a cohort mean that overlays their template. " +
		"With `over` it pools folds and seeds into one mean, and with an atlas it ranks the regions.",
	Makes:   []string{artifact.SortMaps},
	Exports: []string{saliencyPicture, mapsFile, artifact.RegionsFile.Name, "*.npy", "*.nii.gz"}, Heavy: true,
}

type saliency struct {
	Shared []artifact.Shared `yaml:"shared" help:"the fit, or under over the fits of all folds and seeds; its features must come from extract stages"`
	Data   artifact.Cohort   `yaml:"data" help:"the images, as the networks took them"`
	Of     string            `yaml:"of" default:"psi1" help:"psi1, psi2, or a component of Ẑ such as z1"`
	IDs    []string          `yaml:"ids" optional:"true" length:"1-1000" help:"the rows that get a map of their own; by default 8 test rows"`
	Count  int               `yaml:"count" default:"1000" min:"1" help:"the most test rows in the mean map, spread evenly over them"`
	Method string            `yaml:"method" default:"integrated" enum:"integrated,plain" help:"integrated sums the gradient along paths from other test images; plain takes it at the image alone, which is quicker and much noisier"`
	Paths  int               `yaml:"paths" default:"32" min:"1" max:"10000" help:"the paths behind one integrated map, of 32 gradients each; the mean has 8 times as many paths, or one a row, of 8 gradients each"`
	Atlas  pipeline.Pattern  `yaml:"atlas" optional:"true" help:"a label image whose regions are ranked: one for all, in the scans' common space or their template's, or a pattern with {column} for one in each scan's own space; for arrays, an array of the images' shape"`
	Names  pipeline.File     `yaml:"names" optional:"true" help:"the atlas's names: a table with the columns index and name, or a look-up table such as FreeSurfer's"`

	atlases *load.RowFiles
	names   map[int]string
}

var saliencyOf = regexp.MustCompile(`^(psi[12]|z[1-9]\d{0,5})$`)

func (s *saliency) Check(c *pipeline.Check) error {
	if !saliencyOf.MatchString(s.Of) {
		return pipeline.Errorf("of", "is %q; give psi1, psi2, or a component of Ẑ such as z1", s.Of)
	}
	for _, shared := range s.Shared {
		if err := s.checkNetworks(shared); err != nil {
			return err
		}
	}
	if err := checkSameTraits(s.Shared); err != nil {
		return err
	}
	return s.checkAtlas(c)
}

func (s *saliency) checkNetworks(shared artifact.Shared) error {
	for side, features := range shared.Pairs().Features() {
		if s.Of == analysis.PsiName(1-side) {
			continue
		}
		if !features.Network().Given() {
			return pipeline.Errorf("shared", "its features %s are not extracted, and a map needs those of a network; use an extract stage", []string{"a", "b"}[side])
		}
		if _, err := features.Network().CheckImages("data", s.Data.Images()); err != nil {
			return err
		}
	}
	return nil
}

func (s *saliency) Run(ctx context.Context, job *pipeline.Job) error {
	pool, err := poolFits(s.Shared)
	if err != nil {
		return err
	}
	set, err := s.Data.Images().Open()
	if err != nil {
		return err
	}
	defer set.Close()
	m := &saliencyMaps{set: set, plain: s.Method == "plain"}
	if m.scans, err = s.Data.Resampling(); err != nil {
		return err
	}
	var unlabelled []int
	if m.atlas, unlabelled, err = s.openAtlas(ctx, m); err != nil {
		return err
	}
	if err := s.chooseRows(job, m, pool, unlabelled); err != nil {
		return err
	}
	if verdict, err := pool.tested.Judge(pool.fits[0].Traits, pool.folds); err != nil || !verdict.Found {
		job.Warnf("no shared signal was found, so the maps of %s show no finding", s.Of)
	} else if row := (artifact.Verdict{Found: true}).Identifying(pool.folds.ScoreSurrogates(verdict, analysis.DefaultTolerance)); !row.Identified {
		job.Warnf("%s. The maps of %s may show a trait's private part too", row.Caution(), s.Of)
	}
	if err := s.compute(ctx, job, m); err != nil {
		return err
	}
	return errors.Join(s.summarize(job, m), m.draw(job), m.write(job))
}

// compute makes each fit's maps, and pools their means.
func (s *saliency) compute(ctx context.Context, job *pipeline.Job, m *saliencyMaps) error {
	device, err := training.OpenDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()
	var gradients int
	for _, fit := range m.fits {
		gradients += m.cost(fit, s.Paths)
	}
	progress := job.Progress(int64(gradients), "gradients")
	m.maps, m.mean = make([][]float32, len(m.rows)), make([]float32, array.Len(m.shape()))
	for _, fit := range m.fits {
		z, err := s.readSignal(ctx, fit.Shared)
		if err != nil {
			return err
		}
		z.Device, z.Images, z.Progress = device, m.set, func(gradients int) { progress.Add(int64(gradients)) }
		if err := m.addOwn(ctx, fit, z, s.Paths); err != nil {
			return err
		}
		if err := m.addMean(ctx, fit, z, s.Paths); err != nil {
			return err
		}
	}
	return nil
}

// summarize writes the regions, and prints the first.
func (s *saliency) summarize(job *pipeline.Job, m *saliencyMaps) error {
	row := []any{"of", s.Of, "maps", len(m.rows), "averaged", len(m.averaged())}
	if m.atlas == nil {
		job.Summarize(row...)
		return nil
	}
	regions := m.rankRegions()
	s.nameRegions(job, regions)
	job.Summarize(append(row, "top_region", regions[0].Name, "share", regions[0].Share)...)
	return artifact.RegionsFile.Write(job, regions...)
}

func (s *saliency) readSignal(ctx context.Context, shared artifact.Shared) (*attribution.Signal, error) {
	inputs, err := s.linearWeights(shared)
	if err != nil {
		return nil, err
	}
	z := &attribution.Signal{}
	add := func(readout attribution.Readout, weights []float64) {
		z.Readouts, z.Weights = append(z.Readouts, readout), append(z.Weights, analysis.ToFloat32(analysis.FromColumns(weights)))
	}
	for side, features := range shared.Pairs().Features() {
		// Where the other network reads other images, a surrogate's map is of its own network's half.
		if inputs[side] == nil || s.Of == analysis.PsiName(1-side) && !hasImages(shared.Pairs()) {
			continue
		}
		readout, err := features.Readout(ctx)
		if err != nil {
			return nil, err
		}
		add(readout, inputs[side])
	}
	readers, err := shared.Readers(ctx)
	if err != nil {
		return nil, err
	}
	for i := range inputs[2] {
		add(attribution.Readout{Network: &readers[i], Tap: artifact.ReaderTap}, inputs[2][i:i+1])
	}
	return z, nil
}

// linearWeights are those of the features a and b and of the readings, or nil for an input that has no part in the signal.
func (s *saliency) linearWeights(shared artifact.Shared) (inputs [3][]float64, err error) {
	fit, err := shared.Read()
	if err != nil {
		return inputs, err
	}
	k, _ := strconv.Atoi(strings.TrimLeft(s.Of, "psiz"))
	if s.Of == analysis.PsiName(k-1) {
		return fit.PsiWeights(k - 1), nil
	}
	if k > fit.FromA.Outputs() {
		return inputs, pipeline.Errorf("of", "is %s, and Ẑ has %d components; give one of those, or psi1", s.Of, fit.FromA.Outputs())
	}
	column := make([]float64, fit.FromA.Outputs())
	column[k-1] = 1
	return fit.ZWeights(column), nil
}

// chooseRows gives each fit the test rows of its mean, and the rows whose own maps it makes.
func (s *saliency) chooseRows(job *pipeline.Job, m *saliencyMaps, pool *fitPool, unlabelled []int) (err error) {
	heldOutBy := map[int]*mappedFit{} // the first fit that has a row among its test rows
	for i, fold := range pool.folds {
		fit := &mappedFit{Shared: pool.inputs[i]}
		for row, at := range table.Lookup(m.set.IDs, fold.IDs) {
			if at < 0 || !fold.Test[at] {
				continue
			}
			heldOutBy[row] = cmp.Or(heldOutBy[row], fit)
			if _, lacks := slices.BinarySearch(unlabelled, row); !lacks {
				fit.averaged = append(fit.averaged, row)
			}
		}
		switch fit.averaged = seq.Thin(fit.averaged, max(s.Count/len(pool.folds), min(s.Count, 2))); {
		case len(fit.averaged) == 0 && unlabelled != nil:
			return pipeline.Errorf("atlas", "no test row has one; the rows without are like %q", m.set.IDs[unlabelled[0]])
		case len(fit.averaged) == 0:
			return pipeline.Errorf("data", "has no image of a test row; give the study's own images")
		}
		m.fits = append(m.fits, fit)
	}
	unlabelled = slices.DeleteFunc(unlabelled, func(row int) bool { return heldOutBy[row] == nil })
	artifact.WarnLeftOut(job, seq.Pick(m.set.IDs, unlabelled), "no atlas")
	if m.rows = seq.Thin(m.averaged(), gallery.Size); s.IDs != nil {
		m.rows, err = m.set.Find("ids", s.IDs)
	}
	for i, row := range m.rows {
		fit := cmp.Or(heldOutBy[row], m.fits[0])
		fit.own = append(fit.own, i)
	}
	return err
}
