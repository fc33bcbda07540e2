package formula

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/dcid/dcid/io/table"
)

// The operations that are not named as they are written.
const (
	opColumn = "column"
	opNumber = "number"
	opText   = "text"
	opTruth  = "truth"
	opNegate = "negate"
	opChoose = "?:"
	opZ      = "z"
	opClass  = "class"
)

// maxTerms is more than an expression of [MaxLength] has without repeating any.
const maxTerms = 2 * MaxLength

// A node is an operator or a function with its arguments, or a leaf. Sums and
// products take any number of arguments; a − b is the sum of a and −b. The
// arguments of "in" are the value and then the list.
type node struct {
	op     string
	args   []*node
	text   string  // a column's name, or the text
	number float64 // the number, or 0 or 1 for a truth
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, arg := range n.args {
		arg.walk(visit)
	}
}

func (n *node) String() string { return printer{}.print(n, 0) }

func (n *node) isComparison() bool { return precedence[n.op] == precedence["=="] }

// checkConditions refuses a comparison of constants in which a number looks like a
// UK Biobank field without its instance. Other constants may come from parameters.
func (n *node) checkConditions(columns []string) (err error) {
	const leastField = 10_000 // that is known for one by its size alone
	n.walk(func(n *node) {
		if !n.isComparison() || n.readsColumn() {
			return
		}
		for _, arg := range n.args {
			field := regexp.MustCompile(`^(f\.|p|n_)?` + regexp.QuoteMeta(arg.String()) + `[-._]i?\d`)
			if i := slices.IndexFunc(columns, field.MatchString); i >= 0 {
				err = fmt.Errorf("%v compares constants, and is the same for every row; write a column's whole name, such as %s", n, columns[i])
			} else if arg.number >= leastField && err == nil {
				err = fmt.Errorf("%v compares constants, and is the same for every row; no column is named %v", n, arg)
			}
		}
	})
	return err
}

func (n *node) readsColumn() bool {
	return n.op == opColumn || slices.ContainsFunc(n.args, (*node).readsColumn)
}

func parse(source string, columns []string) (*node, error) {
	if name, ok := table.FindName(columns, source); ok {
		return &node{op: opColumn, text: name}, nil
	}
	r := &rewriter{columns: columns}
	plain, err := r.rewrite(source)
	if err != nil {
		return nil, err
	}
	tree, err := parser.Parse(plain)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(r.restore(syntax.Message))
	}
	if err == nil {
		var root *node
		if root, err = r.convert(tree.Node); err == nil {
			return root, nil
		}
	}
	return nil, fmt.Errorf("cannot read the expression %q: %w", source, err)
}

// restore puts the user's names back into a message about the rewritten text.
func (r *rewriter) restore(message string) string {
	for i, name := range slices.Backward(r.names) {
		message = strings.ReplaceAll(message, fmt.Sprint("_", i), name)
	}
	return message
}

func (r *rewriter) name(n ast.Node) string {
	if identifier, ok := n.(*ast.IdentifierNode); ok {
		if i, err := strconv.Atoi(identifier.Value[1:]); err == nil {
			return r.names[i]
		}
	}
	return n.String()
}

func (r *rewriter) convert(n ast.Node) (*node, error) {
	// The parser reads a < b < c as a < b and b < c, so nesting in b doubles the tree.
	if r.terms++; r.terms > maxTerms {
		return nil, fmt.Errorf("written out, it has more than the limit of %d terms", maxTerms)
	}
	switch n := n.(type) {
	case *ast.IdentifierNode:
		return &node{op: opColumn, text: r.name(n)}, nil
	case *ast.IntegerNode:
		return &node{op: opNumber, number: float64(n.Value)}, nil
	case *ast.FloatNode:
		return &node{op: opNumber, number: n.Value}, nil
	case *ast.StringNode:
		return &node{op: opText, text: n.Value}, nil
	case *ast.BoolNode:
		return &node{op: opTruth, number: truth(n.Value)}, nil
	case *ast.UnaryNode:
		return r.apply(map[string]string{"-": opNegate, "+": "+", "!": "not", "not": "not"}[n.Operator], n.Node)
	case *ast.BinaryNode:
		return r.convertBinary(n)
	case *ast.ConditionalNode:
		return r.apply(opChoose, n.Cond, n.Exp1, n.Exp2)
	case *ast.CallNode:
		name := r.name(n.Callee)
		if err := checkCall(name, len(n.Arguments)); err != nil {
			return nil, err
		}
		return r.apply(name, n.Arguments...)
	default:
		return nil, fmt.Errorf("%s has no meaning here", r.restore(n.String()))
	}
}

func (r *rewriter) convertBinary(n *ast.BinaryNode) (*node, error) {
	op := cmp.Or(map[string]string{"&&": "and", "||": "or", "**": "^"}[n.Operator], n.Operator)
	switch op {
	case "-":
		return r.apply("+", n.Left, &ast.UnaryNode{Operator: "-", Node: n.Right})
	case "in":
		list, ok := n.Right.(*ast.ArrayNode)
		if !ok || len(list.Nodes) == 0 {
			return nil, errors.New(`"in" takes a list in square brackets`)
		}
		return r.apply(op, append([]ast.Node{n.Left}, list.Nodes...)...)
	}
	if _, ok := precedence[op]; !ok {
		return nil, fmt.Errorf("there is no operator %s", op)
	}
	return r.apply(op, n.Left, n.Right)
}

func (r *rewriter) apply(op string, operands ...ast.Node) (*node, error) {
	n := &node{op: op}
	for _, operand := range operands {
		arg, err := r.convert(operand)
		if err != nil {
			return nil, err
		}
		if arg.op == op && (op == "+" || op == "*") {
			n.args = append(n.args, arg.args...)
		} else {
			n.args = append(n.args, arg)
		}
	}
	return n.canonical(), nil
}

// canonical orders the arguments where order has no meaning. Those of "and" and
// "or" stay as they are, since the first may guard the second.
func (n *node) canonical() *node {
	switch n.op {
	case "+", "*", "==", "!=", "min", "max":
		sortNodes(n.args, n.op == "*")
		if len(n.args) == 1 {
			return n.args[0]
		}
	case "in":
		sortNodes(n.args[1:], false)
	}
	return n
}

// sortNodes sorts by text, with subtracted terms last, and constants first in a
// product and last elsewhere.
func sortNodes(nodes []*node, constantsFirst bool) {
	keys := make(map[*node]string, len(nodes))
	for _, n := range nodes {
		isConstant := n.op == opNumber || n.op == opText || n.op == opTruth
		keys[n] = fmt.Sprint(n.op == opNegate, isConstant != constantsFirst, n)
	}
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(keys[a], keys[b]) })
}
