package pipeline

import (
	"encoding"
	"reflect"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/suggest"
)

// A decoder fills a step's settings struct from the manifest.
type decoder struct {
	finder *finder
	// sources gathers the files that the settings name.
	sources []sourceSet
}

// structure fills a struct from a mapping. Its errors call the struct's owner what.
func (d *decoder) structure(what string, v *manifest.Value, out reflect.Value) error {
	settings := SettingsOf(out.Type())
	if err := checkNames(what, v, settings); err != nil {
		return err
	}
	for _, s := range settings {
		value := givenOrDefault(s, v)
		if value == nil && s.Required {
			place := v.Place
			if null := v.Get(s.Name); null != nil {
				place = null.Place
			}
			return place.Errorf("%s needs %s: %s", what, s.Name, s.Help)
		}
		if value == nil {
			continue
		}
		if err := d.value(s, value, out.FieldByIndex(s.index)); err != nil {
			return err
		}
	}
	return nil
}

func checkNames(what string, v *manifest.Value, settings []*Setting) error {
	if v.Shape != manifest.Mapping {
		return v.Place.Errorf("%s must be a mapping, and is %s", what, v.Describe())
	}
	for _, f := range v.Fields {
		if slices.ContainsFunc(settings, func(s *Setting) bool { return s.Name == f.Name }) {
			continue
		}
		if _, isNumber := manifest.Text(f.Name).Float(); isNumber && f.Value.Shape == manifest.Null {
			return f.Place.Errorf("%s: a stray %s; write numbers as 0.25 and 64000, and lists in [brackets]", what, f.Name)
		}
		names := make([]string, len(settings))
		for i, s := range settings {
			names[i] = s.Name
		}
		unknown := suggest.Unknown("setting", f.Name, names)
		if f.Value.Shape == manifest.Null {
			return f.Place.Errorf("%s: %w; if it belongs to the value before it, put a list in [brackets] and other commas in quotes", what, unknown)
		}
		return f.Place.Errorf("%s: %w", what, unknown)
	}
	return nil
}

// givenOrDefault is the setting's value in a mapping, or its default, or nil.
func givenOrDefault(s *Setting, mapping *manifest.Value) *manifest.Value {
	for _, v := range []*manifest.Value{mapping.Get(s.Name), s.Default} {
		if v != nil && v.Shape != manifest.Null {
			return v
		}
	}
	return nil
}

func (d *decoder) value(s *Setting, v *manifest.Value, out reflect.Value) error {
	switch FormOf(out.Type()) {
	case FormPointer:
		out.Set(reflect.New(out.Type().Elem()))
		return d.value(s, v, out.Elem())
	case FormList:
		return d.list(s, v, out)
	case FormMap:
		return d.mapping(s, v, out)
	case FormStruct:
		return d.structure(s.Name, v, out)
	case FormInputs:
		inputs, err := decodeInputs(s, v)
		setInputs(out, inputs)
		return err
	default:
		return d.scalar(s, v, out)
	}
}

func (d *decoder) scalar(s *Setting, v *manifest.Value, out reflect.Value) (err error) {
	if v.Shape != manifest.Scalar {
		return notScalar(s, v)
	}
	if FormOf(out.Type()) == FormInput {
		setInput(out, &Input{written: v})
		return nil
	}
	switch target := out.Addr().Interface().(type) {
	case *File:
		*target, err = d.file(s, v)
	case *Pattern:
		*target, err = d.pattern(s, v)
	case encoding.TextUnmarshaler:
		if err := target.UnmarshalText([]byte(v.Text)); err != nil {
			return v.Place.Errorf("%s: %w", s.Name, err)
		}
	default:
		return decodePlain(s, v, out)
	}
	return err
}

func notScalar(s *Setting, v *manifest.Value) error {
	advice := ""
	if v.Shape == manifest.Mapping {
		advice = "; text that starts with { or has a colon and a space needs quotes"
	}
	return v.Place.Errorf("%s must be a single value, and is %s%s", s.Name, v.Describe(), advice)
}

func decodePlain(s *Setting, v *manifest.Value, out reflect.Value) error {
	wrong := func(want string) error { return v.Place.Errorf("%s must be %s, and is %s", s.Name, want, v.Describe()) }
	switch FormOf(out.Type()) {
	case FormBool:
		value, ok := v.Bool()
		if !ok {
			return wrong("true or false")
		}
		out.SetBool(value)
		return nil
	case FormInteger:
		n, ok := v.Int()
		switch {
		case ok && out.CanInt() && !out.OverflowInt(n):
			out.SetInt(n)
		case ok && out.CanUint() && n >= 0 && !out.OverflowUint(uint64(n)):
			out.SetUint(uint64(n))
		case out.CanUint():
			return wrong("a whole number, at least 0")
		default:
			return wrong("a whole number")
		}
		return checkBounds(s, v, float64(n))
	case FormNumber:
		x, ok := v.Float()
		if !ok {
			return wrong("a number such as 0.25")
		}
		out.SetFloat(x)
		return checkBounds(s, v, x)
	default:
		return decodeText(s, v, out)
	}
}

func checkBounds(s *Setting, v *manifest.Value, x float64) error {
	for _, bound := range s.Bounds {
		if !bound.admits(x) {
			return v.Place.Errorf("%s must be %s, and is %s", s.Name, s.Range(), v.Text)
		}
	}
	return nil
}

func decodeText(s *Setting, v *manifest.Value, out reflect.Value) error {
	text := v.Text
	if enum := s.Enum(); len(enum) > 0 {
		i := slices.IndexFunc(enum, func(allowed string) bool { return strings.EqualFold(allowed, text) })
		if i < 0 {
			return v.Place.Errorf("%s: %w", s.Name, suggest.Unknown("value", text, enum))
		}
		text = enum[i]
	}
	out.SetString(text)
	return nil
}

func (d *decoder) list(s *Setting, v *manifest.Value, out reflect.Value) error {
	items := v.AsList()
	if err := checkLength(s, v, len(items)); err != nil {
		return err
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.value(s, item, out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func checkLength(s *Setting, v *manifest.Value, n int) error {
	if n < s.MinLength || n > s.MaxLength {
		return v.Place.Errorf("%s must be a list of %s values, and has %d", s.Name, s.Length(), n)
	}
	return nil
}

func (d *decoder) mapping(s *Setting, v *manifest.Value, out reflect.Value) error {
	if v.Shape != manifest.Mapping {
		return v.Place.Errorf("%s must be a mapping such as {name: value}, and is %s", s.Name, v.Describe())
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, f := range v.Fields {
		item := reflect.New(out.Type().Elem()).Elem()
		if err := d.value(s, f.Value, item); err != nil {
			return err
		}
		out.SetMapIndex(reflect.ValueOf(f.Name).Convert(out.Type().Key()), item)
	}
	return nil
}

// decodeInputs reads the stages that an edge names, with their labels.
func decodeInputs(s *Setting, v *manifest.Value) (Inputs, error) {
	var inputs Inputs
	if v.Shape == manifest.Mapping {
		for _, f := range v.Fields {
			inputs = append(inputs, &Input{Label: f.Name, written: f.Value})
		}
	} else {
		for _, item := range v.AsList() {
			inputs = append(inputs, &Input{written: item})
		}
	}
	for _, in := range inputs {
		if in.written.Shape != manifest.Scalar {
			return nil, in.written.Place.Errorf("%s must name stages, and has %s", s.Name, in.written.Describe())
		}
	}
	if len(inputs) == 0 && s.Required {
		return nil, v.Place.Errorf("%s must name at least one stage", s.Name)
	}
	return inputs, checkLength(s, v, len(inputs))
}
