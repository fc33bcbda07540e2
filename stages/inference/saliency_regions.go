package inference

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/imaging/atlas"
	"github.com/dcid/dcid/stages/artifact"
)

// rankRegions pools the fits' regions as their maps are pooled, and sorts them by their shares.
func (m *saliencyMaps) rankRegions() (regions []artifact.Region) {
	pooled := atlas.Totals{}
	for _, fit := range m.fits {
		pooled.Add(fit.regions, m.weight(fit), m.weight(fit))
	}
	whole := sum(m.mean)
	for _, label := range slices.Sorted(maps.Keys(pooled)) {
		shares := make([]float64, len(m.fits))
		for i, fit := range m.fits {
			shares[i] = fit.regions[label].Sum / sum(fit.mean)
		}
		r := artifact.Region{Label: label, Share: pooled[label].Sum / whole, SD: math.NaN(), Voxels: pooled[label].Voxels}
		if r.Density = r.Share * float64(len(m.mean)) / r.Voxels; len(shares) > 1 {
			r.SD = stat.StdDev(shares, nil)
		}
		regions = append(regions, r)
	}
	slices.SortStableFunc(regions, func(a, b artifact.Region) int { return cmp.Compare(b.Share, a.Share) })
	for i := range regions {
		regions[i].Rank = i + 1
	}
	return regions
}

func sum(values []float32) (total float64) {
	for _, v := range values {
		total += float64(v)
	}
	return total
}
