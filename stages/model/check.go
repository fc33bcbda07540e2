package model

import (
	"errors"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

var errInconsistent = errors.New("its parts do not fit together; export it again")

// check refuses a model whose images, networks and maps do not fit each other.
func (m *Model) check() error {
	var shape []int
	switch {
	case m.Scans != nil && m.Scans.Recipe != nil && m.Arrays == nil:
		if err := m.Scans.Check(); err != nil {
			return err
		}
		shape = m.Scans.Shape()
	case m.Arrays != nil && m.Scans == nil && m.Arrays.picturesFit():
		shape = m.Arrays.Shape
	}
	for _, r := range m.Resizings {
		if !plausible(shape) || !slices.Equal(shape, r.From) {
			return errInconsistent
		}
		shape = r.To
	}
	for _, fit := range m.Fits() {
		if err := fit.checkFit(shape); err != nil {
			return err
		}
		if len(m.Others) > 0 && (fit.Study == nil || fit.Study.Align == nil) || !fit.Study.fits(fit, m.dimensions()) {
			return errInconsistent
		}
	}
	return nil
}

// fits reports whether a fit's study is whole, in a pool whose Ẑ has so many columns.
func (s *Study) fits(fit *Model, dimensions int) bool {
	if s == nil {
		return true
	}
	if s.Align != nil && s.Align.Outputs() > 0 && (fit.Sides[0].Z.Outputs() == 0 || !fits(*s.Align, fit.Sides[0].Z.Outputs(), dimensions)) {
		return false
	}
	columns := fit.Sides[0].Z.Outputs()
	if (len(fit.Readers) > 0 || s.Fit.FromImage.Inputs() > 0) && !fits(s.Fit.FromImage, len(fit.Readers), columns) {
		return false
	}
	for side, rule := range s.Fit.Rules {
		if r := s.response(side); r != nil && (columns == 0 || !fits(r.Line, columns, 1) || r.Curve != nil && !fits(*r.Curve, 1+len(r.Knots), 1)) {
			return false
		}
		if len(rule.Adjust) != len(s.Fit.Traits[side].Adjust) {
			return false
		}
		if (rule.Adjustment != nil) != (len(rule.Adjust) > 0) || rule.Adjustment != nil && !rule.Adjustment.Fits(len(rule.Adjust), max(1, len(rule.Classes))) {
			return false
		}
	}
	return true
}

// response is nil unless one side's surrogate is read from Ẑ.
func (s *Study) response(side int) *analysis.Response {
	if s == nil {
		return nil
	}
	return [2]*analysis.Response{s.Fit.Psi1.Response, s.Fit.Psi2.Response}[side]
}

// checkFit is for images of that shape, as the networks see them.
func (m *Model) checkFit(shape []int) error {
	for i, side := range m.Sides {
		if !plausible(shape) || !slices.Equal(shape, side.Network.Spec.Input) {
			return errInconsistent
		}
		if side.Classes != nil && len(side.Classes) != side.Network.Spec.Outputs {
			return errInconsistent
		}
		columns, err := side.Network.Spec.Columns(side.Tap)
		if err != nil {
			return err
		}
		if !fits(side.Z, columns, m.Sides[0].Z.Outputs()) || !fits(side.Readout, columns, 1) || m.Study.response(i) == nil && !fits(side.Psi, columns, 1) {
			return errInconsistent
		}
	}
	for _, reader := range m.Readers {
		if reader.Spec.Takes(shape) != nil || reader.Spec.Outputs != 1 {
			return errInconsistent
		}
	}
	return nil
}

// plausible reports whether a shape can be an image's.
func plausible(shape []int) bool {
	return len(shape) >= 3 && len(shape) <= 4 && slices.Min(shape) > 0 && slices.Max(shape) < 1<<15 && array.Len(shape) <= volume.MaxGridVoxels
}

// fits reports whether a map has so many inputs and outputs.
func fits(m analysis.Map, inputs, outputs int) bool {
	return m.Inputs() == inputs && m.Outputs() == outputs && (m.Offset == nil || len(m.Offset) == outputs) &&
		!slices.ContainsFunc(m.Weights, func(row []float64) bool { return len(row) != inputs })
}
