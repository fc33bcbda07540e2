package inference

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

// judge gives one verdict for one or more fits of the traits.
func judge(traits [2]artifact.Scale, dependenceP float64, folds analysis.Pool) (analysis.Verdict, error) {
	v, err := folds.Judge([2]string{traits[0].Label, traits[1].Label}, dependenceP)
	if err != nil {
		return v, fmt.Errorf("%w; give the split a larger `test` share, or fewer folds", err)
	}
	return v, nil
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
		values[i] = y.At(ids)
		terms, err := s.targets[i].Covariates()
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
	return analysis.DependenceP(values[0], values[1], s.split.GroupsOf(ids), analysis.SideBySide(covariates...))
}
