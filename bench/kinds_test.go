package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/stages"
)

func TestEveryKindIsTimed(t *testing.T) {
	for _, kind := range stages.Kinds {
		if !slices.ContainsFunc(families, func(f family) bool {
			return strings.Contains(f.stages, "run: "+kind.Name+",") || slices.ContainsFunc(f.verbs, func(v verb) bool { return v.name == "`dcid "+kind.Name+"`, with a table" })
		}) {
			t.Errorf("no study in kinds_studies.go runs %s", kind.Name)
		}
	}
}
