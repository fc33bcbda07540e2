package supervised

import (
	"cmp"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/linear"
	"github.com/dcid/dcid/trainer/nn"
)

// A blend is a weighted sum of its members' mean output and a linear model's.
type blend struct {
	spec    arch.Spec
	members []member
	linear  *linear.Model // nil if it has no weight
	// stacking weights the members' mean output, and then the linear model's.
	stacking stacking
	// features takes the members' mean aligned features, which are nil without members, and the blend's outputs.
	features func(aligned, outputs *mat.Dense) *mat.Dense
}

// fitFeatures defines the blend's features from rows that its parts did not train on, and returns theirs.
//
// They are the leading principal components of the blend's outputs, beside what the members' features hold
// beyond those. The outputs are scaled to the features' total variance, so that they are never the part that is dropped.
func (b *blend) fitFeatures(aligned, outputs *mat.Dense) (*mat.Dense, error) {
	join := func(_, outputs *mat.Dense) *mat.Dense { return outputs }
	if aligned != nil {
		explained, err := analysis.Regress(outputs, aligned)
		if err != nil {
			return nil, err
		}
		scale := spread(aligned) / spread(outputs)
		join = func(aligned, outputs *mat.Dense) *mat.Dense {
			var scaled, rest mat.Dense
			scaled.Scale(scale, outputs)
			rest.Sub(aligned, explained.Apply(outputs))
			return analysis.SideBySide(&scaled, &rest)
		}
	}
	const nearlyAll = 1 - 1e-12 // A share of 1 would standardise the columns.
	pca, err := analysis.FitPCA(join(aligned, outputs), nearlyAll)
	if err != nil {
		return nil, err
	}
	for len(pca.Weights) < b.spec.Features {
		pca.Weights = append(pca.Weights, make([]float64, len(pca.Center)))
	}
	pca.Weights = pca.Weights[:b.spec.Features]
	b.features = func(aligned, outputs *mat.Dense) *mat.Dense { return pca.Apply(join(aligned, outputs)) }
	return b.features(aligned, outputs), nil
}

// spread is the norm of the centred matrix, or 1 if it is constant.
func spread(x *mat.Dense) float64 {
	_, centred := analysis.Center(x)
	return cmp.Or(mat.Norm(centred, 2), 1)
}

// apply gives the features and the outputs of rows that hold each member's features, and then the linear model's outputs.
func (b *blend) apply(joined *mat.Dense) (features, outputs *mat.Dense) {
	n, width := joined.Dims()
	var aligned *mat.Dense
	ofMembers, ofLinear := mat.NewDense(n, b.spec.Outputs, nil), mat.NewDense(n, b.spec.Outputs, nil)
	for k, m := range b.members {
		if k == 0 {
			aligned = mat.NewDense(n, b.spec.Features, nil)
		}
		own, output := m.read(analysis.TakeColumns(joined, k*b.spec.Features, (k+1)*b.spec.Features))
		floats.AddScaled(aligned.RawMatrix().Data, 1/float64(len(b.members)), own.RawMatrix().Data)
		floats.AddScaled(ofMembers.RawMatrix().Data, 1/float64(len(b.members)), output.RawMatrix().Data)
	}
	if b.linear != nil {
		ofLinear = analysis.TakeColumns(joined, width-b.spec.Outputs, width)
	}
	outputs = b.stacking.apply(ofMembers, ofLinear)
	return b.features(aligned, outputs), outputs
}

// network is the blend in the form that [arch.Blend] describes.
func (b *blend) network() arch.Network {
	n := arch.Network{Spec: b.spec}
	n.Spec.Blend = &arch.Blend{Members: len(b.members), Linear: b.linear != nil}
	for k, m := range b.members {
		n.Weights.Include(arch.MemberScope(k), m.Weights, arch.HeadScope+"/")
	}
	width := len(b.members) * b.spec.Features
	if b.linear != nil {
		width += b.spec.Outputs
		addLinear(&n.Weights, arch.LinearScope, b.linear.Weights, b.linear.Bias)
	}
	// apply is affine, so its values at 0 and at the unit vectors give its weights.
	probes := mat.NewDense(width+1, width, nil)
	for i := range width {
		probes.Set(i, i, 1)
	}
	features, outputs := b.apply(probes)
	for i, values := range []*mat.Dense{features, outputs} {
		weights, bias := analysis.TakeRows(values, seq.UpTo(width)), values.RawRowView(width)
		for row := range width {
			floats.Sub(weights.RawRowView(row), bias)
		}
		addLinear(&n.Weights, []string{arch.BlendScope, arch.HeadScope}[i], weights, bias)
	}
	return n
}

// addLinear stores the tensors of an [nn.Scope.Linear] layer.
func addLinear(w *nn.Weights, scope string, weights *mat.Dense, bias []float64) {
	in, out := weights.Dims()
	w.Trained.Append(scope+"/weight", []int{in, out}, analysis.ToFloat32(weights))
	w.Trained.Append(scope+"/bias", []int{out}, analysis.ToFloat32(mat.NewVecDense(out, bias)))
}
