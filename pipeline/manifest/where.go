package manifest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/dcid/dcid/pipeline/suggest"
)

// filter compiles `where`, in which a name may be written with or without its $.
func (m *Manifest) filter(s *Sweep) (func(Combination) (bool, error), error) {
	if m.Where == nil {
		return func(Combination) (bool, error) { return true, nil }, nil
	}
	env, values := map[string]any{}, map[string][]any{}
	for _, p := range m.Params {
		env[p.Name] = p.Value.Go()
		values[p.Name] = []any{env[p.Name]}
	}
	for _, axis := range m.Axes {
		values[axis.Name] = (&Value{Shape: List, Items: axis.Values}).Go().([]any)
	}
	program, err := compileWhere(m.Where, values)
	if err != nil {
		return nil, err
	}
	var machine vm.VM
	return func(c Combination) (bool, error) {
		for i, axis := range m.Axes {
			env[axis.Name] = values[axis.Name][s.Index(c, i)]
		}
		result, err := machine.Run(program, env)
		keep, ok := result.(bool)
		if err == nil && !ok {
			err = errors.New("it must be true or false, such as a != b")
		}
		return keep, whereError(m.Where, err)
	}, nil
}

// quotedText matches a string in an expression.
var quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'`)

func compileWhere(where *Value, values map[string][]any) (*vm.Program, error) {
	if where.Shape != Scalar {
		return nil, where.Place.Errorf("`where` must be an expression such as a != b, and is %s", where.Describe())
	}
	for _, quoted := range quotedText.FindAllString(where.Text, -1) {
		if name := reference.FindString(quoted); name != "" {
			return nil, where.Place.Errorf("where: %s in quotes is only text; write it without them", name)
		}
	}
	text := reference.ReplaceAllStringFunc(where.Text, func(written string) string { return strings.Trim(written, "${}") })
	check := &whereCheck{values: values}
	options := []expr.Option{expr.Patch(check)}
	for name := range values {
		options = append(options, expr.DisableBuiltin(name)) // An axis may be called count or values.
	}
	program, err := expr.Compile(text, options...)
	return program, whereError(where, errors.Join(check.err, err))
}

func whereError(where *Value, err error) error {
	if err == nil {
		return nil
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(located.Message)
	}
	return where.Place.Errorf("where: %w", err)
}

// A whereCheck finds what would match nothing without a word: a name that is no
// parameter or axis, and a number compared with text.
type whereCheck struct {
	values map[string][]any // that each name takes
	err    error
}

func (c *whereCheck) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if _, known := c.values[n.Value]; !known {
			c.err = suggest.Unknown("parameter or axis", n.Value, slices.Sorted(maps.Keys(c.values)))
		}
	case *ast.BinaryNode:
		leftText, leftNumber := c.holds(n.Left)
		rightText, rightNumber := c.holds(n.Right)
		compares := slices.Contains([]string{"==", "!=", "in"}, n.Operator)
		if compares && leftText != leftNumber && leftText == rightNumber && leftNumber == rightText {
			c.err = fmt.Errorf("%s compares a number with text, and they are never equal; add or remove the quotes", n)
		}
	}
}

// holds says whether a name, a literal or a list of them may be text, and whether a number.
func (c *whereCheck) holds(node ast.Node) (text, number bool) {
	switch n := node.(type) {
	case *ast.StringNode:
		return true, false
	case *ast.IntegerNode, *ast.FloatNode:
		return false, true
	case *ast.ArrayNode:
		for _, item := range n.Nodes {
			isText, isNumber := c.holds(item)
			text, number = text || isText, number || isNumber
		}
	case *ast.IdentifierNode:
		for _, value := range c.values[n.Value] {
			switch value.(type) {
			case string:
				text = true
			case int, int64, float64:
				number = true
			}
		}
	}
	return text, number
}
