package arch

// Tuned is the spec of a network that starts as this one, with a new head. Its layers up to the one
// named frozen, if any, stay as they are. A blend gives its first member, whose inner layers it has.
func (n *Network) Tuned(frozen string) Spec {
	spec, weights := n.Spec, n.Weights
	if spec.Blend != nil {
		spec.Blend, weights = nil, weights.Part(MemberScope(0))
	}
	if spec.Imported != nil {
		spec.Imported = new(*spec.Imported)
		spec.Imported.Output, spec.Imported.UnitPixels = nil, false
	}
	if spec.Frozen, spec.Start = frozen, nil; weights.Trained.Size()+weights.Running.Size() > 0 {
		spec.Start = &weights
	}
	return spec
}
