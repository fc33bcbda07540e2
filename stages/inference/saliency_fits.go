package inference

import (
	"context"
	"slices"

	"github.com/dcid/dcid/imaging/atlas"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer/attribution"
)

// A mappedFit is one fit's part of a saliency stage.
type mappedFit struct {
	artifact.Shared
	// averaged are the test rows that are in its mean, and that its rows' own maps are set against.
	averaged []int
	// own has the positions of those maps in [saliencyMaps.rows].
	own []int

	mean    []float32
	regions atlas.Totals
}

// averaged lists the rows that are in any fit's mean.
func (m *saliencyMaps) averaged() (rows []int) {
	for _, fit := range m.fits {
		rows = append(rows, fit.averaged...)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// weight is a fit's part of the pooled mean.
func (m *saliencyMaps) weight(fit *mappedFit) float64 {
	var total int
	for _, other := range m.fits {
		total += len(other.averaged)
	}
	return float64(len(fit.averaged)) / float64(total)
}

// meanPaths divides the pooled mean's paths among the fits, with at least one for each row.
func (m *saliencyMaps) meanPaths(fit *mappedFit, paths int) int {
	return max(8*paths/len(m.fits), len(fit.averaged))
}

// cost is the number of a fit's gradients.
func (m *saliencyMaps) cost(fit *mappedFit, paths int) int {
	if m.plain {
		return len(fit.own) + len(fit.averaged)
	}
	return len(fit.own)*paths*attribution.AttributePoints + m.meanPaths(fit, paths)*attribution.SharePoints
}

// addOwn makes plain maps, or maps that sum to each row's departure from the fit's test rows.
func (m *saliencyMaps) addOwn(ctx context.Context, fit *mappedFit, z *attribution.Signal, paths int) (err error) {
	for _, i := range fit.own {
		if m.plain {
			err = z.Gradients(ctx, m.rows[i:i+1], func(_ int, pixels []float32) error {
				m.maps[i] = pixels
				return nil
			})
		} else {
			m.maps[i], err = z.Attribute(ctx, m.rows[i], fit.averaged, paths)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addMean makes a fit's mean magnitude or its shares of variance, totals that by region, and adds it to the pooled mean.
func (m *saliencyMaps) addMean(ctx context.Context, fit *mappedFit, z *attribution.Signal, paths int) (err error) {
	fit.mean, fit.regions = make([]float32, len(m.mean)), atlas.Totals{}
	add := func(row int, part []float32) error {
		addScaled(fit.mean, 1, part)
		if m.atlas == nil || m.atlas.common != nil {
			return nil
		}
		totals, err := m.atlas.sum(row, part)
		fit.regions.Add(totals, 1, 1/float64(len(fit.averaged)))
		return err
	}
	if m.plain {
		err = z.MeanMagnitude(ctx, fit.averaged, add)
	} else {
		err = z.VarianceShares(ctx, fit.averaged, m.meanPaths(fit, paths), add)
	}
	if err == nil && m.atlas != nil && m.atlas.common != nil {
		fit.regions, err = m.atlas.sum(0, fit.mean)
	}
	addScaled(m.mean, float32(m.weight(fit)), fit.mean)
	return err
}

func addScaled(sums []float32, weight float32, values []float32) {
	for i, v := range values {
		sums[i] += weight * v
	}
}
