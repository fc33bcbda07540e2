package model

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
)

// A Study is what a model keeps of one fit, so that it can be pooled with others and scored in another cohort.
type Study struct {
	// Fit has the responses and the diagnostics, and the traits with their rules.
	Fit artifact.SharedFit `json:"fit"`
	// Align takes the fit's Ẑ to that of the pool. It is nil in a model that was not pooled.
	Align *analysis.Map `json:"align,omitempty"`
	// Negated is set if the pool scores both traits' classes with the other sign. The traits' Scores are the pool's already.
	Negated bool `json:"negated,omitempty"`
	// Learned has hashes of the images that the fit learned from, sorted. See [images.Fingerprint].
	Learned []int `json:"learned"`
}

// Fits are the model itself and those that it is pooled with.
func (m *Model) Fits() []*Model { return append([]*Model{m}, m.Others...) }

// dimensions is the number of the pooled Ẑ's columns.
func (m *Model) dimensions() (most int) {
	for _, fit := range m.Fits() {
		if fit.Study != nil && fit.Study.Align != nil {
			most = max(most, fit.Study.Align.Outputs())
		} else {
			most = max(most, fit.Sides[0].Z.Outputs())
		}
	}
	return most
}

// Applied has each fit's outputs for some images. A flagged scan's are missing.
type Applied struct {
	// columns has the ids, and each fit's columns after its prefix.
	columns *table.Table
	model   *Model
}

const learnedColumn = "learned"

func prefix(fit int) string { return fmt.Sprint(fit, "/") }

// applyFits gives the columns of an [Applied], for images as the networks see them.
func (m *Model) applyFits(ctx context.Context, device *trainer.Device, ready *images.Floats, ids []string) (*table.Table, error) {
	prints, err := images.Fingerprints(ctx, ready, seq.UpTo(len(ids)), 1)
	if err != nil {
		return nil, err
	}
	all := []table.Column{table.Text(table.ID, ids)}
	for k, fit := range m.Fits() {
		outputs, err := fit.outputs(ctx, device, ready, ids)
		if err != nil {
			return nil, err
		}
		if fit.Study != nil {
			outputs = fit.Study.pooled(outputs, m.dimensions())
		}
		own, err := fit.withProbabilities(ctx, device, ready, artifact.WithOutputs(artifact.ZTable(ids, outputs.Z), outputs.Columns()))
		if err != nil {
			return nil, err
		}
		for _, c := range own.With(table.Bool(learnedColumn, fit.Study.learned(prints))).Columns()[1:] {
			all = append(all, c.Renamed(prefix(k)+c.Name()))
		}
	}
	return table.New(all...), nil
}

// pooled gives a fit's outputs the pool's signs and scale.
func (s *Study) pooled(o analysis.Outputs, dimensions int) analysis.Outputs {
	if s.Align != nil {
		o.Z = analysis.Align(*s.Align, o.Z, len(o.Psi[0]), dimensions)
	}
	if s.Negated {
		for _, values := range o.Columns() {
			floats.Scale(-1, values)
		}
	}
	return o
}

func (s *Study) learned(prints []images.Fingerprint) []bool {
	learned := make([]bool, len(prints))
	if s == nil {
		return learned
	}
	for row, p := range prints {
		_, sameContent := slices.BinarySearch(s.Learned, p.Content)
		_, sameSilhouette := slices.BinarySearch(s.Learned, p.Silhouette)
		learned[row] = sameContent || sameSilhouette
	}
	return learned
}

// IDs name the rows.
func (a Applied) IDs() []string { return a.columns.IDs() }

// Take is some of the rows.
func (a Applied) Take(rows []int) Applied { return Applied{a.columns.Take(rows), a.model} }

// numbers is one of a fit's columns, or nil if it has none of that name.
func (a Applied) numbers(fit int, name string) []float64 {
	c, err := a.columns.Column(prefix(fit) + name)
	if err != nil {
		return nil
	}
	return c.Numbers()
}

// Outputs are one fit's.
func (a Applied) Outputs(fit int) analysis.Outputs {
	o := analysis.OutputsFrom(func(name string) []float64 { return a.numbers(fit, name) })
	var z [][]float64
	for j := range a.model.dimensions() {
		z = append(z, a.numbers(fit, artifact.ZName(j)))
	}
	if z != nil {
		o.Z = analysis.FromColumns(z...)
	}
	return o
}

// HeldOut marks the rows that a fit has not learned from, nor from any row of their group. groups numbers those from 0, or is nil.
func (a Applied) HeldOut(fit int, groups []int) []bool {
	if groups == nil {
		groups = seq.UpTo(a.columns.Len())
	}
	held := slices.Repeat([]bool{true}, len(groups))
	for row, learned := range a.numbers(fit, learnedColumn) {
		held[groups[row]] = held[groups[row]] && learned != 1
	}
	return seq.Pick(held, groups)
}

// Table has Ẑ, ψ and the predicted traits: for each row, the means over the fits that held it out, or over all if none did.
func (a Applied) Table(groups []int) *table.Table {
	fits, rows := a.model.Fits(), a.columns.Len()
	held, anyHeld := make([][]bool, len(fits)), make([]bool, rows)
	for k := range fits {
		held[k] = a.HeldOut(k, groups)
		for row := range anyHeld {
			anyHeld[row] = anyHeld[row] || held[k][row]
		}
	}
	mean := func(name string) []float64 {
		sums, counts := make([]float64, rows), make([]float64, rows)
		for k := range fits {
			values := a.numbers(k, name)
			for row := range sums {
				if held[k][row] || !anyHeld[row] {
					if counts[row]++; values != nil { // A fit gives no probability to a class that it never saw.
						sums[row] += values[row]
					}
				}
			}
		}
		return floats.DivTo(sums, sums, counts)
	}
	t := table.New(table.Text(table.ID, a.IDs()))
	for j := range a.model.dimensions() {
		t = t.With(table.Float64(artifact.ZName(j), mean(artifact.ZName(j))))
	}
	for name := range (analysis.Outputs{}).Columns() {
		t = t.With(table.Float64(name, mean(name)))
	}
	for side := range a.model.Sides {
		t = t.With(a.model.classColumns(side, mean)...)
	}
	if a.model.Study == nil {
		return t
	}
	return t.With(table.Bool(artifact.HeldOutColumn, anyHeld))
}

// Flagged reports whether a row has no values.
func (a Applied) Flagged() []bool {
	flagged := make([]bool, a.columns.Len())
	for row, value := range a.numbers(0, learnedColumn) {
		flagged[row] = math.IsNaN(value)
	}
	return flagged
}
