// Package model is a study's result as one portable file, the paper's f*: the
// preprocessing, both networks and the projections, which take a new image to Ẑ,
// to the surrogates and to the predicted traits.
package model

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// A Model holds no subject's id, image or traits.
type Model struct {
	// One of Scans and Arrays says what the model takes. Resizings then follow, in order.
	Scans     *Scans            `json:"scans,omitempty"`
	Arrays    *Arrays           `json:"arrays,omitempty"`
	Resizings []volume.Resizing `json:"resizings,omitempty"`
	Sides     [2]Side           `json:"sides"`
	// Found and Reason are the study's verdict.
	Found  bool   `json:"found"`
	Reason string `json:"reason"`
	// Undetermined says why the study did not determine Ẑ and ψ, if it found a signal and did not.
	Undetermined string `json:"undetermined,omitempty"`
	// Readers give the readings that the Study's fit takes.
	Readers artifact.Readers `json:"readers,omitempty"`
	// Study is nil in a file of format 1.
	Study *Study `json:"study,omitempty"`
	// Others are the further fits of a pooled model. They take this one's images, and its verdict stands for all.
	Others []*Model `json:"others,omitempty"`
	// Tolerance is that of the surrogate stage which pooled the fits.
	Tolerance *float64 `json:"tolerance,omitempty"`
}

// A Side is one trait's network, and the maps of its features.
type Side struct {
	Trait   string       `json:"trait"`
	Network arch.Network `json:"network"`
	Tap     arch.Tap     `json:"tap"`
	// Classes are the network's outputs, if it learned classes. Scores is as in [artifact.Scale].
	Classes []string           `json:"classes,omitempty"`
	Scores  map[string]float64 `json:"scores,omitempty"`
	// The two sides' Z add to Ẑ. Psi and Readout are in the trait's units. Psi is empty if the Study's fit reads ψ from Ẑ.
	Z       analysis.Map `json:"z"`
	Psi     analysis.Map `json:"psi"`
	Readout analysis.Map `json:"readout"`
}

// chunkImages is how many images of a shape are held at once.
func chunkImages(shape []int) int {
	const values = 1 << 22
	return max(1, values/array.Len(shape))
}

// predict gives the columns of an [Applied], with a row for each image of the set, which is as it was before the resizings.
func (m *Model) predict(ctx context.Context, device *trainer.Device, set images.Set, ids []string) (*table.Table, error) {
	var err error
	for _, r := range m.Resizings {
		if set, err = (images.Layout{Channels: images.ChannelsLast}).Set(images.Resized(set, r)); err != nil {
			return nil, err
		}
	}
	ready, err := images.Load(set, seq.UpTo(len(ids)))
	if err != nil {
		return nil, err
	}
	return m.applyFits(ctx, device, ready, ids)
}

// outputs are this one fit's, for images as its networks see them.
func (m *Model) outputs(ctx context.Context, device *trainer.Device, ready images.Set, ids []string) (o analysis.Outputs, err error) {
	var features [2]*mat.Dense
	for i := range m.Sides {
		if features[i], err = m.Sides[i].features(ctx, device, ready, ids); err != nil {
			return o, err
		}
	}
	var fit analysis.Fit
	if m.Study != nil {
		fit = m.Study.Fit.Fit
	}
	first, second := &m.Sides[0], &m.Sides[1]
	fit.Readout1, fit.Readout2 = first.Readout, second.Readout
	fit.FromA, fit.FromB, fit.Psi1.Map, fit.Psi2.Map = first.Z, second.Z, first.Psi, second.Psi
	readings, err := m.Readers.Read(ctx, device, ready, seq.UpTo(len(ids)))
	if err != nil {
		return o, err
	}
	return fit.Apply(features[0], features[1], readings), nil
}

func (s *Side) features(ctx context.Context, device *trainer.Device, set images.Set, ids []string) (*mat.Dense, error) {
	var values []float32
	err := device.Extract(ctx, &s.Network, s.Tap, set, seq.UpTo(len(ids)), func(batch []float32) error {
		values = append(values, batch...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	features := analysis.FromFloat32(values, len(ids))
	for row, id := range ids {
		if sum := floats.Sum(features.RawRowView(row)); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, fmt.Errorf("%s: the network gives %v; check that the image is scaled like the study's", id, sum)
		}
	}
	return features, nil
}
