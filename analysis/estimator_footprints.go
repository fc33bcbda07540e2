package analysis

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis/footprint"
	"github.com/dcid/dcid/imaging/images"
)

// The checks of [AssumeFootprints].
const (
	// FewestImages is the number of independent rows under which it is not tried.
	FewestImages = 500
	// leastForFootprints is the traits' correlation, in standard errors, under which it is not tried.
	leastForFootprints = 3
	// leastLinear is the share of the networks' R² that a linear function of the image must reach, for each trait.
	leastLinear = 0.9
	// mostOverlap bounds [footprint.Separation.Overlap].
	mostOverlap = 0.35
)

// An ImageSample is some rows' images and traits. The networks may have learned from them.
type ImageSample struct {
	Set images.Set
	// Rows are those of the set. Y1, Y2 and Groups have a value for each, as in [Sample].
	Rows   []int
	Y1, Y2 []float64
	Groups []int
}

// orFootprints is the estimate under [AssumeFootprints] if that leaves less in doubt than e, from the networks.
func (e estimate) orFootprints(sample func() (ImageSample, error)) (estimate, error) {
	s, err := sample()
	if err != nil {
		return e, err
	}
	local, err := s.estimate(e.traits)
	switch {
	case err != nil:
		return e, err
	case local.Undetermined == "" && (e.Undetermined != "" || local.spread() < e.spread()):
		none := []float64{0, 0}[:e.FromA.Outputs()]
		local.FromA, local.FromB = e.FromA.mix(none), e.FromB.mix(none)
		return local, nil
	case e.Undetermined != "":
		e.Undetermined += ", and " + local.Undetermined
	}
	return e, nil
}

// estimate is Ẑ under [AssumeFootprints], but for its maps of the features. networks has their predictions.
func (s ImageSample) estimate(networks traitPair) (estimate, error) {
	notLocal := estimate{Undetermined: "the shared signal does not lie apart from the private ones in the images"}
	_, count := numberGroups(s.Groups, len(s.Rows))
	if count < FewestImages {
		return estimate{Undetermined: fmt.Sprintf("%d images are too few to part the signals by where they lie, which takes %d", count, FewestImages)}, nil
	}
	if !(math.Abs(Correlation(s.Y1, s.Y2))*math.Sqrt(float64(count)) > leastForFootprints) {
		return estimate{Undetermined: "the traits correlate too weakly to part their signals by where they lie"}, nil
	}
	components, err := footprint.Decompose(s.Set, s.Rows)
	if errors.Is(err, footprint.ErrNoComponents) {
		return notLocal, nil
	} else if err != nil {
		return estimate{}, err
	}
	traits, loadings := s.regress(components)
	for side := range 2 {
		adjusted := 1 - (1-traits.explained(side))/(1-float64(len(loadings[side]))/float64(len(s.Rows)))
		if !(adjusted >= leastLinear*networks.explained(side)-2*networks.chance()*(1-networks.explained(side))) {
			return estimate{Undetermined: "the traits do not show at fixed places in the images"}, nil
		}
	}
	if !(traits.imaged > 2*traits.chance()) {
		return notLocal, nil
	}
	found := components.Separate(loadings)
	z := combine(components.Scores, found.Direction)
	e := estimate{z: FromColumns(z), traits: traits, clear: true}
	var rivals [][]float64
	for _, direction := range components.Rivals(loadings, found.Direction) {
		rivals = append(rivals, combine(components.Scores, direction))
	}
	for side := range 2 {
		e.addRivals(side, z, rivals...)
	}
	c := traits.correlations(z)
	fits := c[0]*c[1] >= traits.imaged/mostOvershoot-2*traits.chance()
	if !found.Interior || !fits || !(found.Overlap <= mostOverlap && e.spread() <= widestSpread) {
		return notLocal, nil
	}
	weights, offset := components.Filter(found.Direction)
	e.filter = &Map{Center: make([]float64, len(weights)), Weights: [][]float64{weights}, Offset: []float64{offset}}
	e.Assumption, e.FromImage = AssumeFootprints, Map{Center: []float64{0}, Weights: [][]float64{{1}}}
	return e, nil
}

// regress predicts the traits from the components, and gives the components' correlations with them.
func (s ImageSample) regress(c *footprint.Components) (traits traitPair, loadings [2][]float64) {
	raw, predicted := [2][]float64{s.Y1, s.Y2}, [2][]float64{}
	for side, y := range raw {
		loadings[side] = combine(c.Scores.T(), unit(y))
		floats.Scale(1/math.Sqrt(float64(len(y)-1)), loadings[side])
		predicted[side] = combine(c.Scores, loadings[side])
		floats.Scale(stat.StdDev(y, nil), predicted[side])
	}
	traits = newTraitPair(raw, predicted, s.Groups)
	floats.Scale(traits.sign, loadings[1])
	return traits, loadings
}
