package manifest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// plain matches text that needs no quotes anywhere in YAML.
var plain = regexp.MustCompile(`^[-+]?[\pL\pN_./][\pL\pN_./+-]*$`)

// Text makes a scalar in which $ is only a character.
func Text(text string) *Value { return &Value{Shape: Scalar, Text: text, literal: true} }

// Label is the value as a bool, int64, float64 or string, to stand in a table.
func (v *Value) Label() any {
	if v.Shape == Scalar {
		return v.scalar()
	}
	return v.String()
}

// String is the value as one line of YAML.
func (v *Value) String() string { return v.flow(false) }

// flow writes the value on one line. With escape set, reading it as part of a
// manifest gives the same value.
func (v *Value) flow(escape bool) string {
	var parts []string
	switch v.Shape {
	case Null:
		return "null"
	case List:
		for _, item := range v.Items {
			parts = append(parts, item.flow(escape))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Mapping:
		for _, f := range v.Fields {
			parts = append(parts, quote(f.Name, false)+": "+f.Value.flow(escape))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		text := v.Text
		if escape && v.literal {
			text = strings.ReplaceAll(text, "$", "$$")
		}
		_, isText := Text(text).scalar().(string)
		return quote(text, v.Quoted && !isText)
	}
}

func quote(text string, always bool) string {
	if always || !plain.MatchString(text) || strings.EqualFold(text, "null") {
		return strconv.Quote(text)
	}
	return text
}

// YAML writes the manifest so that it reads back the same from any folder.
func (m *Manifest) YAML() []byte {
	var out strings.Builder
	line := func(indent, name string, v *Value) {
		if v != nil {
			fmt.Fprintf(&out, "%s%s: %s\n", indent, quote(name, false), v.flow(true))
		}
	}
	line("", "folder", &Value{Shape: Scalar, Text: m.Folder})
	if m.Where != nil && len(m.Params) > 0 { // Only `where` still names them.
		line("", "params", &Value{Shape: Mapping, Fields: m.Params})
	}
	if len(m.Axes) > 0 {
		out.WriteString("matrix:\n")
	}
	for _, axis := range m.Axes {
		line("  ", axis.Name, &Value{Shape: List, Items: axis.Values})
	}
	line("", "where", m.Where)
	line("", "resources", m.Resources)
	out.WriteString("stages:\n")
	for _, stage := range m.Stages {
		fmt.Fprintf(&out, "  %s:\n", quote(stage.Name, false))
		line("    ", "run", stage.Run)
		if len(stage.Over) > 0 {
			line("    ", "over", &Value{Shape: List, Items: stage.Over})
		}
		for _, f := range stage.Settings.Fields {
			line("    ", f.Name, f.Value)
		}
		line("    ", "resources", stage.Resources)
	}
	line("", "export", m.Export)
	return []byte(out.String())
}

// Anchored is a copy of a value that holds paths, in which those that start from
// another folder than the manifest's are absolute.
func (m *Manifest) Anchored(v *Value) *Value {
	out := *v
	out.Items, out.Fields = nil, nil
	for _, item := range v.Items {
		out.Items = append(out.Items, m.Anchored(item))
	}
	for _, f := range v.Fields {
		out.Fields = append(out.Fields, Field{f.Name, f.Place, m.Anchored(f.Value)})
	}
	if v.Shape == Scalar && v.Folder != m.Folder {
		folder, rest := v.Path()
		if !v.literal {
			folder = strings.ReplaceAll(folder, "$", "$$")
		}
		out.Text = strings.TrimRight(folder, `/\`) + "/" + rest
	}
	return &out
}
