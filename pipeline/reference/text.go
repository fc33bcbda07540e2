// Package reference describes kinds of stage from their settings structs: as
// text for the terminal, as Markdown, and as a JSON Schema for editors.
package reference

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
)

// Brief is the first sentence of a kind's help.
func Brief(kind pipeline.Kind) string {
	first, _, _ := strings.Cut(strings.Join(strings.Fields(kind.Help), " "), ". ")
	return strings.TrimSuffix(first, ".") + "."
}

// List writes a line for each kind.
func List(w io.Writer, kinds []pipeline.Kind) {
	var rows [][]string
	for _, kind := range kinds {
		rows = append(rows, []string{kind.Name, Brief(kind)})
	}
	console.Table(w, "", rows)
}

// Text writes all that there is to know of one of the kinds.
func Text(w io.Writer, kind pipeline.Kind, kinds []pipeline.Kind) {
	fmt.Fprintf(w, "%s: %s\n\n", kind.Name, kind.Help)
	for _, r := range rows("", kind.Describe(), kinds) {
		fmt.Fprintf(w, "  %s (%s; %s)\n      %s\n", r.name, r.takes, r.absent, r.help)
	}
	if len(kind.Exports) > 0 {
		fmt.Fprintf(w, "\nExports %s.\n", strings.Join(kind.Exports, ", "))
	}
}

// Markdown writes the reference page.
func Markdown(w io.Writer, kinds []pipeline.Kind) {
	fmt.Fprint(w, "# Kinds of stage\n\n<!-- Written by `dcid stages --markdown`. Edit the settings structs in stages/ instead. -->\n\n")
	fmt.Fprint(w, "`dcid stages KIND` prints the same. [Manifests](manifests.md) says how stages fit together.\n\n| kind | what it does |\n|---|---|\n")
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "\n", " ").Replace
	for _, kind := range kinds {
		fmt.Fprintf(w, "| [`%s`](#%[1]s) | %s |\n", kind.Name, escape(Brief(kind)))
	}
	for _, kind := range kinds {
		fmt.Fprintf(w, "\n## %s\n\n%s\n\n| setting | takes | if left out | meaning |\n|---|---|---|---|\n", kind.Name, kind.Help)
		for _, r := range rows("", kind.Describe(), kinds) {
			fmt.Fprintf(w, "| `%s` | %s | %s | %s |\n", r.name, escape(r.takes), escape(r.absent), escape(r.help))
		}
		if len(kind.Exports) > 0 {
			fmt.Fprintf(w, "\nExports `%s`.\n", strings.Join(kind.Exports, "`, `"))
		}
	}
}

type row struct{ name, takes, absent, help string }

// rows describes settings, each followed by those nested in it.
func rows(prefix string, settings []*pipeline.Setting, kinds []pipeline.Kind) []row {
	var all []row
	for _, s := range settings {
		r := row{prefix + s.Name, takes(s, s.Type, kinds), "optional", s.Help}
		if s.Required {
			r.absent = "required"
		} else if s.Default != nil {
			r.absent = "default " + s.Default.String()
		}
		all = append(all, r)
		if inner := s.Innermost(); pipeline.FormOf(inner) == pipeline.FormStruct {
			all = append(all, rows(r.name+".", pipeline.SettingsOf(inner), kinds)...)
		}
	}
	return all
}

var formNames = map[pipeline.Form]string{
	pipeline.FormBool: "true or false", pipeline.FormInteger: "whole number", pipeline.FormNumber: "number",
	pipeline.FormText: "text", pipeline.FormParsed: "text", pipeline.FormFile: "file", pipeline.FormPattern: "file pattern",
	pipeline.FormInput: "stage", pipeline.FormInputs: "stages", pipeline.FormStruct: "mapping",
}

func takes(s *pipeline.Setting, t reflect.Type, kinds []pipeline.Kind) string {
	switch form := pipeline.FormOf(t); {
	case form == pipeline.FormPointer:
		return takes(s, t.Elem(), kinds)
	case form == pipeline.FormList:
		return strings.TrimSuffix("list of "+s.Length(), " of ") + ": " + takes(s, t.Elem(), kinds)
	case form == pipeline.FormMap:
		return "mapping to: " + takes(s, t.Elem(), kinds)
	case len(s.Enum()) > 0:
		return strings.Join(s.Enum(), ", ")
	case len(s.Accepts) > 0:
		return formNames[form] + ": " + strings.Join(pipeline.Makers(kinds, s.Accepts), ", ")
	default:
		return strings.TrimSuffix(formNames[form]+", "+s.Range(), ", ")
	}
}
