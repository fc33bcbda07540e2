package manifest

import (
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/suggest"
)

// apply returns root with one "name=value" from the command line put in.
func apply(root *Value, override string) (*Value, error) {
	from := &source{name: "--set " + override}
	place := Place{source: from}
	name, text, ok := strings.Cut(override, "=")
	if !ok {
		return nil, place.Errorf("write it as name=value")
	}
	path, err := target(root, strings.TrimSpace(name))
	if err != nil {
		return nil, place.Errorf("%w", err)
	}
	folder, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	old := section(root, path[0]).Get(path[1])
	wantsList := path[0] == "matrix" || path[0] == "params" && old.Shape == List
	value, err := (&reader{source: from, folder: folder, literal: true}).override(strings.TrimSpace(text), wantsList)
	if err != nil {
		return nil, err
	}
	return root.with(path, value), nil
}

// target is the path, from the root, of what an override names.
func target(root *Value, name string) ([]string, error) {
	if stage, setting, ok := strings.Cut(name, "."); ok {
		stages := section(root, "stages")
		if stages.Get(stage) == nil {
			return nil, suggest.Unknown("stage", stage, stages.Names())
		}
		return append([]string{"stages", stage}, strings.Split(setting, ".")...), nil
	}
	var known []string
	for _, place := range []string{"params", "matrix"} {
		if section(root, place).Get(name) != nil {
			return []string{place, name}, nil
		}
		known = append(known, section(root, place).Names()...)
	}
	return nil, suggest.Unknown("parameter or axis", name, known)
}

// override reads a value from the command line. The shell has had its say, so
// it is taken as it is, unless it is a list, a mapping, quoted or null.
func (r *reader) override(text string, wantsList bool) (*Value, error) {
	switch {
	case text == "" || text == "null":
		return &Value{Place: r.place(nil)}, nil
	case enclosed(text, "[]", `""`, "''"), enclosed(text, "{}") && strings.Contains(text, ": "):
		return r.parse(text)
	case wantsList && strings.Contains(text, ","):
		list := &Value{Shape: List, Place: r.place(nil)}
		for _, part := range splitAtCommas(text) {
			item, err := r.override(part, false)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, item)
		}
		return list, nil
	}
	return &Value{Shape: Scalar, Text: text, Place: r.place(nil), Folder: r.folder, literal: true}, nil
}

func enclosed(text string, pairs ...string) bool {
	return len(text) >= 2 && slices.Contains(pairs, text[:1]+text[len(text)-1:])
}

// splitAtCommas leaves alone the commas in brackets, as in max(a, b).
func splitAtCommas(text string) (parts []string) {
	depth, start := 0, 0
	for i, r := range text + "," {
		switch {
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case r == ',' && depth == 0 || i == len(text):
			if part := strings.TrimSpace(text[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		}
	}
	return parts
}

// with is a copy of a mapping in which the field at the path has the value.
func (v *Value) with(path []string, value *Value) *Value {
	if len(path) == 0 {
		return value
	}
	out := *v
	out.Shape, out.Fields = Mapping, slices.Clone(v.Fields)
	i := slices.Index(v.Names(), path[0])
	if i < 0 {
		i = len(out.Fields)
		out.Fields = append(out.Fields, Field{path[0], value.Place, &Value{Place: value.Place}})
	}
	out.Fields[i].Value = out.Fields[i].Value.with(path[1:], value)
	return &out
}
