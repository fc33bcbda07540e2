package pipeline

import (
	"errors"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/suggest"
)

// A node is a stage in the graph of stages, before the sweep is expanded.
type node struct {
	manifest.Stage
	kind      *Kind
	resources Resources
	// inputs are the stages that it reads in any combination.
	inputs []*node
	// over are the axes that it pools, and axes those that its result depends on.
	over, axes manifest.AxisSet

	// combinations are the distinct projections of the sweep onto axes.
	combinations []manifest.Combination
	steps        map[manifest.Combination]*Step
}

// A graph is a manifest's stages, joined by their edges.
type graph struct {
	sweep  *manifest.Sweep
	nodes  []*node
	byName map[string]*node
}

func newGraph(m *manifest.Manifest, kinds []Kind) (*graph, error) {
	sweep, err := m.Sweep()
	if err != nil {
		return nil, err
	}
	g := &graph{sweep: sweep, byName: map[string]*node{}}
	for _, stage := range m.Stages {
		n := &node{Stage: stage}
		g.nodes, g.byName[stage.Name] = append(g.nodes, n), n
	}
	var faults []error
	for _, n := range g.nodes {
		faults = append(faults, g.read(n, kinds))
	}
	return g, errors.Join(faults...)
}

// read finds a stage's kind, axes and inputs.
func (g *graph) read(n *node, kinds []Kind) (err error) {
	if n.kind, err = FindKind(kinds, n.Run.Text); err != nil {
		return n.Run.Place.Errorf("%w", err)
	}
	if err := checkNames(n.kind.Name, n.Settings, n.kind.Describe()); err != nil {
		return err
	}
	if n.resources, err = decodeResources(n.Resources); err != nil {
		return err
	}
	if err := g.readAxes(n); err != nil {
		return err
	}
	for _, s := range n.kind.Describe() {
		if v := n.Settings.Get(s.Name); v != nil && s.edge {
			if err := g.readEdge(n, s, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *graph) readAxes(n *node) (err error) {
	for _, name := range n.Over {
		axis := g.sweep.Find(name.Text)
		if axis < 0 {
			var names []string
			for _, axis := range g.sweep.Axes {
				names = append(names, axis.Name)
			}
			return name.Place.Errorf("over: %w", suggest.Unknown("axis", name.Text, names))
		}
		n.over |= 1 << axis
	}
	takesMany := slices.ContainsFunc(n.kind.Describe(), func(s *Setting) bool { return FormOf(s.Type) == FormInputs })
	if n.over != 0 && !takesMany {
		return n.Over[0].Place.Errorf("%s takes one stage for each input, so it cannot have `over`", n.kind.Name)
	}
	n.axes = g.axesIn(n.Settings)
	n.Settings.References(func(name string, place manifest.Place) {
		if n.over.Has(g.sweep.Find(name)) {
			err = place.Errorf("$%s has no one value in a stage that runs over it", name)
		}
	})
	return err
}

func (g *graph) axesIn(v *manifest.Value) (set manifest.AxisSet) {
	v.References(func(name string, _ manifest.Place) { set |= 1 << g.sweep.Find(name) })
	return set
}

func (g *graph) readEdge(n *node, s *Setting, written *manifest.Value) error {
	combinations := []manifest.Combination{0}
	if axes := g.axesIn(written); axes != 0 {
		combinations = g.sweep.Distinct(axes)
	}
	for _, c := range combinations {
		v, err := g.sweep.Scope(c).Substitute(written)
		if err != nil {
			return err
		}
		if v.Shape == manifest.Null {
			continue
		}
		inputs, err := decodeInputs(s, v)
		if err != nil {
			return err
		}
		for _, in := range inputs {
			from, err := g.find(in.written.Text)
			if err != nil {
				return in.written.Place.Errorf("%s: %w", s.Name, err)
			}
			if !slices.Contains(n.inputs, from) {
				n.inputs = append(n.inputs, from)
			}
		}
	}
	return nil
}

func (g *graph) find(name string) (*node, error) {
	if n, ok := g.byName[name]; ok {
		return n, nil
	}
	names := make([]string, len(g.nodes))
	for i, n := range g.nodes {
		names[i] = n.Name
	}
	return nil, suggest.Unknown("stage", name, names)
}

// order lists the targets and the stages that they need, each after its inputs.
func order(targets []*node) ([]*node, error) {
	var sorted, path []*node
	done, open := map[*node]bool{}, map[*node]bool{}
	var visit func(n *node) error
	visit = func(n *node) error {
		if done[n] {
			return nil
		}
		if open[n] {
			return cycleError(append(path[slices.Index(path, n):], n))
		}
		open[n], path = true, append(path, n)
		for _, input := range n.inputs {
			if err := visit(input); err != nil {
				return err
			}
		}
		done[n], path, sorted = true, path[:len(path)-1], append(sorted, n)
		return nil
	}
	for _, n := range targets {
		if err := visit(n); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

func cycleError(cycle []*node) error {
	names := make([]string, len(cycle))
	for i, n := range cycle {
		names[i] = n.Name
	}
	return cycle[0].Place.Errorf("the stages form a cycle: %s", strings.Join(names, " reads "))
}

// exported lists the stages that `export` names, or else those that no stage reads.
func (g *graph) exported(export *manifest.Value) ([]*node, error) {
	if export == nil {
		read := map[*node]bool{}
		for _, n := range g.nodes {
			for _, input := range n.inputs {
				read[input] = true
			}
		}
		return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return read[n] }), nil
	}
	return g.named(export.AsList(), "export")
}

func (g *graph) named(names []*manifest.Value, what string) ([]*node, error) {
	var nodes []*node
	for _, name := range names {
		n, err := g.find(name.Text)
		if err != nil {
			return nil, name.Place.Errorf("%s: %w", what, err)
		}
		if !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

// FindKind finds a kind by its name.
func FindKind(kinds []Kind, name string) (*Kind, error) {
	names := make([]string, len(kinds))
	for i := range kinds {
		if names[i] = kinds[i].Name; strings.EqualFold(names[i], name) {
			return &kinds[i], nil
		}
	}
	return nil, suggest.Unknown("kind of stage", name, names)
}
