package stages

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A traitStudy is two traits with their features and their split.
type traitStudy struct {
	features *pairedFeatures
	traits   [2]*storedTarget
	split    *storedSplit
	// values has each trait on the features' rows, and NaN where it is missing.
	values [2][]float64
}

func (s *shared) readStudy() (*traitStudy, error) {
	pairs := s.CCA.Artifact()
	features, err := readPairedFeatures(pairs.Ref("a"), pairs.Ref("b"))
	if err != nil {
		return nil, err
	}
	study := &traitStudy{features: features}
	for i, in := range []*pipeline.Input{&s.Y1, &s.Y2} {
		y, err := readNumericTrait([]string{"y1", "y2"}[i], in.Artifact(), pairs.Ref("split"))
		if err != nil {
			return nil, err
		}
		study.traits[i] = y
		study.values[i] = table.Float64("", y.Values).Take(table.Lookup(features.ids, y.IDs)).Numbers()
	}
	study.split, err = readSplit(pairs.Ref("split"))
	return study, err
}

// sample is the rows of a part that have features and both traits.
func (s *traitStudy) sample(part string) (analysis.Sample, error) {
	var rows []int
	for _, row := range s.split.rowsIn(part, s.features.ids) {
		if !math.IsNaN(s.values[0][row] + s.values[1][row]) {
			rows = append(rows, row)
		}
	}
	if len(rows) < fewestScoredRows {
		return analysis.Sample{}, pipeline.Errorf("y2", "%d %s rows have features and both traits, and the fit needs %d; check the traits' missing values",
			len(rows), part, fewestScoredRows)
	}
	a, b, err := s.features.matrices(rows)
	return analysis.Sample{
		A: a, B: b, Y1: seq.Pick(s.values[0], rows), Y2: seq.Pick(s.values[1], rows),
		Groups: s.groupsOf(seq.Pick(s.features.ids, rows)),
	}, err
}

// groupsOf numbers the groups of ids that are all in the split.
func (s *traitStudy) groupsOf(ids []string) []int {
	groups, _ := analysis.Number(seq.Pick(s.split.Groups, table.Lookup(ids, s.split.IDs)))
	return groups
}

// columns are what is known of the features' rows.
func (s *traitStudy) columns() []table.Column {
	inSplit := table.Lookup(s.features.ids, s.split.IDs)
	return []table.Column{
		table.Text("part", s.split.Parts).Take(inSplit), table.Text("group", s.split.Groups).Take(inSplit),
		table.Float64("y1", s.values[0]), table.Float64("y2", s.values[1]),
	}
}

// dependenceP tests the traits on every row that has both, in whichever part and
// with or without features, given the covariates that either was adjusted for.
func (s *traitStudy) dependenceP() (float64, error) {
	ids, err := table.Common(s.traits[0].IDs, s.traits[1].IDs)
	if err != nil {
		return 0, err
	}
	var values [2][]float64
	var covariates []*mat.Dense
	for i, y := range s.traits {
		values[i] = seq.Pick(y.Values, table.Lookup(ids, y.IDs))
		terms, err := y.covariates()
		if err != nil {
			return 0, err
		}
		if terms == nil || len(terms.Columns()) == 1 {
			continue
		}
		design, err := terms.Take(table.Lookup(ids, terms.IDs())).Matrix()
		if err != nil {
			return 0, err
		}
		covariates = append(covariates, design)
	}
	return analysis.DependenceP(values[0], values[1], s.groupsOf(ids), analysis.SideBySide(covariates...))
}
