package formula

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dcid/dcid/io/table"
)

var (
	keywords = []string{"and", "or", "not", "in", "true", "false", "contains", "startsWith", "endsWith"}

	// synonyms are operators as pandas, R and spreadsheets spell them.
	synonyms = map[string]string{"=": "==", "&": "and", "|": "or", "<>": "!=", "~": "not"}

	stringToken   = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`)
	operatorToken = regexp.MustCompile(`^(?:[=!<>]=|<>|&&|\|\||\*\*|\?\?|(?s:.))`)
	numberToken   = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$`)

	// fieldToken has the form of UK Biobank's names. One that is not a column is
	// a slip, and must not pass for a subtraction.
	fieldToken = regexp.MustCompile(`^\d+-\d+\.\d+`)
	wordToken  = regexp.MustCompile(`^(?:[\d.]+[eE][-+]\d+|[\pL\pN\pM_.]+)`)
)

// A rewriter turns an expression into one that the expr parser takes, in which
// every name is a plain identifier: _0, _1, … for the members of names.
type rewriter struct {
	columns []string
	names   []string
	terms   int // that have been converted
}

func (r *rewriter) rewrite(source string) (string, error) {
	var tokens []string
	for rest := source; rest != ""; {
		token, size, err := r.next(rest)
		if missing, ok := errors.AsType[*table.NoColumnError](err); ok && rest == source && !strings.ContainsAny(source, "`+*^<>=") {
			missing.Name = source // more likely a name with spaces than arithmetic
		}
		if err != nil {
			return "", err
		}
		tokens = append(tokens, token)
		rest = strings.TrimSpace(rest[size:])
	}
	return strings.Join(tokens, " "), nil
}

// next rewrites the token at the start of text, and tells its length there.
func (r *rewriter) next(text string) (token string, size int, err error) {
	word := wordToken.FindString(text)
	column := r.longestColumn(text)
	isCall := word != "" && strings.HasPrefix(strings.TrimSpace(text[len(word):]), "(")
	switch {
	case text[0] == '`':
		name, _, closed := strings.Cut(text[1:], "`")
		if !closed {
			return "", 0, errors.New("a name opens with ` and does not close")
		}
		return r.column(name, len(name)+2)
	case len(column) > len(word):
		return r.identifier(column), len(column), nil
	case slices.Contains(keywords, word):
		return word, len(word), nil
	case isCall && isFunction(word):
		return r.identifier(word), len(word), nil
	case fieldToken.MatchString(text):
		return r.column(fieldToken.FindString(text), 0)
	case word != "":
		return r.word(word, isCall)
	case stringToken.MatchString(text):
		token = stringToken.FindString(text)
		return token, len(token), nil
	}
	token = operatorToken.FindString(text)
	if synonym, ok := synonyms[token]; ok {
		return synonym, len(token), nil
	}
	return token, len(token), nil
}

func (r *rewriter) word(word string, isCall bool) (token string, size int, err error) {
	_, isColumn := table.FindName(r.columns, word)
	switch lower := strings.ToLower(word); {
	case isColumn:
		return r.column(word, len(word))
	case numberToken.MatchString(word):
		return word, len(word), nil
	case slices.Contains(keywords, lower):
		return lower, len(word), nil
	case word == "pi":
		return "3.141592653589793", len(word), nil
	case isCall:
		return "", 0, fmt.Errorf("no function or column %q; the functions are %s", word, strings.Join(functionNames(), ", "))
	default:
		return r.column(word, len(word))
	}
}

func (r *rewriter) column(name string, size int) (string, int, error) {
	found, ok := table.FindName(r.columns, name)
	if !ok {
		return "", 0, &table.NoColumnError{Name: name, Columns: r.columns}
	}
	return r.identifier(found), size, nil
}

func (r *rewriter) identifier(name string) string {
	r.names = append(r.names, name)
	return fmt.Sprint("_", len(r.names)-1)
}

// longestColumn is the longest column name that text starts with, and that does
// not end in the middle of a word.
func (r *rewriter) longestColumn(text string) string {
	longest := ""
	for _, name := range r.columns {
		if len(name) <= len(longest) || !strings.HasPrefix(text, name) {
			continue
		}
		last, _ := utf8.DecodeLastRuneInString(name)
		following, _ := utf8.DecodeRuneInString(text[len(name):])
		if (!inWord(last) || !inWord(following)) && strings.ContainsFunc(name, inWord) {
			longest = name
		}
	}
	return longest
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' || r == '.'
}
