package formula

import "github.com/dcid/dcid/io/table"

// Frozen is the formula's text with each z written out as a difference and a quotient, by the
// mean and the standard deviation over fitRows. It gives the same values in any table with those columns.
func (f *Formula) Frozen(t *table.Table, fitRows []int) (string, error) {
	e := &evaluation{table: t, fitRows: fitRows}
	var freeze func(n *node) *node
	freeze = func(n *node) *node {
		frozen := *n
		frozen.args = nil
		for _, arg := range n.args {
			frozen.args = append(frozen.args, freeze(arg))
		}
		if n.op != opZ {
			return &frozen
		}
		mean, sd := e.spread(n, e.bind(n.args[0]))
		centered := &node{op: "+", args: []*node{frozen.args[0], {op: opNumber, number: -mean}}}
		return &node{op: "/", args: []*node{centered, {op: opNumber, number: sd}}}
	}
	text := printer{t.Names()}.print(freeze(f.root), 0)
	return text, e.err
}
