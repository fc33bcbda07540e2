package reference

import (
	"encoding/json"
	"math"
	"reflect"

	"github.com/dcid/dcid/pipeline"
)

type object = map[string]any

var (
	// variable admits a reference to a parameter or an axis, and null, which leaves a setting out.
	variable = object{"type": []string{"string", "null"}, "pattern": `\$`}
	// scalar is text. A manifest reads a number or a bool as text where text is wanted.
	scalar = object{"type": []string{"string", "number", "boolean"}}
	names  = object{"anyOf": []any{scalar, object{"type": "array", "items": scalar}}}

	boundKeywords = map[string]string{"min": "minimum", "max": "maximum", "above": "exclusiveMinimum", "below": "exclusiveMaximum"}
)

// Schema is a JSON Schema (draft 7) of manifests that use the kinds.
func Schema(kinds []pipeline.Kind) ([]byte, error) {
	resources := structure(pipeline.SettingsOf(reflect.TypeFor[pipeline.Resources]()))
	resources["description"] = "what to ask of a cluster"
	schema := object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "dcid manifest",
		"type": "object", "required": []string{"stages"}, "additionalProperties": false,
		"definitions": object{"resources": resources},
		"properties": object{
			"params":    object{"description": "values that --set can override, used as $name", "type": []string{"object", "null"}},
			"matrix":    object{"description": "axes, used as $name; the stages run for every combination", "type": []string{"object", "null"}},
			"where":     object{"description": "an expression that is true of the combinations to keep", "type": []string{"string", "boolean"}},
			"export":    object{"description": "the stages to export; by default, those that no stage reads", "allOf": []any{names}},
			"folder":    object{"description": "what relative paths start from; by default, the manifest's folder", "type": "string"},
			"resources": object{"$ref": "#/definitions/resources"},
			"stages":    object{"description": "the stages, by name", "type": "object", "additionalProperties": stage(kinds)},
		},
	}
	data, err := json.MarshalIndent(schema, "", " ")
	return append(data, '\n'), err
}

func stage(kinds []pipeline.Kind) object {
	runs, cases := []any{variable}, []any{}
	for _, kind := range kinds {
		runs = append(runs, object{"const": kind.Name, "description": Brief(kind)})
		settings := structure(kind.Describe())
		properties := settings["properties"].(object)
		properties["run"], properties["resources"] = true, object{"$ref": "#/definitions/resources"}
		properties["over"] = object{"description": "the axes to pool", "allOf": []any{names}}
		cases = append(cases, object{"if": object{"properties": object{"run": object{"const": kind.Name}}, "required": []string{"run"}}, "then": settings})
	}
	return object{"type": "object", "required": []string{"run"}, "properties": object{"run": object{"anyOf": runs}}, "allOf": cases}
}

func structure(settings []*pipeline.Setting) object {
	properties, required := object{}, []string{}
	for _, s := range settings {
		property := value(s, s.Type)
		property["description"] = s.Help
		if s.Default != nil {
			property["default"] = s.Default.Go()
		}
		if properties[s.Name] = property; s.Required {
			required = append(required, s.Name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

func value(s *pipeline.Setting, t reflect.Type) object {
	either := func(choices ...any) object { return object{"anyOf": append(choices, variable)} }
	switch form := pipeline.FormOf(t); form {
	case pipeline.FormPointer:
		return value(s, t.Elem())
	case pipeline.FormList:
		list := object{"type": "array", "items": value(s, t.Elem()), "minItems": s.MinLength}
		if s.MaxLength < math.MaxInt {
			list["maxItems"] = s.MaxLength
		}
		if s.MinLength > 1 {
			return either(list)
		}
		return object{"anyOf": []any{list, value(s, t.Elem())}}
	case pipeline.FormMap:
		return either(object{"type": "object", "additionalProperties": value(s, t.Elem())})
	case pipeline.FormStruct:
		return either(structure(pipeline.SettingsOf(t)))
	case pipeline.FormInputs:
		return either(names, object{"type": "object", "additionalProperties": scalar})
	case pipeline.FormBool:
		return either(object{"type": "boolean"})
	case pipeline.FormInteger, pipeline.FormNumber:
		number := object{"type": map[pipeline.Form]string{pipeline.FormInteger: "integer", pipeline.FormNumber: "number"}[form]}
		for _, bound := range s.Bounds {
			number[boundKeywords[bound.Tag]] = bound.Limit
		}
		return either(number)
	default:
		if len(s.Enum()) > 0 {
			return either(object{"enum": s.Enum()})
		}
		return either(scalar)
	}
}
