package pipeline

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
)

// MaxCells limits a sweep: the sum, over stages, of the combinations that each depends on.
const MaxCells = 500_000

// An Engine plans and runs manifests.
type Engine struct {
	Kinds []Kind
	Store *store.Store
	// Jobs is the number of cores to use, and Memory the bytes that running steps
	// may ask for together. Zero takes what the machine, container or job allows.
	Jobs   int
	Memory int64
	// Backend is handed to the steps. It is in no key.
	Backend string
	// Notes are added to the origin of each artifact that the engine makes.
	Notes map[string]string
	// ItemsStored, if not nil, is called whenever a step has stored new items, which a later try would reuse.
	ItemsStored func()
	// Observer, if not nil, is told of progress.
	Observer Observer
}

// A Plan is a manifest's steps, with how far each has come. After a run, the
// caller must Close it. It is not safe for concurrent use.
type Plan struct {
	Engine   *Engine
	Manifest *manifest.Manifest
	// Steps are distinct, and each comes after its inputs.
	Steps []*Step
	// Resources is what the manifest asks of a cluster for all its stages.
	Resources Resources

	graph    *graph
	nodes    []*node
	exported []*node
	finder   *finder
	byRecipe map[store.Key]*Step

	session *store.Session
	// readOnly says why there is no session.
	readOnly error
}

// Plan checks a manifest and expands it into steps. It runs no stage. If only
// names stages, the plan has those and what they need, and exports those. A
// mistake in the manifest is a [manifest.Error].
func (e *Engine) Plan(ctx context.Context, m *manifest.Manifest, only ...string) (*Plan, error) {
	g, err := newGraph(m, e.Kinds)
	if err != nil {
		return nil, err
	}
	p := &Plan{Engine: e, Manifest: m, graph: g, finder: newFinder(ctx, e), byRecipe: map[store.Key]*Step{}}
	if p.Resources, err = decodeResources(m.Resources); err != nil {
		return nil, err
	}
	if err := p.choose(only); err != nil {
		return nil, err
	}
	if err := p.count(); err != nil {
		return nil, err
	}
	var faults []error
	for _, n := range p.nodes {
		if slices.ContainsFunc(n.inputs, func(input *node) bool { return input.steps == nil }) {
			continue
		}
		faults = append(faults, p.expand(ctx, n))
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return p, errors.Join(faults...)
}

// choose settles which stages the plan has, and which of them it exports.
func (p *Plan) choose(only []string) (err error) {
	if p.nodes, err = order(p.graph.nodes); err != nil {
		return err
	}
	if p.exported, err = p.graph.exported(p.Manifest.Export); err != nil || len(only) == 0 {
		return err
	}
	names := make([]*manifest.Value, len(only))
	for i, name := range only {
		names[i] = manifest.Text(name)
	}
	if p.exported, err = p.graph.named(names, "--only"); err != nil {
		return err
	}
	p.nodes, err = order(p.exported)
	return err
}

// count finds the combinations of each stage, so that a sweep that is too large
// is refused before any of it is built.
func (p *Plan) count() error {
	distinct := map[manifest.AxisSet][]manifest.Combination{}
	cells := 0
	for _, n := range p.nodes {
		for _, input := range n.inputs {
			n.axes |= input.axes &^ n.over
		}
		for _, axes := range []manifest.AxisSet{n.axes, n.axes | n.over} {
			if distinct[axes] == nil {
				distinct[axes] = p.graph.sweep.Distinct(axes)
			}
		}
		n.combinations = distinct[n.axes]
		if cells += len(distinct[n.axes|n.over]); cells > MaxCells {
			return n.Place.Errorf("the sweep has more than %d steps by this stage; split the study, or narrow it with `where`", MaxCells)
		}
	}
	return nil
}

// expand makes a stage's step for each of its combinations.
func (p *Plan) expand(ctx context.Context, n *node) error {
	sweep := p.graph.sweep
	members := map[manifest.Combination][]manifest.Combination{}
	if n.over != 0 {
		for _, c := range sweep.Distinct(n.axes | n.over) {
			cell := sweep.Project(c, n.axes)
			members[cell] = append(members[cell], c)
		}
	}
	steps := make(map[manifest.Combination]*Step, len(n.combinations))
	for _, c := range n.combinations {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		pooled := members[c]
		if n.over == 0 {
			pooled = []manifest.Combination{c}
		}
		step, err := p.build(n, c, pooled)
		if err != nil {
			return err
		}
		if same, ok := p.byRecipe[step.Recipe]; ok {
			step = same
		} else {
			p.Steps, p.byRecipe[step.Recipe] = append(p.Steps, step), step
		}
		steps[c] = step
	}
	n.steps = steps
	return nil
}

// build makes the step of one cell. Its inputs are taken for each of the members,
// which differ in the axes that the stage pools.
func (p *Plan) build(n *node, c manifest.Combination, members []manifest.Combination) (*Step, error) {
	written, err := p.graph.sweep.Scope(c).Substitute(n.Settings)
	if err != nil {
		return nil, err
	}
	settings := reflect.New(reflect.TypeOf(n.kind.Settings).Elem())
	step := &Step{
		Kind: n.kind, Stage: n.Name, Values: p.values(c, n.axes), Resources: n.resources, State: Waiting,
		plan: p, stage: settings.Interface().(Stage), written: written, pooled: n.over != 0,
	}
	d := &decoder{finder: p.finder}
	if err := d.structure(n.kind.Name, written, settings.Elem()); err != nil {
		return nil, err
	}
	for _, s := range n.kind.Describe() {
		if s.edge {
			if err := p.link(step, n, s, settings.Elem().FieldByIndex(s.index), members); err != nil {
				return nil, err
			}
		}
	}
	if err := step.check(d); err != nil {
		return nil, err
	}
	step.settings, step.sources = canonicalSettings(settings.Elem()), d.sources
	if identity, ok := d.addedIdentity(); ok {
		step.settings[addedFiles] = identity
	}
	step.Recipe = step.recipe()
	return step, nil
}

func (p *Plan) values(c manifest.Combination, axes manifest.AxisSet) []AxisValue {
	var values []AxisValue
	for i, axis := range p.graph.sweep.Axes {
		if axes.Has(i) {
			values = append(values, AxisValue{axis.Name, axis.Values[p.graph.sweep.Index(c, i)].Label()})
		}
	}
	return values
}

// link joins an edge to the steps that it names.
func (p *Plan) link(step *Step, n *node, s *Setting, field reflect.Value, members []manifest.Combination) error {
	if FormOf(s.Type) == FormInput {
		single := inputOf(field)
		if single == nil || single.written == nil {
			return nil
		}
		for _, c := range members[1:] {
			if p.stepOf(single, c) != p.stepOf(single, members[0]) {
				return single.written.Place.Errorf("%s takes one input, and %q differs across `over`", s.Name, single.written.Text)
			}
		}
		return step.addEdge(s, single, p.stepOf(single, members[0]))
	}
	var list Inputs
	for _, c := range members {
		for i := range field.Len() {
			name := inputOf(field.Index(i))
			in := &Input{Label: name.Label, Over: p.values(c, n.over), written: name.written}
			list = append(list, in)
			if err := step.addEdge(s, in, p.stepOf(in, c)); err != nil {
				return err
			}
		}
	}
	setInputs(field, list)
	return nil
}

func (p *Plan) stepOf(in *Input, c manifest.Combination) *Step {
	n := p.graph.byName[in.written.Text]
	return n.steps[p.graph.sweep.Project(c, n.axes)]
}

func (s *Step) addEdge(setting *Setting, in *Input, from *Step) error {
	in.from, in.reads = from, slices.Clone(setting.reads)
	if len(setting.Accepts) > 0 && !slices.ContainsFunc(setting.Accepts, in.Is) {
		return in.written.Place.Errorf("%s takes a stage that runs %s, and %q runs %s",
			setting.Name, strings.Join(Makers(s.plan.Engine.Kinds, setting.Accepts), " or "), in.written.Text, from.Kind.Name)
	}
	s.edges = append(s.edges, edge{setting, in})
	s.pooled = s.pooled || from.pooled
	return nil
}

// Makers names the kinds that make any of the sorts.
func Makers(kinds []Kind, sorts []string) []string {
	var names []string
	for _, kind := range kinds {
		if slices.ContainsFunc(kind.Makes, func(sort string) bool { return slices.Contains(sorts, sort) }) {
			names = append(names, kind.Name)
		}
	}
	return names
}

func (s *Step) check(d *decoder) error {
	if checker, ok := s.stage.(Checker); ok {
		check := &Check{step: s, decoder: d}
		if err := Guard(func() error { return checker.Check(check) }); err != nil {
			if _, blamed := errors.AsType[*SettingError](err); blamed {
				return s.locate(err)
			}
			return &manifest.Error{Place: s.written.Place, Err: fmt.Errorf("%s: %w", s, err)}
		}
	}
	for _, e := range s.edges {
		slices.Sort(e.reads)
		e.reads = slices.Compact(e.reads)
	}
	return nil
}

// Step finds a step by its recipe, or is nil.
func (p *Plan) Step(recipe store.Key) *Step { return p.byRecipe[recipe] }

// Count is the number of steps in a state.
func (p *Plan) Count(state State) (n int) {
	for _, step := range p.Steps {
		if step.State == state {
			n++
		}
	}
	return n
}
