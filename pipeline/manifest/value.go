package manifest

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A Shape is the form of a [Value].
type Shape int

// The shapes of values.
const (
	Null Shape = iota
	Scalar
	List
	Mapping
)

// A Value is a piece of YAML that remembers where it was written. Values are
// shared and never changed.
type Value struct {
	Shape Shape
	// Text is a scalar as it was written. What it means is up to its reader, so
	// that an id such as 007 or a column named "no" stays as it is.
	Text string
	// Quoted marks a scalar that is text whatever it looks like.
	Quoted bool
	Items  []*Value
	Fields []Field
	Place  Place
	// Folder is what a relative path in the value starts from.
	Folder string

	// literal marks a scalar in which $ is only a character.
	literal bool
}

// A Field is an entry of a mapping.
type Field struct {
	Name string
	// Place is where the name stands.
	Place Place
	Value *Value
}

// Get is the value of a mapping's field, or nil.
func (v *Value) Get(name string) *Value {
	for _, f := range v.Fields {
		if f.Name == name {
			return f.Value
		}
	}
	return nil
}

// Names lists a mapping's fields.
func (v *Value) Names() []string {
	names := make([]string, len(v.Fields))
	for i, f := range v.Fields {
		names[i] = f.Name
	}
	return names
}

// AsList is a list's items. Null is an empty list, and any other value a list of one.
func (v *Value) AsList() []*Value {
	switch v.Shape {
	case Null:
		return nil
	case List:
		return v.Items
	default:
		return []*Value{v}
	}
}

// number admits decimal notation only, with underscores between digits.
var number = regexp.MustCompile(`^[-+]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)

// Float reads a finite number.
func (v *Value) Float() (float64, bool) {
	text := strings.TrimSpace(v.Text)
	if v.Shape != Scalar || !number.MatchString(text) {
		return 0, false
	}
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return x, err == nil
}

// Int reads a whole number, which may be written as 64_000 or 1e5.
func (v *Value) Int() (int64, bool) {
	if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil && v.Shape == Scalar {
		return n, true
	}
	x, ok := v.Float()
	return int64(x), ok && x == math.Trunc(x) && math.Abs(x) < 1<<53
}

// Bool reads true, yes or on, and their opposites, in any case.
func (v *Value) Bool() (value, ok bool) {
	switch strings.ToLower(v.Text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// padded matches what is text though it can be read as a number, such as the id 007.
var padded = regexp.MustCompile(`^0\d|[^\w.+-]`)

// Go is the value as a bool, int64, float64 or string, for a reader that asks for
// no type. Lists and mappings are []any and map[string]any, and null is nil.
func (v *Value) Go() any {
	switch v.Shape {
	case Null:
		return nil
	case List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.Go()
		}
		return items
	case Mapping:
		fields := make(map[string]any, len(v.Fields))
		for _, f := range v.Fields {
			fields[f.Name] = f.Value.Go()
		}
		return fields
	default:
		return v.scalar()
	}
}

func (v *Value) scalar() any {
	if v.Quoted || padded.MatchString(v.Text) {
		return v.Text
	}
	if n, ok := v.Int(); ok && !strings.ContainsAny(v.Text, ".eE") {
		return n
	}
	if x, ok := v.Float(); ok {
		return x
	}
	if lower := strings.ToLower(v.Text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	return v.Text
}

// Path splits a scalar into the folder that it starts from and the rest, with
// slashes. A backslash is a slash on every system, so that manifests travel.
func (v *Value) Path() (folder, rest string) {
	rest = strings.ReplaceAll(v.Text, `\`, "/")
	if below, ok := strings.CutPrefix(rest, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return home, below
		}
	}
	if volume := filepath.VolumeName(rest); volume != "" || strings.HasPrefix(rest, "/") {
		return volume + string(filepath.Separator), strings.TrimLeft(rest[len(volume):], "/")
	}
	return v.Folder, rest
}

// Absolute is a scalar as an absolute path.
func (v *Value) Absolute() string {
	folder, rest := v.Path()
	return filepath.Join(folder, rest)
}

// Describe names the value in an error.
func (v *Value) Describe() string {
	switch v.Shape {
	case Null:
		return "nothing"
	case List:
		return "a list"
	case Mapping:
		return "a mapping"
	default:
		return strconv.Quote(v.Text)
	}
}
