package manifest

import (
	"cmp"
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on a manifest, far above what a study needs.
const (
	// MaxBytes is the size of a manifest's file, and of any text in it after substitution.
	MaxBytes = 1 << 20
	// MaxDepth is how deep lists and mappings may nest.
	MaxDepth = 32
	// MaxNames is the number of names in one mapping, such as stages.
	MaxNames = 20_000
	// MaxValues is the number of values, with aliases and parameters written out.
	MaxValues = 500_000
)

// ParseValue reads one value in YAML, in which $ is only a character.
func ParseValue(text string) (*Value, error) {
	return (&reader{source: &source{text, text}, literal: true}).parse(text)
}

// A reader turns YAML's syntax tree into values.
type reader struct {
	source *source
	folder string
	// literal is set for text that is not from a file: it has no lines and no parameters.
	literal bool

	anchors map[string]anchor
	values  int
}

type anchor struct {
	value  *Value
	values int
}

func (r *reader) parse(text string) (*Value, error) {
	tokens := lexer.Tokenize(text)
	if err := cmp.Or(r.checkEncoding(tokens), r.checkNesting(tokens), r.checkBreadth(tokens)); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		place := r.place(syntax.GetToken())
		return nil, place.Errorf("%s%s", syntax.GetMessage(), r.advice(place, syntax.GetMessage()))
	} else if err != nil {
		return nil, r.place(nil).Errorf("%w", err)
	}
	r.anchors = map[string]anchor{}
	root := &Value{Place: r.place(nil)}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.Shape != Null {
			return nil, r.place(doc.Body.GetToken()).Errorf("a second document starts here; remove the --- above it")
		}
		if root, err = r.value(doc.Body, 0); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (r *reader) place(t *token.Token) Place {
	if t == nil || r.literal {
		return Place{source: r.source}
	}
	return Place{r.source, t.Position.Line, t.Position.Column}
}

func (r *reader) value(node ast.Node, depth int) (*Value, error) {
	v := &Value{Place: r.place(node.GetToken()), Folder: r.folder, literal: r.literal}
	if depth > MaxDepth {
		return nil, tooDeep(v.Place)
	}
	r.values++
	switch node := node.(type) {
	case *ast.NullNode:
		return v, nil
	case *ast.AnchorNode:
		before := r.values
		value, err := r.value(node.Value, depth)
		r.anchors[node.Name.GetToken().Value] = anchor{value, r.values - before}
		return value, err
	case *ast.AliasNode:
		return r.alias(node.Value.GetToken().Value, v.Place)
	case *ast.TagNode:
		return r.tagged(node, depth)
	case *ast.SequenceNode:
		return v, r.list(v, node.Values, depth)
	case *ast.MappingNode:
		return v, r.mapping(v, node.Values, depth)
	case *ast.MappingValueNode:
		return v, r.mapping(v, []*ast.MappingValueNode{node}, depth)
	case *ast.LiteralNode:
		v.Shape, v.Text, v.Quoted = Scalar, strings.TrimSpace(node.Value.Value), true
		return v, nil
	case ast.ScalarNode:
		t := node.GetToken()
		v.Shape, v.Text, v.Quoted = Scalar, t.Value, t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		return v, nil
	}
	return nil, v.Place.Errorf("a manifest has no use for a YAML %s", node.Type().YAMLName())
}

func (r *reader) alias(name string, place Place) (*Value, error) {
	target, ok := r.anchors[name]
	if !ok {
		return nil, place.Errorf("no anchor &%s stands above; a pattern that starts with * needs quotes", name)
	}
	if r.values += target.values; r.values > MaxValues {
		return nil, place.Errorf("with its aliases written out, the manifest has more than %d values", MaxValues)
	}
	return target.value, nil
}

func (r *reader) tagged(node *ast.TagNode, depth int) (*Value, error) {
	if node.Start.Value != "!!str" {
		return nil, r.place(node.Start).Errorf("a manifest has no use for the tag %s; a value that starts with ! needs quotes", node.Start.Value)
	}
	v, err := r.value(node.Value, depth+1)
	if err != nil {
		return nil, err
	}
	text := *v
	text.Quoted = true
	return &text, nil
}

func (r *reader) list(v *Value, nodes []ast.Node, depth int) error {
	v.Shape = List
	for _, node := range nodes {
		item, err := r.value(node, depth+1)
		if err != nil {
			return err
		}
		v.Items = append(v.Items, item)
	}
	return nil
}

func (r *reader) mapping(v *Value, entries []*ast.MappingValueNode, depth int) error {
	if len(entries) > MaxNames {
		return tooBroad(v.Place)
	}
	v.Shape = Mapping
	var merged []Field
	seen := map[string]bool{}
	for _, entry := range entries {
		value, err := r.value(entry.Value, depth+1)
		if err != nil {
			return err
		}
		key := entry.Key.GetToken()
		switch _, plain := entry.Key.(ast.ScalarNode); {
		case entry.Key.IsMergeKey():
			for _, base := range value.AsList() {
				if base.Shape != Mapping {
					return r.place(key).Errorf("<< merges mappings, and got %s", base.Describe())
				}
				merged = append(merged, base.Fields...)
			}
		case !plain:
			return r.place(key).Errorf("a name must be plain text")
		case seen[key.Value]:
			return r.place(key).Errorf("%q is given twice", key.Value)
		default:
			seen[key.Value] = true
			v.Fields = append(v.Fields, Field{key.Value, r.place(key), value})
		}
	}
	if len(v.Fields) > 0 {
		v.Place = v.Fields[0].Place
	}
	for _, f := range merged {
		if !seen[f.Name] {
			seen[f.Name] = true
			v.Fields = append(v.Fields, f)
		}
	}
	return nil
}
