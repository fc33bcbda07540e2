package manifest

import (
	"regexp"
	"strings"

	"github.com/dcid/dcid/pipeline/suggest"
)

const identifier = `[\pL_][\pL\pN_]*`

var (
	variableName = regexp.MustCompile(`^` + identifier + `$`)
	// reference matches $$, $name.field… or ${name.field…}.
	reference = regexp.MustCompile(`\$(?:\$|` + identifier + `(?:\.` + identifier + `)*|\{[^}]*\})`)
)

// A Scope gives the values of parameters and axes.
type Scope struct {
	// Lookup finds a name's value, or nil if there is none.
	Lookup func(name string) (*Value, error)
	// Names lists the names, for suggestions.
	Names []string
	// Keep names those whose references stay as they are. If it is not nil, the
	// result is fit for another substitution.
	Keep map[string]bool
}

// Substitute replaces the references in a value. A scalar that is one reference
// becomes that value, whatever its shape.
func (s *Scope) Substitute(v *Value) (*Value, error) {
	if v.Shape == Scalar {
		return s.scalar(v)
	}
	out := *v
	out.Items, out.Fields = make([]*Value, len(v.Items)), make([]Field, len(v.Fields))
	var err error
	for i, item := range v.Items {
		if out.Items[i], err = s.Substitute(item); err != nil {
			return nil, err
		}
	}
	for i, f := range v.Fields {
		if f.Value, err = s.Substitute(f.Value); err != nil {
			return nil, err
		}
		out.Fields[i] = f
	}
	return &out, nil
}

func (s *Scope) scalar(v *Value) (*Value, error) {
	if v.literal || !strings.Contains(v.Text, "$") {
		return v, nil
	}
	out := *v
	out.literal = s.Keep == nil
	var text strings.Builder
	done := 0
	for _, span := range reference.FindAllStringIndex(v.Text, -1) {
		written := v.Text[span[0]:span[1]]
		text.WriteString(s.escape(v.Text[done:span[0]]))
		done = span[1]
		if written == "$$" {
			text.WriteString(s.escape("$"))
			continue
		}
		value, rest, err := s.resolve(written, v.Place)
		switch {
		case err != nil:
			return nil, err
		case value == nil:
			text.WriteString(rest)
			continue
		case written == v.Text && rest == "":
			return value, nil
		case value.Shape != Scalar:
			return nil, v.Place.Errorf("%s is %s, which cannot stand inside text%s", written, value.Describe(), setAdvice(written, value))
		case span[0] == 0:
			out.Folder = value.Folder
		}
		if text.WriteString(s.escape(value.Text) + rest); text.Len() > MaxBytes {
			return nil, v.Place.Errorf("with its parameters written out, the text is longer than %d bytes", MaxBytes)
		}
	}
	out.Text = text.String() + s.escape(v.Text[done:])
	return &out, nil
}

func setAdvice(written string, value *Value) string {
	if value.Shape != Null {
		return ""
	}
	name, _, _ := splitReference(written)
	return "; give it a value with --set " + name + "=…"
}

func (s *Scope) escape(text string) string {
	if s.Keep == nil {
		return text
	}
	return strings.ReplaceAll(text, "$", "$$")
}

// resolve finds what a reference stands for, and the text at its end that is no
// part of it, as in $name.csv. For a kept name there is only text.
func (s *Scope) resolve(written string, place Place) (value *Value, rest string, err error) {
	name, fields, braced := splitReference(written)
	if s.Keep[name] {
		if !braced && len(fields) == 0 {
			written = "${" + name + "}" // A parameter's text may come to follow it.
		}
		return nil, written, nil
	}
	if value, err = s.Lookup(name); err != nil {
		return nil, "", err
	}
	if value == nil {
		return nil, "", place.Errorf("%w (write $$ for a dollar sign)", suggest.Unknown("parameter or axis", name, s.Names))
	}
	for i, field := range fields {
		if value.Shape != Mapping && !braced {
			return value, "." + strings.Join(fields[i:], "."), nil
		}
		if field, err = s.fieldName(field, place); err != nil {
			return nil, "", err
		}
		inner := value.Get(field)
		if inner == nil {
			return nil, "", place.Errorf("in $%s: %w", name, suggest.Unknown("field", field, value.Names()))
		}
		value = inner
	}
	return value, "", nil
}

// fieldName is a field as it is written, or the text of a parameter that stands for it, as in ${sizes.$size}.
func (s *Scope) fieldName(written string, place Place) (string, error) {
	name, indirect := strings.CutPrefix(written, "$")
	if !indirect {
		return written, nil
	}
	value, err := s.Lookup(name)
	if err != nil {
		return "", err
	}
	if value == nil || value.Shape != Scalar {
		return "", place.Errorf("%s names a field, so it must be a parameter with one value", written)
	}
	return value.Text, nil
}

func splitReference(written string) (name string, fields []string, braced bool) {
	path := strings.Split(strings.Trim(written, "${}"), ".")
	return path[0], path[1:], strings.HasPrefix(written, "${")
}

// References calls found with the name of each parameter or axis in a value.
func (v *Value) References(found func(name string, place Place)) {
	if v.Shape == Scalar && !v.literal {
		for _, written := range reference.FindAllString(v.Text, -1) {
			if name, _, _ := splitReference(written); written != "$$" {
				found(name, v.Place)
			}
		}
	}
	for _, item := range v.Items {
		item.References(found)
	}
	for _, f := range v.Fields {
		f.Value.References(found)
	}
}

// Leader is the name of the reference that a scalar starts with, if any.
func (v *Value) Leader() string {
	span := reference.FindStringIndex(v.Text)
	if v.literal || span == nil || span[0] != 0 {
		return ""
	}
	name, _, _ := splitReference(v.Text[:span[1]])
	return name
}

// checkSize refuses a value that aliases or parameters have blown up. The budget
// is the number of values still allowed; long text counts as several.
func (v *Value) checkSize(depth int, budget *int) error {
	if depth > MaxDepth {
		return tooDeep(v.Place)
	}
	if *budget -= 1 + len(v.Text)/100; *budget < 0 {
		return v.Place.Errorf("with its parameters written out, the manifest has more than %d values", MaxValues)
	}
	for _, item := range v.Items {
		if err := item.checkSize(depth+1, budget); err != nil {
			return err
		}
	}
	for _, f := range v.Fields {
		if err := f.Value.checkSize(depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
