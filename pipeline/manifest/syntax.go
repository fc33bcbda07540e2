package manifest

import (
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// checkEncoding refuses what the decoder could not read, outside comments: such a
// value would quietly equal nothing.
func (r *reader) checkEncoding(tokens token.Tokens) error {
	for _, t := range tokens {
		if !r.literal && t.Type != token.CommentType && strings.ContainsRune(t.Value, utf8.RuneError) {
			return r.place(t).Errorf("this text is not in UTF-8; save the file as UTF-8")
		}
	}
	return nil
}

// checkNesting keeps deep nesting from the parser, whose cost grows with its
// square. Block nesting over several lines is bounded by the size of the file.
func (r *reader) checkNesting(tokens token.Tokens) error {
	brackets, dashes, line := 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			dashes, line = 0, t.Position.Line
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType, token.AnchorType, token.TagType:
			dashes += 1 - min(brackets, 1)
		default:
		}
		if brackets+dashes > MaxDepth {
			return tooDeep(r.place(t))
		}
	}
	return nil
}

// checkBreadth does the same for a long run of names at one indentation.
func (r *reader) checkBreadth(tokens token.Tokens) error {
	names, line := map[int]int{}, 0
	for _, t := range tokens {
		if t.Position.Line == line || t.Type == token.CommentType {
			continue
		}
		line = t.Position.Line
		maps.DeleteFunc(names, func(column, _ int) bool { return column > t.Position.Column })
		if t.NextType() != token.MappingValueType {
			continue
		}
		if names[t.Position.Column]++; names[t.Position.Column] > MaxNames {
			return tooBroad(r.place(t))
		}
	}
	return nil
}

func tooBroad(place Place) error {
	return place.Errorf("a mapping may have at most %d names; a matrix can make many steps of one stage", MaxNames)
}

func tooDeep(place Place) error {
	return place.Errorf("lists and mappings nest more than %d deep", MaxDepth)
}

// misjoined matches name=value, and name:value without a space.
var misjoined = regexp.MustCompile(`^\s*\w+(\s*=|:\S)`)

// advice names the usual cause of a syntax error on a line.
func (r *reader) advice(place Place, message string) string {
	if place.Line == 0 {
		return ""
	}
	lines := strings.Split(r.source.text, "\n")
	line := lines[min(place.Line, len(lines))-1]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	switch {
	case strings.HasPrefix(line, "```"):
		return "; remove the lines of ``` that came with the copied text"
	case strings.Contains(indent, "\t"):
		return "; indent with spaces, not tabs"
	case misjoined.MatchString(line):
		return "; write name: value, with a colon and a space"
	case strings.Contains(line, `"`) && strings.Contains(line, `\`):
		return "; put a path with backslashes in single quotes"
	case strings.Contains(message, "mapping value is not allowed"):
		return "; the next line may be indented too far, or a value with a colon and a space needs quotes"
	case strings.ContainsAny(line, "{*`"):
		return "; a value that starts with {, * or `, or has a { or a comma inside {…} or […], needs quotes; or a bracket is not closed"
	}
	return ""
}
