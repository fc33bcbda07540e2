package inference

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// A traitStudy is two traits with their features and their split.
type traitStudy struct {
	features *artifact.PairedFeatures
	targets  [2]artifact.Target
	traits   [2]*artifact.Trait
	split    *artifact.Partition
	// values has each trait on the features' rows, and NaN where it is missing.
	values [2][]float64
}

func (s *shared) readStudy() (study *traitStudy, err error) {
	study = &traitStudy{targets: [2]artifact.Target{s.Y1, s.Y2}}
	if study.features, err = artifact.ReadPaired(s.CCA.Features()); err != nil {
		return nil, err
	}
	if study.traits, err = artifact.ReadNumericTraits(study.targets, s.CCA.Split()); err != nil {
		return nil, err
	}
	for i, y := range study.traits {
		study.values[i] = y.At(study.features.IDs)
	}
	study.split, err = s.CCA.Split().Read()
	return study, err
}

// sample is the rows of a part that have features and both traits.
func (s *traitStudy) sample(part string) (sample analysis.Sample, ids []string, err error) {
	var rows []int
	for _, row := range s.features.FitRows(s.split, part) {
		if !math.IsNaN(s.values[0][row] + s.values[1][row]) {
			rows = append(rows, row)
		}
	}
	if len(rows) < analysis.FewestHeldOut {
		return sample, nil, pipeline.Errorf("y2", "%d %s rows have features and both traits, and the fit needs %d; check the traits' missing values",
			len(rows), part, analysis.FewestHeldOut)
	}
	a, b, err := s.features.FitMatrices(rows)
	ids = seq.Pick(s.features.IDs, rows)
	return analysis.Sample{
		A: a, B: b, Y1: seq.Pick(s.values[0], rows), Y2: seq.Pick(s.values[1], rows),
		Groups: s.split.GroupsOf(ids),
	}, ids, err
}

// apply gives the fit's outputs for all rows, a block at a time. readings has a row for each, or is nil.
func (s *traitStudy) apply(ctx context.Context, fit *artifact.SharedFit, readings *mat.Dense) (artifact.SharedRows, error) {
	const block = 2048
	var z, rest []*table.Table
	for rows := range slices.Chunk(seq.UpTo(len(s.features.IDs)), block) {
		a, b, err := s.features.Matrices(rows)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return artifact.SharedRows{}, err
		}
		var own *mat.Dense
		if readings != nil {
			own = analysis.TakeRows(readings, rows)
		}
		ids, outputs := seq.Pick(s.features.IDs, rows), fit.Apply(a, b, own)
		z = append(z, artifact.ZTable(ids, outputs.Z))
		rest = append(rest, artifact.WithOutputs(artifact.ZTable(ids, nil), outputs.Columns()))
	}
	return artifact.SharedRows{Z: table.Stack(z...), Outputs: table.Stack(rest...), Y: s.values, Split: s.split}, nil
}
