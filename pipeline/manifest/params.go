package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// params writes out parameters, which may refer to each other in any order.
type params struct {
	written  *Value
	resolved map[string]*Value
	open     map[string]bool
	axes     map[string]bool
	used     map[string]bool
	names    []string
	// budget is the number of values that may still be written out.
	budget int
}

func newParams(written, matrix *Value) (*params, error) {
	p := &params{
		written: written, resolved: map[string]*Value{}, open: map[string]bool{}, axes: map[string]bool{}, used: map[string]bool{},
		names: slices.Concat(written.Names(), matrix.Names()), budget: MaxValues,
	}
	for _, f := range slices.Concat(written.Fields, matrix.Fields) {
		if !variableName.MatchString(f.Name) {
			return nil, f.Place.Errorf("the name %q must start with a letter, and have only letters, digits and _", f.Name)
		}
	}
	for _, f := range matrix.Fields {
		if written.Get(f.Name) != nil {
			return nil, f.Place.Errorf("%q is both a parameter and an axis; remove one", f.Name)
		}
		p.axes[f.Name] = true
	}
	return p, nil
}

func (p *params) lookup(name string) (*Value, error) {
	written := p.written.Get(name)
	if value, done := p.resolved[name]; done || written == nil {
		return value, nil
	}
	if p.open[name] {
		return nil, written.Place.Errorf("the parameter %q refers to itself", name)
	}
	p.open[name] = true
	value, err := p.constant(written)
	if value == nil {
		value = &Value{Place: written.Place}
	}
	p.resolved[name] = value
	return value, err
}

func (p *params) all() ([]Field, error) {
	fields := slices.Clone(p.written.Fields)
	for i, f := range fields {
		var err error
		if fields[i].Value, err = p.lookup(f.Name); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// constant writes out a value in which no axis may stand. Null becomes nil.
func (p *params) constant(v *Value) (*Value, error) {
	var misplaced error
	v.References(func(name string, place Place) {
		if p.axes[name] {
			misplaced = place.Errorf("the axis %q can stand only in a stage's settings and in `where`", name)
		}
	})
	if misplaced != nil {
		return nil, misplaced
	}
	out, err := p.substitute(v, nil)
	if err != nil || out.Shape == Null {
		return nil, err
	}
	return out, nil
}

func (p *params) substitute(v *Value, keep map[string]bool) (*Value, error) {
	use := func(name string) (*Value, error) {
		p.used[name] = true
		return p.lookup(name)
	}
	out, err := (&Scope{Lookup: use, Names: p.names, Keep: keep}).Substitute(v)
	if err != nil {
		return nil, err
	}
	if err := out.checkSize(0, &p.budget); err != nil {
		return nil, err
	}
	out.References(func(axis string, _ Place) { p.used[axis] = true })
	return out, nil
}

// warnings names the axes and the overridden parameters that change nothing, since
// their user expects them to.
func (p *params) warnings(m *Manifest) (warnings []string) {
	for _, axis := range m.Axes {
		if !p.used[axis.Name] && len(axis.Values) > 1 {
			warnings = append(warnings, fmt.Sprintf("%s: no stage uses $%s, so all its values give the same steps", axis.Place, axis.Name))
		}
	}
	for _, f := range p.written.Fields {
		overridden := f.Value.Place.Line == 0
		if overridden && !p.used[f.Name] && (m.Where == nil || !strings.Contains(m.Where.Text, f.Name)) {
			warnings = append(warnings, fmt.Sprintf("%s: nothing uses $%s, so this changes nothing", f.Value.Place, f.Name))
		}
	}
	return warnings
}

func (p *params) axis(f Field) (Axis, error) {
	list, err := p.constant(f.Value)
	if err != nil {
		return Axis{}, err
	}
	if list == nil || len(list.AsList()) == 0 {
		return Axis{}, f.Place.Errorf("the axis %q has no values", f.Name)
	}
	if list.Shape == Scalar && !list.Quoted && len(splitAtCommas(list.Text)) > 1 {
		return Axis{}, list.Place.Errorf("write the axis %q as a list, [%s], or put its one value in quotes", f.Name, list.Text)
	}
	seen := map[any]bool{}
	for _, value := range list.AsList() {
		identity := value.Label()
		if n, whole := identity.(int64); whole && int64(float64(n)) == n {
			identity = float64(n)
		}
		if seen[identity] {
			return Axis{}, value.Place.Errorf("the axis %q has the value %s twice", f.Name, value)
		}
		seen[identity] = true
	}
	return Axis{f.Name, f.Place, list.AsList()}, nil
}

func (p *params) stage(f Field) (Stage, error) {
	stage := Stage{Name: f.Name, Place: f.Place}
	if f.Value.Shape != Mapping {
		return stage, f.Place.Errorf("the stage %q must be a mapping such as {run: KIND, …}, and is %s", f.Name, f.Value.Describe())
	}
	settings := &Value{Shape: Mapping, Place: f.Place}
	var over *Value
	own := map[string]**Value{"run": &stage.Run, "over": &over, "resources": &stage.Resources}
	var err error
	for _, field := range f.Value.Fields {
		if target, ok := own[field.Name]; !ok {
			settings.Fields = append(settings.Fields, field)
		} else if *target, err = p.constant(field.Value); err != nil {
			return stage, err
		}
	}
	if stage.Run == nil || stage.Run.Shape != Scalar {
		return stage, f.Place.Errorf("the stage %q needs `run: KIND`; `dcid stages` lists the kinds", f.Name)
	}
	if over != nil {
		stage.Over = over.AsList()
	}
	stage.Settings, err = p.substitute(settings, p.axes)
	return stage, err
}
