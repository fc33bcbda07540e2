package supervised

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/linear"
)

const (
	// maxLeftOut bounds the rows whose held-out errors choose a ridge penalty.
	maxLeftOut = 2048
	// maxLeftOutGroup bounds the rows that are left out at once, whose cost grows with their cube.
	maxLeftOutGroup = 256
	// maxPriorRows is the most rows for which other priors than the flat one are tried. More rows outweigh a prior.
	maxPriorRows = 8192
	// maxBaselineRows bounds the rows of a linear model that is only for comparison.
	maxBaselineRows = 4096
	// The linear path learns from minPathRows rows, or from a pathShare of the images that
	// the networks see if that is more, so that it takes a small part of their time.
	minPathRows, pathShare = 16_384, 1.0 / 6
)

func priorsFor(rows int) []linear.Prior {
	if rows > maxPriorRows {
		return []linear.Prior{linear.Flat}
	}
	return []linear.Prior{linear.Flat, linear.Bright, linear.Steady}
}

// A linearFit is ridge regressions, with the rows that they have held-out predictions for.
type linearFit struct {
	Task
	models []linear.Model
	held   []int
}

// fitLinear regresses the trait, or the indicators of its classes, on the images, under the
// problem's priors. The groups of the wanted rows, or else of a sample of the rows, get held-out predictions.
func (t Task) fitLinear(ctx context.Context, wanted []int, p linear.Problem) (fit linearFit, err error) {
	p.Images, p.Rows, p.Targets, p.OnePenalty = t.Data.Images, t.Rows, mat.NewDense(len(t.Rows), t.outputs(), nil), true
	for i, value := range t.values(t.Rows) {
		if t.Classes > 0 {
			p.Targets.Set(i, int(value), 1)
		} else {
			p.Targets.Set(i, 0, value)
		}
	}
	var isWanted func(position int) bool
	if among := isAmong(wanted); wanted != nil {
		isWanted = func(position int) bool { return among(t.Rows[position]) }
	}
	p.Groups = leftOutGroups(t.groups(), isWanted)
	fit = linearFit{Task: t, held: seq.Pick(t.Rows, slices.Concat(p.Groups...))}
	fit.models, err = linear.Ridge(ctx, p)
	return fit, err
}

// leftOutGroups lists the positions in each group that has a wanted one, or else in a sample of the groups.
func leftOutGroups(labels []string, isWanted func(position int) bool) (leftOut [][]int) {
	numbers, count := analysis.Number(labels)
	groups := make([][]int, count)
	for position, number := range numbers {
		groups[number] = append(groups[number], position)
	}
	if isWanted != nil {
		groups = slices.DeleteFunc(groups, func(group []int) bool { return !slices.ContainsFunc(group, isWanted) })
	} else {
		groups = seq.Thin(groups, max(1, count*maxLeftOut/len(labels)))
	}
	for _, group := range groups {
		leftOut = slices.AppendSeq(leftOut, slices.Chunk(group, maxLeftOutGroup))
	}
	return leftOut
}

// stacked is the first so many models as one. For classes its outputs are logits.
func (f linearFit) stacked(count int) linear.Model {
	if count == 1 && f.Classes == 0 {
		return f.models[0]
	}
	var held, weights, biases []*mat.Dense
	for _, m := range f.models[:count] {
		held, weights, biases = append(held, m.HeldOut), append(weights, m.Weights), append(biases, mat.NewDense(1, len(m.Bias), m.Bias))
	}
	s := stack(held, f.values(f.held), f.Classes)
	return linear.Model{
		Weights: stacking{s.weights, make([]float64, len(s.bias))}.apply(weights...),
		Bias:    s.apply(biases...).RawRowView(0), HeldOut: s.apply(held...),
	}
}

// network is the first so many models as a network without members, with the features of its held-out rows.
func (f linearFit) network(count, features int) (arch.Network, *mat.Dense, error) {
	model := f.stacked(count)
	b := blend{
		spec:   arch.Spec{Model: arch.Linear, Input: f.Data.Images.Shape(), Width: 1, Features: features, Outputs: f.outputs()},
		linear: &model, stacking: stacking{[]float64{0, 1}, make([]float64, f.outputs())},
	}
	held, err := b.fitFeatures(nil, model.HeldOut)
	if err != nil {
		return arch.Network{}, nil, err
	}
	return b.network(), held, nil
}

// Baseline is the linear model of a task, to compare a network with. It learns from a sample of the rows if they are many.
func Baseline(ctx context.Context, t Task) (arch.Network, error) {
	t.Rows = seq.Thin(t.Rows, maxBaselineRows)
	fit, err := t.fitLinear(ctx, nil, linear.Problem{Priors: []linear.Prior{linear.Flat}, Quick: true})
	if err != nil {
		return arch.Network{}, err
	}
	network, _, err := fit.network(1, 1)
	return network, err
}
