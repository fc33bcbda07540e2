package stages

import (
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

var saliencyKind = pipeline.Kind{
	Name: "saliency", Version: 1, Settings: &saliency{},
	Help: "Shows where in the images a shared signal is read, by the gradient of ψ1, ψ2 or a component of Ẑ. " +
		"Scans get NIfTI maps that overlay them, and a cohort mean if they share a space.",
	Makes: []string{"maps"}, Exports: []string{saliencyPicture, mapsFile, "*.npy", "*.nii.gz"}, Heavy: true,
}

type saliency struct {
	Shared pipeline.Input `yaml:"shared" accepts:"shared" help:"the fit, whose features must come from extract stages"`
	Data   pipeline.Input `yaml:"data" accepts:"images" help:"the images, as the networks took them"`
	Of     string         `yaml:"of" default:"psi1" help:"psi1, psi2, or a component of Ẑ such as z1"`
	IDs    []string       `yaml:"ids" optional:"true" length:"1-1000" help:"the rows that get a map of their own; by default 8 test rows"`
	Count  int            `yaml:"count" default:"1000" min:"1" help:"the most test rows in the mean map, spread evenly over them"`
}

var saliencyOf = regexp.MustCompile(`^(psi[12]|z[1-9]\d{0,5})$`)

func (s *saliency) Check(*pipeline.Check) error {
	if !saliencyOf.MatchString(s.Of) {
		return pipeline.Errorf("of", "is %q; give psi1, psi2, or a component of Ẑ such as z1", s.Of)
	}
	_, err := imageShape("data", &s.Data)
	return err
}

// A signal is a number for each image: a sum of linear readouts of networks.
type signal struct {
	device   *trainer.Device
	set      *imageSet
	readouts []trainer.Readout
	weights  [][]float32 // of each readout
}

func (s *saliency) Run(ctx context.Context, job *pipeline.Job) error {
	z, err := s.readSignal(ctx, job)
	if err != nil {
		return err
	}
	if z.set, err = openImages(s.Data.Artifact()); err != nil {
		return err
	}
	defer z.set.Close()
	own, averaged, err := s.chooseRows(z.set.IDs)
	if err != nil {
		return err
	}
	places, err := readPlaces(s.Data.Artifact())
	if err != nil {
		return err
	}
	if places != nil {
		if averaged = slices.DeleteFunc(averaged, places.isApart); len(averaged) == 0 {
			job.Warnf("there is no mean map, since the scans share no space; register them to get one")
		}
	}
	if z.device, err = openDevice(job); err != nil {
		return err
	}
	defer z.device.Close()
	maps := &saliencyMaps{set: z.set, rows: own, averaged: averaged}
	if maps.gradients, err = z.gradients(ctx, own); err != nil {
		return err
	}
	if maps.mean, err = z.meanMagnitude(ctx, averaged, job.Progress(int64(len(averaged)), "images")); err != nil {
		return err
	}
	job.Summarize("of", s.Of, "maps", len(own), "in the mean", len(averaged))
	if places != nil {
		return errors.Join(maps.draw(job), maps.writeScans(job, places))
	}
	return errors.Join(maps.draw(job), maps.writeArrays(job))
}

func (s *saliency) readSignal(ctx context.Context, job *pipeline.Job) (*signal, error) {
	shared := s.Shared.Artifact()
	sides, err := s.linearWeights()
	if err != nil {
		return nil, err
	}
	verdict, err := table.ReadParquet(shared.Path(verdictFile))
	if err != nil {
		return nil, err
	}
	if numbersOf(verdict, "found")[0] == 0 {
		job.Warnf("this fit found no shared signal, so the maps of %s show no finding", s.Of)
	}
	z := &signal{}
	for side, weights := range sides {
		if weights == nil {
			continue
		}
		features := shared.Ref("cca").Ref(networkSettings[side])
		if !features.Has(tapFile) {
			return nil, pipeline.Errorf("shared", "its features %s come from %s, and a map needs those of a network; use an extract stage", networkSettings[side], features.Kind())
		}
		network, err := readNetwork(ctx, features.Ref("network"))
		if err != nil {
			return nil, err
		}
		readout := trainer.Readout{Network: &network.Network}
		if err := features.ReadJSON(tapFile, &readout.Tap); err != nil {
			return nil, err
		}
		z.readouts, z.weights = append(z.readouts, readout), append(z.weights, narrow(weights))
	}
	return z, nil
}

// linearWeights are those of the features a and b, or nil for a side that has no part in the signal.
func (s *saliency) linearWeights() (sides [2][]float64, err error) {
	fit, err := readSharedFit(s.Shared.Artifact())
	if err != nil {
		return sides, err
	}
	switch s.Of {
	case "psi1":
		return [2][]float64{fit.Psi1.Map.Weights[0], nil}, nil
	case "psi2":
		return [2][]float64{nil, fit.Psi2.Map.Weights[0]}, nil
	}
	if k, _ := strconv.Atoi(s.Of[1:]); k <= fit.FromA.Outputs() {
		return [2][]float64{fit.FromA.Weights[k-1], fit.FromB.Weights[k-1]}, nil
	}
	return sides, pipeline.Errorf("of", "is %s, and Ẑ has %d components; give one of those, or psi1", s.Of, fit.FromA.Outputs())
}

// chooseRows gives the rows that get a map of their own, and those for the mean.
func (s *saliency) chooseRows(ids []string) (own, averaged []int, err error) {
	split, err := readSplit(s.Shared.Artifact().Ref("cca").Ref("split"))
	if err != nil {
		return nil, nil, err
	}
	averaged = thin(split.rowsIn(partTest, ids), s.Count)
	if s.IDs == nil {
		if len(averaged) == 0 {
			return nil, nil, pipeline.Errorf("data", "has no image of a test row; give the study's own images, or name some rows in `ids`")
		}
		return slices.Clone(thin(averaged, shownImages)), averaged, nil
	}
	own = table.Lookup(s.IDs, ids)
	if i := slices.Index(own, -1); i >= 0 {
		return nil, nil, pipeline.Errorf("ids", "no image has the id %q; the ids are like %q", s.IDs[i], ids[0])
	}
	return own, averaged, nil
}

// gradients has the signal's gradient with respect to each of the rows' images.
func (z *signal) gradients(ctx context.Context, rows []int) (*images.Floats, error) {
	sum := &images.Floats{Dims: z.set.Shape(), Values: make([]float32, len(rows)*array.Len(z.set.Shape()))}
	for i, readout := range z.readouts {
		data, rest := trainer.Data{Images: images.Take(z.set, rows)}.With(slices.Repeat(z.weights[i], len(rows))), sum.Values
		err := z.device.InputGradients(ctx, readout, data, allRows(len(rows)), func(gradients []float32) error {
			for k, g := range gradients {
				rest[k] += g
			}
			rest = rest[len(gradients):]
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sum, nil
}

// meanMagnitude is the mean of the gradients' magnitudes at each pixel, or nil for no rows.
func (z *signal) meanMagnitude(ctx context.Context, rows []int, progress *pipeline.Progress) ([]float32, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	shape := z.set.Shape()
	mean := newMean(array.Len(shape[:len(shape)-1]))
	for _, chunk := range inMemory(z.set, rows) {
		gradients, err := z.gradients(ctx, chunk)
		if err != nil {
			return nil, err
		}
		mean.add(magnitudes(gradients.Values, shape))
		progress.Add(int64(len(chunk)))
	}
	return mean.values(), nil
}

// magnitudes has the norm over the channels at each pixel of some images of the shape.
func magnitudes(values []float32, shape []int) []float32 {
	channels := shape[len(shape)-1]
	norms := make([]float32, len(values)/channels)
	for i, v := range values {
		norms[i/channels] += v * v
	}
	for i, square := range norms {
		norms[i] = float32(math.Sqrt(float64(square)))
	}
	return norms
}
