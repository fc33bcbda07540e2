package pipeline

import "reflect"

// Typed is an edge with a type of its own: a struct whose one field is an
// embedded *[Input], and whose methods read the artifact. A slice of them
// stands for [Inputs].
type Typed interface {
	// Sort takes the place of the tags accepts and reads.
	Sort() Sort
}

// A Sort says what a [Typed] edge takes.
type Sort struct {
	// Accepts lists the sorts of artifact; see [Kind.Makes].
	Accepts []string
	// Reads lists the parts that the edge depends on; see [Input.Reads].
	Reads []string
}

// typedSort is the sort of a [Typed] edge, or of a slice of them.
func typedSort(t reflect.Type) (Sort, bool) {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if typed, ok := reflect.TypeAssert[Typed](reflect.Zero(t)); ok && t.Kind() == reflect.Struct {
		return typed.Sort(), true
	}
	return Sort{}, false
}

// inputOf is the Input in a field of [FormInput], or in a member of one of [FormInputs].
// It is nil for a Typed edge that was left out.
func inputOf(field reflect.Value) *Input {
	switch value := field.Addr().Interface().(type) {
	case *Input:
		return value
	case **Input:
		return *value
	default:
		return inputOf(field.Field(0))
	}
}

// setInput is the inverse of inputOf.
func setInput(field reflect.Value, in *Input) {
	switch value := field.Addr().Interface().(type) {
	case *Input:
		*value = *in
	case **Input:
		*value = in
	default:
		setInput(field.Field(0), in)
	}
}

// setInputs fills a field of [FormInputs].
func setInputs(field reflect.Value, inputs Inputs) {
	field.Set(reflect.MakeSlice(field.Type(), len(inputs), len(inputs)))
	for i, in := range inputs {
		setInput(field.Index(i), in)
	}
}
