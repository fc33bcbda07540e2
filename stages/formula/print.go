package formula

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// precedence ranks the operators as the parser does.
var precedence = map[string]int{
	opChoose: 1, "or": 2, "and": 3,
	"==": 4, "!=": 4, "<": 4, "<=": 4, ">": 4, ">=": 4, "in": 4, "contains": 4, "startsWith": 4, "endsWith": 4,
	"+": 5, "not": 6, "*": 7, "/": 7, "%": 7, opNegate: 8, "^": 9, "??": 10,
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// A printer writes a tree so that it reads back as the same tree over these columns.
type printer struct{ columns []string }

// print adds parentheses unless the node binds tighter than its parent's rank.
func (p printer) print(n *node, parent int) string {
	rank, isOperator := precedence[n.op]
	switch {
	case !isOperator:
		return p.operand(n)
	case rank <= parent:
		return "(" + p.operator(n, rank) + ")"
	default:
		return p.operator(n, rank)
	}
}

func (p printer) operand(n *node) string {
	switch n.op {
	case opColumn:
		isPlain := plainName.MatchString(n.text) && !slices.Contains(keywords, n.text)
		if isPlain || strings.Contains(n.text, "`") {
			return n.text
		}
		return "`" + n.text + "`"
	case opNumber:
		return p.number(n.number)
	case opText:
		return strconv.Quote(n.text)
	case opTruth:
		return strconv.FormatBool(n.number == 1)
	default:
		return n.op + "(" + p.join(n.args, ", ", 0) + ")"
	}
}

// number adds zeros for as long as a column has the number for a name.
func (p printer) number(v float64) string {
	text := strconv.FormatFloat(v, 'f', -1, 64)
	for slices.Contains(p.columns, text) || (v > 1e18 && !strings.Contains(text, ".")) {
		if !strings.Contains(text, ".") {
			text += "."
		}
		text += "0"
	}
	return text
}

func (p printer) operator(n *node, rank int) string {
	first := p.print(n.args[0], rank)
	switch n.op {
	case opNegate:
		return "-" + first
	case "not":
		return "not " + first
	case "in":
		return first + " in [" + p.join(n.args[1:], ", ", 0) + "]"
	case opChoose:
		return first + " ? " + p.join(n.args[1:], " : ", rank)
	case "+":
		terms := []string{first}
		for _, term := range n.args[1:] {
			if term.op == opNegate {
				terms = append(terms, "-", p.print(term.args[0], rank))
			} else {
				terms = append(terms, "+", p.print(term, rank))
			}
		}
		return strings.Join(terms, " ")
	default:
		return first + " " + n.op + " " + p.join(n.args[1:], " "+n.op+" ", rank)
	}
}

func (p printer) join(nodes []*node, separator string, parent int) string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = p.print(n, parent)
	}
	return strings.Join(texts, separator)
}
