// Package supervised fits a predictor of one trait, as the kind `train` does.
//
// A network that passes over its rows several times memorises their noise. So it is
// judged on rows that it does not train on, which choose its best epoch and its weight
// in a blend with a linear model. Where rows are too few to spare, they are cross-fitted:
// each of three networks holds out one fold, and the three are averaged.
package supervised

import (
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

const (
	// folds is the number of networks in a cross-fit.
	folds = 3
	// holdOutShare of the training rows is held out if that is enough, and there are too few validation rows.
	holdOutShare = 0.15
	// minFoldRows is the fewest rows that a fold may have.
	minFoldRows = 4
	// foldSeed is fixed, so that two traits' networks hold out the same rows.
	foldSeed = 0x666f6c6473
)

// EnoughHeldOut is how many rows suffice to fit a linear map of so many features.
func EnoughHeldOut(features int) int { return max(500, 15*features) }

// A Task is a trait to predict from images.
type Task struct {
	// Data has one value for each image: a standardised number, or a class's number from 0.
	Data trainer.Data
	// Classes is the number of classes, or 0 for a number.
	Classes int
	// Rows are learned from. Validation rows, if they are enough, choose the epoch and the blend.
	Rows, Validation []int
	// Groups, if not nil, names each image's subject or family, whose rows are held out together.
	Groups []string
}

func (t Task) outputs() int { return max(1, t.Classes) }

func (t Task) criterion() losses.Criterion {
	if t.Classes > 0 {
		return losses.CrossEntropy
	}
	return losses.SquaredError
}

// values has the trait of each of the rows.
func (t Task) values(rows []int) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = float64(t.Data.Values[row])
	}
	return values
}

// groups names the group of each training row. If a few large groups cannot fill the folds, each row is its own.
func (t Task) groups() []string {
	if t.Groups != nil {
		if groups := seq.Pick(t.Groups, t.Rows); t.cut(groups, evenCuts) != nil {
			return groups
		}
	}
	groups := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		groups[i] = strconv.Itoa(row)
	}
	return groups
}

var evenCuts = floats.Span(make([]float64, folds+1), 0, 1)[1:]

// cut makes folds of whole groups, which end at the given shares of the rows. It is nil if one is too small.
func (t Task) cut(groups []string, ends []float64) [][]int {
	held := make([][]int, len(ends))
	for i, position := range partition.Positions(groups, nil, foldSeed) {
		if fold, _ := slices.BinarySearch(ends, position); fold < len(ends) {
			held[fold] = append(held[fold], t.Rows[i])
		}
	}
	if slices.ContainsFunc(held, func(rows []int) bool { return len(rows) < minFoldRows }) {
		return nil
	}
	return held
}

// A Plan is the trainings that a task needs. Set its hooks, and call Fit.
type Plan struct {
	Task
	trainer.Hooks
	// Room, if set, says how many trainings fit in memory at once, at least 1. The linear path counts as one.
	Room func() int
	// Spec is that of each network.
	Spec arch.Spec
	// Trainings has one for each network, and none for the linear model. Each learns from its
	// Rows and, unless the plan is plain, keeps its best epoch by its Validation rows.
	Trainings []*trainer.Training
	// Plain is true for one network with no blend.
	Plain bool
	// Folds has the training rows that each network holds out. It is nil if none are.
	Folds [][]int
}

// NewPlan works out how to train. A training of one epoch memorises nothing, and is plain.
func NewPlan(o trainer.Options, task Task) *Plan {
	p := &Plan{Task: task, Spec: o.Spec(task.Data.Images.Shape(), task.outputs())}
	if p.Spec.Model == arch.Linear {
		return p
	}
	whole := o.Training(task.Data, task.Rows, task.Validation)
	whole.Loss = losses.Supervised(p.Spec, task.criterion())
	p.Trainings, p.Plain = []*trainer.Training{whole}, o.Plain || whole.Epochs == 1
	enough := EnoughHeldOut(p.Spec.Features)
	if p.Plain || len(task.Validation) >= enough {
		return p
	}
	if holdOutShare*float64(len(task.Rows)) >= float64(enough) {
		p.Folds = task.cut(task.groups(), []float64{holdOutShare})
	}
	if p.Folds == nil || len(p.Folds[0]) < enough*9/10 {
		p.Folds = task.cut(task.groups(), evenCuts)
	}
	if p.Plain = p.Folds == nil; p.Plain {
		return p
	}
	p.Trainings = nil
	for k, held := range p.Folds {
		t := *whole
		t.Rows = slices.DeleteFunc(slices.Clone(task.Rows), isAmong(held))
		t.Validation, t.Average, t.KeepBest, t.Seed = seq.Thin(held, trainer.MaxMonitored), true, true, whole.Seed+uint64(k)
		t.Place = folds*whole.Place + uint(k)
		p.Trainings = append(p.Trainings, &t)
	}
	return p
}

func isAmong(rows []int) func(row int) bool {
	set := make(map[int]bool, len(rows))
	for _, row := range rows {
		set[row] = true
	}
	return func(row int) bool { return set[row] }
}

// Images is how many the trainings see in all.
func (p *Plan) Images() (total int) {
	for _, t := range p.Trainings {
		total += t.Images()
	}
	return total
}
