package supervised

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// A member is one of the networks of a blend.
type member struct {
	arch.Network
	// align takes its features to the first member's coordinates, and is nil for the first.
	align func(features *mat.Dense) *mat.Dense
}

func layerValues(ctx context.Context, d *trainer.Device, n *arch.Network, layer string, set images.Set, rows []int) (*mat.Dense, error) {
	var values []float32
	if err := d.Extract(ctx, n, arch.Tap{Layer: layer}, set, rows, trainer.Collect(&values)); err != nil {
		return nil, err
	}
	return analysis.FromFloat32(values, len(rows)), nil
}

func (m member) head(tensor string) []float32 {
	return m.Weights.Trained.Under(arch.HeadScope + "/" + tensor)
}

// scaleHead multiplies the member's outputs by a weight and adds a bias, in place.
func (m member) scaleHead(weight float64, bias []float64) {
	weights, own := m.head("weight"), m.head("bias")
	for i := range weights {
		weights[i] *= float32(weight)
	}
	for i := range own {
		own[i] = own[i]*float32(weight) + float32(bias[i])
	}
}

// read gives the aligned features and the outputs, from the member's own features.
func (m member) read(features *mat.Dense) (aligned, outputs *mat.Dense) {
	outputs = affine(features, analysis.FromFloat32(m.head("weight"), m.Spec.Features), analysis.FromFloat32(m.head("bias"), 1).RawRowView(0))
	if m.align == nil {
		return features, outputs
	}
	return m.align(features), outputs
}

// procrustes finds the rotation, scale and shift that take the rows of x nearest to those
// of target, with the same total variance. A regression would shrink weak directions away.
func procrustes(x, target *mat.Dense) (func(*mat.Dense) *mat.Dense, error) {
	meanX, centredX := analysis.Center(x)
	meanTarget, centredTarget := analysis.Center(target)
	var cross, u, v, rotation mat.Dense
	cross.Mul(centredX.T(), centredTarget)
	var svd mat.SVD
	if !svd.Factorize(&cross, mat.SVDThin) {
		return nil, errors.New("the networks' features are not finite: lower `rate`")
	}
	svd.UTo(&u)
	svd.VTo(&v)
	rotation.Mul(&u, v.T())
	rotation.Scale(cmp.Or(mat.Norm(centredTarget, 2), 1)/cmp.Or(mat.Norm(centredX, 2), 1), &rotation)
	floats.Sub(meanTarget, affine(mat.NewDense(1, len(meanX), meanX), &rotation, nil).RawRowView(0))
	return func(x *mat.Dense) *mat.Dense { return affine(x, &rotation, meanTarget) }, nil
}

// affine is x·weights with the bias, if any, added to each row.
func affine(x, weights *mat.Dense, bias []float64) *mat.Dense {
	var y mat.Dense
	y.Mul(x, weights)
	if bias != nil {
		for i := range y.RawMatrix().Rows {
			floats.Add(y.RawRowView(i), bias)
		}
	}
	return &y
}
