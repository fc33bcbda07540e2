package pipeline

import (
	"slices"

	"github.com/dcid/dcid/pipeline/manifest"
)

// Resolved is the manifest with its overrides, parameters and defaults written
// out. From any folder, it plans the same steps and exports the same stages.
func (p *Plan) Resolved() []byte {
	m := *p.Manifest
	m.Axes, m.Stages, m.Export = slices.Clone(m.Axes), nil, &manifest.Value{Shape: manifest.List}
	for _, n := range p.nodes {
		stage := n.Stage
		stage.Settings = &manifest.Value{Shape: manifest.Mapping}
		for _, s := range n.kind.Describe() {
			v := givenOrDefault(s, n.Settings)
			if v == nil {
				continue
			}
			if form := FormOf(s.Innermost()); form == FormFile || form == FormPattern {
				v = p.anchor(&m, v)
			}
			stage.Settings.Fields = append(stage.Settings.Fields, manifest.Field{Name: s.Name, Value: v})
		}
		m.Stages = append(m.Stages, stage)
	}
	for _, n := range p.exported {
		m.Export.Items = append(m.Export.Items, manifest.Text(n.Name))
	}
	return m.YAML()
}

// anchor frees the paths in a setting from the working folder. Where an axis
// starts a path, it is the axis's values that say what the path starts from.
func (p *Plan) anchor(m *manifest.Manifest, v *manifest.Value) *manifest.Value {
	if v.Shape == manifest.List {
		list := &manifest.Value{Shape: manifest.List}
		for _, item := range v.Items {
			list.Items = append(list.Items, p.anchor(m, item))
		}
		return list
	}
	axis := p.graph.sweep.Find(v.Leader())
	if axis < 0 {
		return m.Anchored(v)
	}
	m.Axes[axis].Values = m.Anchored(&manifest.Value{Items: p.Manifest.Axes[axis].Values}).Items
	return v
}
