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
	"unicode"
	"unicode/utf8"

	"github.com/dcid/dcid/internal/parallel"
)

// maxWildcards bounds the backtracking within one name.
const maxWildcards = 8

// maxReadings bounds the ways in which one path fits, and maxFits the search for them.
const maxReadings, maxFits = 64, 1024

// A Pattern is a parsed pattern. In it, * stands for any text within a name, and
// {field} for text that is not empty; a field that stands twice has the same
// text in both places. Neither matches the dot that starts a hidden name.
//
// A {field?} stands once, and may be empty, or as a whole name absent. Its text is
// without the _, - and . at its ends.
type Pattern struct {
	// Fields are the names in braces, in order of first appearance.
	Fields []string
	// Prefix is the folders before the first wildcard.
	Prefix string

	names    [][]piece
	optional []bool // by field
}

// A piece is literal text, a star or a field.
type piece struct {
	text string
	// field is an index into Fields, or literal or star.
	field    int
	optional bool
}

const (
	literal = -1
	star    = -2
)

// A Match is a file that fits.
type Match struct {
	Path string
	// Readings lists the ways in which it fits, each as the text of every field.
	// In the first, each wildcard in turn is as short as it can be. The others
	// never part two wildcards within a number or a word.
	Readings [][]string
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
	pieces := []piece{{text: texts[0], field: literal}}
	for i, written := range wildcards {
		wild := piece{field: star}
		if written[0] == '{' {
			name, optional := strings.CutSuffix(strings.TrimSpace(written[1:len(written)-1]), "?")
			if !slices.Contains(p.Fields, name) {
				p.Fields, p.optional = append(p.Fields, name), append(p.optional, optional)
			} else if optional || p.optional[slices.Index(p.Fields, name)] {
				return nil, fmt.Errorf("{%s?} may stand only once; write * in its other places", name)
			}
			wild = piece{field: slices.Index(p.Fields, name), optional: optional}
		}
		pieces = append(pieces, wild, piece{text: texts[i+1], field: literal})
	}
	return pieces, nil
}

// Find lists the files below folder that fit, in an order that follows from their paths.
func (p *Pattern) Find(ctx context.Context, folder string) ([]Match, error) {
	found := []Match{{filepath.Join(folder, p.Prefix), [][]string{make([]string, len(p.Fields))}}}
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
		if mayBeAbsent := len(pieces) == 3 && pieces[1].optional && pieces[0].text+pieces[2].text == ""; mayBeAbsent && level < len(p.names)-1 {
			found = append(slices.Concat(below...), found...)
		} else {
			found = slices.Concat(below...)
		}
	}
	for _, match := range found {
		for _, values := range match.Readings {
			for i := range values {
				if p.optional[i] {
					values[i] = strings.Trim(values[i], "_-.")
				}
			}
		}
	}
	return found, nil
}

// descend finds what fits one name of the pattern within a folder.
func descend(parent Match, pieces []piece, last bool) ([]Match, error) {
	if name, ok := spell(pieces, parent.Readings[0]); ok && len(parent.Readings) == 1 {
		path := filepath.Join(parent.Path, name)
		if last {
			if info, err := os.Lstat(path); err != nil || info.IsDir() {
				return nil, unlessAbsent(err)
			}
		}
		return []Match{{path, parent.Readings}}, nil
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
		s := search{name: name}
		for _, values := range parent.Readings {
			s.fit(pieces, 0, slices.Clone(values))
		}
		if s.readings != nil {
			matches = append(matches, Match{filepath.Join(parent.Path, name), s.readings})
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

// A search finds the readings of one name.
type search struct {
	name     string
	readings [][]string
	fits     int
}

// fit adds the ways in which the name, from a position on, fits the pieces. Values are the fields that are settled.
func (s *search) fit(pieces []piece, at int, values []string) {
	if len(pieces) == 0 {
		if at == len(s.name) {
			s.add(values)
		}
		return
	}
	first := pieces[0]
	if text, ok := first.known(values); ok {
		if strings.HasPrefix(s.name[at:], text) {
			s.fit(pieces[1:], at+len(text), values)
		}
		return
	}
	for end := at; end <= len(s.name) && len(s.readings) < maxReadings && s.fits < maxFits; end++ {
		if s.readings != nil && pieces[1].text == "" && withinWord(s.name, end) {
			continue
		}
		if first.field != star {
			if values[first.field] = s.name[at:end]; end == at && !first.optional {
				continue
			}
		}
		s.fit(pieces[1:], end, values)
	}
	if first.field != star {
		values[first.field] = ""
	}
}

func (s *search) add(values []string) {
	s.fits++
	if !slices.ContainsFunc(s.readings, func(other []string) bool { return slices.Equal(other, values) }) {
		s.readings = append(s.readings, slices.Clone(values))
	}
}

// withinWord reports whether a position lies between two digits or two letters.
func withinWord(name string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(name[:at])
	after, _ := utf8.DecodeRuneInString(name[at:])
	return at < len(name) && !utf8.RuneStart(name[at]) ||
		unicode.IsDigit(before) && unicode.IsDigit(after) || unicode.IsLetter(before) && unicode.IsLetter(after)
}
