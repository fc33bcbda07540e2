package supervised

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/linear"
)

// A Fit is a predictor of a trait.
type Fit struct {
	Network arch.Network
	// Baseline is ridge regression on the voxels.
	Baseline arch.Network
	// Results has that of each of the plan's trainings.
	Results []*trainer.Result
	// NetworkWeight and LinearWeight are those of the networks' mean output and of the linear path, in the prediction.
	NetworkWeight, LinearWeight float64
	// OutOfFold has the training rows that some network held out.
	OutOfFold OutOfFold
}

// OutOfFold is what a predictor gives for training rows when the parts that learned from them are left out. These
// values are distributed much as those of new images are, so a later fit may use them where the rows' own would mislead it.
type OutOfFold struct {
	// Rows has one fold after another.
	Rows []int
	// Features and Outputs have a row for each of Rows, and are nil if there are none.
	Features, Outputs *mat.Dense
}

// Fit trains the networks and the linear model, and blends them.
func (p *Plan) Fit(ctx context.Context, d *trainer.Device) (*Fit, error) {
	if len(p.Trainings) == 0 {
		return p.fitLinearAlone(ctx)
	}
	fit, ridge := &Fit{NetworkWeight: 1}, linearFit{}
	results, err := p.train(ctx, d, func(ctx context.Context) (err error) {
		if p.Plain {
			fit.Baseline, err = Baseline(ctx, p.Task)
		} else if ridge, err = p.fitPath(ctx); err == nil {
			fit.Baseline, _, err = ridge.network(1, 1)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	fit.Network, fit.Results = arch.Network{Spec: p.Spec, Weights: results[0].Weights}, results
	if p.Plain {
		return fit, nil
	}
	return fit, p.blend(ctx, d, fit, ridge)
}

func (p *Plan) fitLinearAlone(ctx context.Context) (*Fit, error) {
	wanted := p.Rows
	if len(wanted) > maxPriorRows {
		wanted = slices.Concat(p.cut(p.groups(), []float64{maxPriorRows / float64(len(p.Rows))})...)
	}
	ridge, err := p.fitLinear(ctx, wanted, linear.Problem{Priors: []linear.Prior{linear.Flat}})
	if err != nil {
		return nil, err
	}
	network, held, err := ridge.network(1, p.Spec.Features)
	return &Fit{Network: network, Baseline: network, LinearWeight: 1, OutOfFold: OutOfFold{ridge.held, held, ridge.stacked(1).HeldOut}}, err
}

// blend replaces the fit's network with the blend of all its results and the linear path.
func (p *Plan) blend(ctx context.Context, d *trainer.Device, fit *Fit, ridge linearFit) (err error) {
	b := &blend{spec: p.Spec}
	rows, aligned, outputs, err := p.readMembers(ctx, d, b, fit.Results)
	if err != nil {
		return err
	}
	ofLinear, err := p.readLinear(ctx, d, b, ridge, rows)
	if err != nil {
		return err
	}
	b.stacking = stack([]*mat.Dense{outputs, ofLinear}, p.values(rows), p.Classes)
	if b.stacking.weights[1] == 0 {
		b.linear = nil
	}
	fit.NetworkWeight, fit.LinearWeight, outputs = b.stacking.weights[0], b.stacking.weights[1], b.stacking.apply(outputs, ofLinear)
	if b.linear == nil && len(b.members) == 1 {
		b.members[0].scaleHead(fit.NetworkWeight, b.stacking.bias)
	} else {
		if aligned, err = b.fitFeatures(aligned, outputs); err != nil {
			return err
		}
		fit.Network = b.network()
	}
	if p.Folds != nil {
		fit.OutOfFold = OutOfFold{rows, aligned, outputs}
	}
	return nil
}

// readMembers gives the blend its members, and returns the rows that they held out, with their aligned features and outputs.
func (p *Plan) readMembers(ctx context.Context, d *trainer.Device, b *blend, results []*trainer.Result) (rows []int, aligned, outputs *mat.Dense, err error) {
	features := func(m *member, rows []int) (*mat.Dense, error) {
		return layerValues(ctx, d, &m.Network, arch.FeaturesLayer, p.Data.Images, rows)
	}
	var allAligned, allOutputs []float64
	for k, t := range p.Trainings {
		m, held := member{Spec: p.Spec, Weights: results[k].Weights}, t.Validation
		if p.Folds != nil {
			held = p.Folds[k]
		}
		if k > 0 {
			// The member's own training rows align it, since the first member has memorised the others.
			sample := seq.Thin(t.Rows, trainer.MaxMonitored)
			own, err1 := features(&m, sample)
			first, err2 := features(&b.members[0], sample)
			if err := cmp.Or(err1, err2); err != nil {
				return nil, nil, nil, err
			}
			if m.align, err = procrustes(own, first); err != nil {
				return nil, nil, nil, err
			}
		}
		own, err := features(&m, held)
		if err != nil {
			return nil, nil, nil, err
		}
		aligned, outputs = m.read(own)
		b.members, rows = append(b.members, m), append(rows, held...)
		allAligned, allOutputs = append(allAligned, aligned.RawMatrix().Data...), append(allOutputs, outputs.RawMatrix().Data...)
	}
	return rows, mat.NewDense(len(rows), p.Spec.Features, allAligned), mat.NewDense(len(rows), p.Spec.Outputs, allOutputs), nil
}

// fitPath fits the ridge regressions of the linear path.
func (p *Plan) fitPath(ctx context.Context) (linearFit, error) {
	task, held := p.Task, slices.Concat(p.Folds...)
	others := slices.DeleteFunc(slices.Clone(p.Rows), isAmong(held))
	task.Rows = slices.Sorted(slices.Values(append(seq.Thin(others, max(minPathRows, int(pathShare*float64(p.Images())))), held...)))
	return task.fitLinear(ctx, held, linear.Problem{Priors: priorsFor(len(p.Rows)), Quick: true})
}

// readLinear gives the blend its linear path, and returns the path's held-out outputs for the rows.
func (p *Plan) readLinear(ctx context.Context, d *trainer.Device, b *blend, ridge linearFit, rows []int) (*mat.Dense, error) {
	if b.linear = new(ridge.stacked(len(ridge.models))); p.Folds != nil {
		place := make(map[int]int, len(ridge.held))
		for i, row := range ridge.held {
			place[row] = i
		}
		outputs := mat.NewDense(len(rows), p.Spec.Outputs, nil)
		for i, row := range rows {
			outputs.SetRow(i, b.linear.HeldOut.RawRowView(place[row]))
		}
		return outputs, nil
	}
	path, _, err := ridge.network(len(ridge.models), 1)
	if err != nil {
		return nil, err
	}
	return layerValues(ctx, d, &path, arch.OutputLayer, p.Data.Images, rows)
}
