package manifest

import (
	"fmt"
	"strings"
)

// A Place is where something was written: in a file, or on the command line.
type Place struct {
	source *source
	// Line and Column count from 1. They are 0 on the command line.
	Line, Column int
}

type source struct {
	name string
	text string
}

// String is the place as file:line:column.
func (p Place) String() string {
	switch {
	case p.source == nil:
		return ""
	case p.Line == 0:
		return p.source.name
	}
	return fmt.Sprintf("%s:%d:%d", p.source.name, p.Line, p.Column)
}

// Errorf returns an [Error] at the place.
func (p Place) Errorf(format string, args ...any) error {
	return &Error{p, fmt.Errorf(format, args...)}
}

// An Error is a mistake in a manifest or in an override.
type Error struct {
	Place Place
	Err   error
}

// Error gives the place and the cause, then the line with a mark under the column.
func (e *Error) Error() string {
	if e.Place.source == nil {
		return e.Err.Error()
	}
	return fmt.Sprintf("%s: %v%s", e.Place, e.Err, e.Place.snippet())
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func (p Place) snippet() string {
	const reach = 70 // characters shown on each side of the column
	lines := strings.Split(p.source.text, "\n")
	if p.Line < 1 || p.Line > len(lines) {
		return ""
	}
	line := []rune(strings.ReplaceAll(lines[p.Line-1], "\t", " "))
	column := min(max(p.Column-1, 0), len(line))
	start, end := max(column-reach, 0), min(column+reach, len(line))
	return fmt.Sprintf("\n%6d | %s\n       | %*s", p.Line, string(line[start:end]), column-start+1, "^")
}
