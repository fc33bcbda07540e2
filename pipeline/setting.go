package pipeline

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/dcid/dcid/pipeline/manifest"
)

// A Setting is what a settings struct says of one of its fields.
type Setting struct {
	Name, Help string
	Type       reflect.Type
	// Default is nil if there is none.
	Default *manifest.Value
	// Required is set when the setting has no default and is not optional.
	Required bool
	// Bounds limit a number.
	Bounds []Bound
	// MinLength and MaxLength limit a list.
	MinLength, MaxLength int
	// Accepts lists the sorts that an edge takes.
	Accepts []string

	enum    []string
	reads   []string
	edge    bool
	refer   bool
	keyed   bool
	missing string
	index   []int
}

// A Bound limits a number from one side.
type Bound struct {
	// Tag is min, max, above or below.
	Tag   string
	Limit float64
}

func (b Bound) admits(x float64) bool {
	switch b.Tag {
	case "min":
		return x >= b.Limit
	case "max":
		return x <= b.Limit
	case "above":
		return x > b.Limit
	}
	return x < b.Limit
}

// String says the bound in words.
func (b Bound) String() string {
	words := map[string]string{"min": "at least", "max": "at most", "above": "above", "below": "below"}
	return words[b.Tag] + " " + strconv.FormatFloat(b.Limit, 'f', -1, 64)
}

// Enum lists the allowed values of a setting of text, or is empty if any is allowed.
func (s *Setting) Enum() []string {
	if enumerated, ok := reflect.TypeAssert[Enumerated](reflect.Zero(s.Innermost())); ok {
		return enumerated.Enum()
	}
	return s.enum
}

// Range says the setting's bounds in words, or is empty.
func (s *Setting) Range() string {
	words := make([]string, len(s.Bounds))
	for i, bound := range s.Bounds {
		words[i] = bound.String()
	}
	return strings.Join(words, " and ")
}

// Length says the limits of a list's length in words, or is empty.
func (s *Setting) Length() string {
	switch {
	case s.MinLength == s.MaxLength:
		return strconv.Itoa(s.MinLength)
	case s.MaxLength < math.MaxInt:
		return fmt.Sprintf("%d to %d", s.MinLength, s.MaxLength)
	case s.MinLength > 0:
		return fmt.Sprintf("%d or more", s.MinLength)
	}
	return ""
}

// A Form is one of the forms that a setting's type can take.
type Form int

// The forms of settings. Text is a string, and Parsed an [encoding.TextUnmarshaler].
const (
	FormBool Form = iota
	FormInteger
	FormNumber
	FormText
	FormParsed
	FormInput
	FormInputs
	FormFile
	FormPattern
	FormPointer
	FormList
	FormMap
	FormStruct
)

var (
	formsByType = map[reflect.Type]Form{
		reflect.TypeFor[Input](): FormInput, reflect.TypeFor[Inputs](): FormInputs,
		reflect.TypeFor[File](): FormFile, reflect.TypeFor[Pattern](): FormPattern,
	}
	formsByKind = map[reflect.Kind]Form{
		reflect.Bool: FormBool, reflect.Float64: FormNumber, reflect.String: FormText,
		reflect.Int: FormInteger, reflect.Int32: FormInteger, reflect.Int64: FormInteger,
		reflect.Uint: FormInteger, reflect.Uint32: FormInteger, reflect.Uint64: FormInteger,
		reflect.Pointer: FormPointer, reflect.Slice: FormList, reflect.Map: FormMap, reflect.Struct: FormStruct,
	}
)

// FormOf tells a type's form. It panics if no setting can have the type.
func FormOf(t reflect.Type) Form {
	if form, ok := formsByType[t]; ok {
		return form
	}
	if _, typed := typedSort(t); typed && t.Kind() == reflect.Slice {
		return FormInputs
	} else if typed {
		return FormInput
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return FormParsed
	}
	form, ok := formsByKind[t.Kind()]
	if !ok {
		panic(fmt.Sprintf("pipeline: a setting cannot have the type %v", t))
	}
	return form
}

// Innermost is the setting's type without the pointers, lists and maps around it.
func (s *Setting) Innermost() reflect.Type {
	for t := s.Type; ; t = t.Elem() {
		if form := FormOf(t); form != FormPointer && form != FormList && form != FormMap {
			return t
		}
	}
}

// Describe lists the kind's settings.
func (k *Kind) Describe() []*Setting { return SettingsOf(reflect.TypeOf(k.Settings).Elem()) }

var settingsByType sync.Map

// SettingsOf lists a struct's settings. It panics if a tag is malformed.
func SettingsOf(t reflect.Type) []*Setting {
	if known, ok := settingsByType.Load(t); ok {
		return known.([]*Setting)
	}
	var settings []*Setting
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("yaml") == "" || !field.IsExported() || field.Anonymous {
			continue
		}
		setting, err := parseSetting(field)
		if err != nil {
			panic(fmt.Sprintf("pipeline: %v.%s: %v", t, field.Name, err))
		}
		settings = append(settings, setting)
	}
	settingsByType.Store(t, settings)
	return settings
}

func parseSetting(field reflect.StructField) (*Setting, error) {
	tag := field.Tag
	words := func(name string) []string {
		return strings.FieldsFunc(tag.Get(name), func(r rune) bool { return r == ',' || r == ' ' })
	}
	s := &Setting{
		Name: tag.Get("yaml"), Help: tag.Get("help"), Type: field.Type, MaxLength: math.MaxInt,
		enum: words("enum"), Accepts: words("accepts"), reads: words("reads"),
		refer: tag.Get("refer") == "true", keyed: tag.Get("key") != "false", missing: tag.Get("missing"), index: field.Index,
	}
	if sort, typed := typedSort(field.Type); typed {
		s.Accepts, s.reads = sort.Accepts, sort.Reads
	}
	s.edge = FormOf(s.Type) == FormInput || FormOf(s.Type) == FormInputs
	text, hasDefault := tag.Lookup("default")
	s.Required = !hasDefault && tag.Get("optional") != "true"
	var err error
	if text != "" {
		if s.Default, err = manifest.ParseValue(text); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"min", "above", "max", "below"} {
		if text, ok := tag.Lookup(name); ok {
			limit, err := strconv.ParseFloat(text, 64)
			if err != nil {
				return nil, err
			}
			s.Bounds = append(s.Bounds, Bound{name, limit})
		}
	}
	if text, ok := tag.Lookup("length"); ok {
		return s, s.parseLength(text)
	}
	return s, nil
}

func (s *Setting) parseLength(text string) (err error) {
	least, most, isRange := strings.Cut(text, "-")
	if s.MinLength, err = strconv.Atoi(least); err != nil {
		return err
	}
	if !isRange {
		s.MaxLength = s.MinLength
	} else if most != "" {
		s.MaxLength, err = strconv.Atoi(most)
	}
	return err
}
