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

// withClasses adds, for each network that learned classes, the likeliest one and the probability of each.
func (m *Model) withClasses(ctx context.Context, device *trainer.Device, set images.Set, results *table.Table) (*table.Table, error) {
	for i, side := range m.Sides {
		if side.Classes == nil {
			continue
		}
		side.Tap = arch.Tap{Layer: arch.OutputLayer}
		logits, err := side.features(ctx, device, set, results.IDs())
		if err != nil {
			return nil, err
		}
		var likeliest []string
		probabilities := make([][]float64, len(side.Classes))
		for row := range slices.Chunk(analysis.ToFloat32(logits), len(side.Classes)) {
			own, best := losses.Softmax(row)
			likeliest = append(likeliest, side.Classes[best])
			for k, p := range own {
				probabilities[k] = append(probabilities[k], p)
			}
		}
		results = results.With(table.Text(fmt.Sprint("class", i+1), likeliest))
		for k, class := range side.Classes {
			results = results.With(table.Float64(fmt.Sprintf("probability%d_%s", i+1, class), probabilities[k]))
		}
	}
	return results, nil
}
