package prepare

import (
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/quality"
	"github.com/dcid/dcid/imaging/register"
	"github.com/dcid/dcid/imaging/volume"
)

// Measure gives the measures of each channel of a subject that was placed.
func (r *Recipe) Measure(s *Subject) []quality.Measures {
	_, means := r.targets()
	pose := s.Poses[0]
	switch {
	case s.fitted != nil:
		pose = *s.fitted
	case r.HasAnatomy(0) && !r.InPlace && s.views[0].usable():
		pose = means[0].Register(s.views[0].Scan, register.Affine).Pose
	}
	measures := make([]quality.Measures, len(s.views))
	for channel, v := range s.views {
		if measures[channel] = r.ownMeasures(v); r.HasAnatomy(channel) && v.usable() {
			reference := quality.Reference{Mean: means[channel], Typical: r.Means[channel].Typical}
			measures[channel].Anatomy = reference.Compare(v.Scan, v.fromFirst.Mul(pose))
		}
	}
	return measures
}

// ownMeasures are those that need no mean.
func (r *Recipe) ownMeasures(v view) quality.Measures {
	m := quality.Measures{Finite: v.finite, Blank: v.Blank() || v.masked, Extent: quality.Extent(v.source)}
	if r.Normalize == volume.None {
		m.Brightness = v.Contrast
	}
	return m
}

// SetNorms takes every subject's measures.
func (r *Recipe) SetNorms(cohort [][]quality.Measures) { r.Norms = normsOf(cohort) }

func normsOf(cohort [][]quality.Measures) []quality.Norms {
	norms := make([]quality.Norms, len(cohort[0]))
	for channel := range norms {
		own := make([]quality.Measures, len(cohort))
		for i, subject := range cohort {
			own[i] = subject[channel]
		}
		norms[channel] = quality.NewNorms(own)
	}
	return norms
}

// Score is a subject's lowest correlation with the mean of a channel. It is NaN if no channel has anatomy.
func (r *Recipe) Score(measures []quality.Measures) float64 {
	score := math.NaN()
	for channel, m := range measures {
		var own float64
		if m.Anatomy != nil {
			own = m.Anatomy.Correlation
		}
		if r.HasAnatomy(channel) && !(score <= own) {
			score = own
		}
	}
	return score
}

// Fault is what is wrong with a subject's first faulty channel, or empty if all are
// sound. A recipe with no norms finds only blank scans.
func (r *Recipe) Fault(measures []quality.Measures) string {
	norms := r.Norms
	if norms == nil {
		norms = slices.Repeat([]quality.Norms{{Extent: quality.Unbounded}}, len(measures))
	}
	return faultOf(norms, measures)
}

func faultOf(norms []quality.Norms, measures []quality.Measures) string {
	for channel, m := range measures {
		switch fault := norms[channel].Fault(m); {
		case fault != "" && len(measures) > 1:
			return fmt.Sprintf("channel %d: %s", channel+1, fault)
		case fault != "":
			return fault
		}
	}
	return ""
}
