// Package glob finds the files that fit a pattern such as
// {subject}/{session}/anat/*_T1w.nii.gz, with the text of its fields.
package glob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/dcid/dcid/internal/parallel"
)

// maxWildcards bounds the backtracking within one name.
const maxWildcards = 8

// A Pattern is a parsed pattern. In it, * stands for any text within a name, and
// {field} for text that is not empty; where there is a choice, each takes the
// shortest. A field that stands twice has the same text in both places. Neither
// matches the dot that starts a hidden name.
type Pattern struct {
	// Fields are the names in braces, in order of first appearance.
	Fields []string
	// Prefix is the folders before the first wildcard.
	Prefix string

	names [][]piece
}

// A piece is literal text, a star or a field.
type piece struct {
	text string
	// field is an index into Fields, or literal or star.
	field int
}

const (
	literal = -1
	star    = -2
)

// A Match is a file that fits.
type Match struct {
	Path string
	// Values holds the text of each field.
	Values []string
}

var wildcard = regexp.MustCompile(`\*+|\{[^{}]+\}`)

// Parse reads a relative pattern, written with slashes.
func Parse(text string) (*Pattern, error) {
	p := &Pattern{}
	names := strings.FieldsFunc(text, func(r rune) bool { return r == '/' })
	for len(names) > 1 && !strings.ContainsAny(names[0], "*{}") {
		p.Prefix, names = filepath.Join(p.Prefix, names[0]), names[1:]
	}
	for _, name := range names {
		pieces, err := p.parseName(name)
		if err != nil {
			return nil, err
		}
		p.names = append(p.names, pieces)
	}
	if len(p.names) == 0 {
		return nil, errors.New("the pattern is empty")
	}
	return p, nil
}

func (p *Pattern) parseName(name string) ([]piece, error) {
	wildcards, texts := wildcard.FindAllString(name, -1), wildcard.Split(name, -1)
	switch {
	case strings.ContainsAny(strings.Join(texts, ""), "{}"):
		return nil, fmt.Errorf("the braces in %q must enclose a column's name", name)
	case name == "**":
		return nil, errors.New("** is not supported; write */ for each level of folders")
	case len(wildcards) > maxWildcards:
		return nil, fmt.Errorf("%q has more than %d wildcards", name, maxWildcards)
	}
	pieces := []piece{{texts[0], literal}}
	for i, written := range wildcards {
		field := star
		if written[0] == '{' {
			field = p.field(strings.TrimSpace(written[1 : len(written)-1]))
		}
		pieces = append(pieces, piece{field: field}, piece{texts[i+1], literal})
	}
	return pieces, nil
}

func (p *Pattern) field(name string) int {
	if !slices.Contains(p.Fields, name) {
		p.Fields = append(p.Fields, name)
	}
	return slices.Index(p.Fields, name)
}

// Find lists the files below folder that fit, sorted by path.
func (p *Pattern) Find(ctx context.Context, folder string) ([]Match, error) {
	found := []Match{{filepath.Join(folder, p.Prefix), make([]string, len(p.Fields))}}
	for level, pieces := range p.names {
		below := make([][]Match, len(found))
		const workers = 8
		err := parallel.For(ctx, workers, len(found), func(_, i int) (err error) {
			below[i], err = descend(found[i], pieces, level == len(p.names)-1)
			return err
		})
		if err != nil {
			return nil, err
		}
		found = slices.Concat(below...)
	}
	return found, nil
}

// descend finds what fits one name of the pattern within a folder.
func descend(parent Match, pieces []piece, last bool) ([]Match, error) {
	if name, ok := spell(pieces, parent.Values); ok {
		path := filepath.Join(parent.Path, name)
		if last {
			if info, err := os.Lstat(path); err != nil || info.IsDir() {
				return nil, unlessAbsent(err)
			}
		}
		return []Match{{path, parent.Values}}, nil
	}
	entries, err := os.ReadDir(parent.Path)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	var matches []Match
	for _, entry := range entries {
		name := entry.Name()
		if last && entry.IsDir() || !last && entry.Type().IsRegular() || name[0] == '.' && pieces[0].text == "" {
			continue
		}
		if values := slices.Clone(parent.Values); fit(pieces, name, values) {
			matches = append(matches, Match{filepath.Join(parent.Path, name), values})
		}
	}
	return matches, nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// known is the text that a piece must have, if that is settled.
func (p piece) known(values []string) (string, bool) {
	if p.field >= 0 {
		return values[p.field], values[p.field] != ""
	}
	return p.text, p.field == literal
}

// spell gives the only name that can fit, if there is only one.
func spell(pieces []piece, values []string) (name string, ok bool) {
	for _, p := range pieces {
		text, ok := p.known(values)
		if !ok {
			return "", false
		}
		name += text
	}
	return name, true
}

// fit reports whether name fits the pieces, and fills in the fields that it settles.
func fit(pieces []piece, name string, values []string) bool {
	if len(pieces) == 0 {
		return name == ""
	}
	first := pieces[0]
	if text, ok := first.known(values); ok {
		rest, ok := strings.CutPrefix(name, text)
		return ok && fit(pieces[1:], rest, values)
	}
	for n := range len(name) + 1 {
		if first.field != star {
			if values[first.field] = name[:n]; n == 0 {
				continue
			}
		}
		if fit(pieces[1:], name[n:], values) {
			return true
		}
	}
	if first.field != star {
		values[first.field] = ""
	}
	return false
}
