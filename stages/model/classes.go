package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

// Describe names the side's trait, and says what number each of its classes counts as.
func (s *Side) Describe() string {
	if s.Scores == nil {
		return s.Trait
	}
	return s.Trait + ", with " + artifact.DescribeScores(s.Scores)
}

// withProbabilities adds those of the classes that the networks learned.
func (m *Model) withProbabilities(ctx context.Context, device *trainer.Device, set images.Set, results *table.Table) (*table.Table, error) {
	for i, side := range m.Sides {
		if side.Classes == nil {
			continue
		}
		side.Tap = arch.Tap{Layer: arch.OutputLayer}
		logits, err := side.features(ctx, device, set, results.IDs())
		if err != nil {
			return nil, err
		}
		probabilities := make([][]float64, len(side.Classes))
		for row := range slices.Chunk(analysis.ToFloat32(logits), len(side.Classes)) {
			own, _ := losses.Softmax(row)
			for k, p := range own {
				probabilities[k] = append(probabilities[k], p)
			}
		}
		for k, class := range side.Classes {
			results = results.With(table.Float64(probabilityColumn(i, class), probabilities[k]))
		}
	}
	return results, nil
}

func probabilityColumn(side int, class string) string {
	return fmt.Sprintf("probability%d_%s", side+1, class)
}

// classColumns are a trait's likeliest class and the probability of each, if its networks learned classes.
func (m *Model) classColumns(side int, pooled func(name string) []float64) (columns []table.Column) {
	var classes []string
	for _, fit := range m.Fits() {
		classes = append(classes, artifact.IDsMissing(fit.Sides[side].Classes, classes)...)
	}
	var likeliest []string
	var highest []float64
	for _, class := range classes {
		probabilities := pooled(probabilityColumn(side, class))
		if columns = append(columns, table.Float64(probabilityColumn(side, class), probabilities)); highest == nil {
			likeliest, highest = make([]string, len(probabilities)), make([]float64, len(probabilities))
		}
		for row, p := range probabilities {
			if p > highest[row] {
				likeliest[row], highest[row] = class, p
			}
		}
	}
	if classes == nil {
		return nil
	}
	flagged := make([]bool, len(highest))
	for row, p := range highest {
		flagged[row] = p == 0
	}
	return slices.Insert(columns, 0, table.Text(fmt.Sprint("class", side+1), likeliest).WithNulls(flagged))
}
