package quality

import (
	"math"
	"slices"
)

// The faults that a scan is flagged for.
const (
	Blank           = "blank"
	MostlyNaN       = "mostly NaN"
	Noise           = "noise, or nothing like the other scans"
	UpsideDown      = "upside down"
	BackToFront     = "back to front"
	Turned          = "turned: check the axes in its header"
	OtherContrast   = "inverted or other contrast"
	WronglyScaled   = "wrongly scaled: check the voxel size and its units"
	WrongBrightness = "wrongly scaled: its values are in other units"
	CutOff          = "cut off, or masked unlike the others"
	BadlyRegistered = "badly registered"
	PoorMatch       = "a poor match: noisy, of another contrast, or badly registered"
)

// A scan is flagged only if it departs from the cohort's median both by so many
// standard deviations, and by a margin that no healthy variation reaches. The first
// spares a varied cohort, and the second a uniform one.
const (
	deviations = 4.5

	extentMargin     = 0.9  // log of the field of view: 2.5 times
	brightnessMargin = 2.5  // log: 12 times
	sizeMargin       = 0.15 // log of the object's mean length
	stretchMargin    = 0.2  // log of its length along one axis
	angleMargin      = 60   // degrees
	missingMargin    = 0.05 // share of the object
	matchMargin      = 0.3  // share of the median correlation
	interiorMargin   = 0.45 // the same, inside the object
)

// A Spread is a robust mean and standard deviation: the median, and 1.48 median absolute deviations.
type Spread struct {
	Median float64 `json:"median"`
	SD     float64 `json:"sd"`
}

// Unbounded is a spread that every value is within.
var Unbounded = Spread{SD: math.MaxFloat32}

// Median is the upper middle one of the values, or 0 if there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func spreadOf[T any](all []T, value func(T) float64) Spread {
	values := make([]float64, len(all))
	for i, one := range all {
		values[i] = value(one)
	}
	median := Median(values)
	for i, v := range values {
		values[i] = math.Abs(v - median)
	}
	return Spread{median, 1.4826 * Median(values)}
}

// limit is the largest departure from the median that passes.
func (s Spread) limit(margin float64) float64 { return max(margin, deviations*s.SD) }

func (s Spread) departs(x, margin float64) bool { return math.Abs(x-s.Median) > s.limit(margin) }

// fallsShort takes its margin as a share of the median.
func (s Spread) fallsShort(x, margin float64) bool { return s.Median-x > s.limit(margin*s.Median) }

// Norms say what is usual in a cohort. Lengths and brightness are logarithms.
type Norms struct {
	// Blank is true if most of the scans are, as in a test pattern.
	Blank      bool          `json:"blank,omitempty"`
	Finite     float64       `json:"finite"`
	Extent     Spread        `json:"extent"`
	Brightness Spread        `json:"brightness"`
	Anatomy    *AnatomyNorms `json:"anatomy,omitempty"`
}

// AnatomyNorms are the spreads of [Anatomy].
type AnatomyNorms struct {
	Correlation Spread    `json:"correlation"`
	Interior    Spread    `json:"interior"`
	Missing     Spread    `json:"missing"`
	Size        Spread    `json:"size"`
	Angle       Spread    `json:"angle"`
	Stretch     [3]Spread `json:"stretch"`
}

// fewest is the least number of scans among which one can be the odd one.
const fewest = 3

// NewNorms sums up a cohort, whatever its order. Up to half of it may be damaged.
func NewNorms(cohort []Measures) Norms {
	// The grossly damaged scans would widen the spreads, and so hide others.
	first := normsOf(cohort)
	sound := slices.DeleteFunc(slices.Clone(cohort), func(m Measures) bool { return first.Fault(m) != "" })
	if second := normsOf(sound); first.Anatomy != nil && second.Anatomy != nil {
		first.Anatomy = second.Anatomy
	}
	return first
}

func normsOf(cohort []Measures) Norms {
	filled := slices.DeleteFunc(slices.Clone(cohort), func(m Measures) bool { return m.Blank })
	n := Norms{
		Blank:      2*len(filled) < len(cohort),
		Finite:     spreadOf(cohort, func(m Measures) float64 { return m.Finite }).Median,
		Extent:     spreadOf(cohort, func(m Measures) float64 { return math.Log(m.Extent) }),
		Brightness: spreadOf(filled, Measures.logBrightness),
	}
	if len(cohort) < fewest {
		n.Extent = Unbounded
	}
	var heads []*Anatomy
	for _, m := range filled {
		if m.Anatomy != nil {
			heads = append(heads, m.Anatomy)
		}
	}
	if len(heads) < fewest {
		return n
	}
	n.Anatomy = &AnatomyNorms{
		Correlation: spreadOf(heads, func(a *Anatomy) float64 { return a.Correlation }),
		Interior:    spreadOf(heads, func(a *Anatomy) float64 { return a.Interior }),
		Missing:     spreadOf(heads, func(a *Anatomy) float64 { return a.Missing }),
		Angle:       spreadOf(heads, func(a *Anatomy) float64 { return a.Angle }),
		Size:        spreadOf(heads, func(a *Anatomy) float64 { return math.Log(geometricMean(a.Size)) }),
	}
	for axis := range n.Anatomy.Stretch {
		n.Anatomy.Stretch[axis] = spreadOf(heads, func(a *Anatomy) float64 { return math.Log(a.Size[axis]) })
	}
	return n
}

func (m Measures) logBrightness() float64 {
	if m.Brightness == 0 {
		return 0
	}
	return math.Log(m.Brightness)
}

// Fault is what is wrong with a scan, or empty if it is sound.
func (n Norms) Fault(m Measures) string {
	switch {
	case m.Finite < n.Finite/2:
		return MostlyNaN
	case m.Blank && !n.Blank:
		return Blank
	case n.Extent.departs(math.Log(m.Extent), extentMargin):
		return WronglyScaled
	}
	if n.Anatomy == nil || m.Anatomy == nil {
		return ""
	}
	if fault := n.Anatomy.fault(m.Anatomy); fault != "" {
		return fault
	}
	if n.Brightness.departs(m.logBrightness(), brightnessMargin) {
		return WrongBrightness
	}
	return ""
}

func (n *AnatomyNorms) fault(a *Anatomy) string {
	const chance = 0.12 // a correlation that registration can find in noise
	poor := n.Correlation.fallsShort(a.Correlation, matchMargin) || n.Interior.fallsShort(a.Interior, interiorMargin)
	missing := a.Missing-n.Missing.Median > n.Missing.limit(missingMargin)
	scaled := n.Size.departs(math.Log(geometricMean(a.Size)), sizeMargin)
	for axis, size := range a.Size {
		scaled = scaled || n.Stretch[axis].departs(math.Log(size), stretchMargin)
	}
	switch {
	case a.Diagnosis != "":
		return a.Diagnosis
	case !poor && n.Angle.departs(a.Angle, angleMargin):
		return Turned // It may be mirrored too, which nothing would show.
	case !poor && !missing && !scaled:
		return ""
	case a.Interior < -chance:
		return OtherContrast
	case missing && a.Interior > n.Interior.Median/2:
		return CutOff
	case !poor && scaled:
		return WronglyScaled
	case math.Abs(a.Correlation) < chance && a.Interior < chance:
		return Noise
	case missing && a.Missing > 0.25:
		return CutOff
	}
	return PoorMatch
}
