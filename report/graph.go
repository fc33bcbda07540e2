package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
)

// The sizes in the graph of stages, in pixels.
const (
	nodeWidth, nodeHeight = 164, 56
	columnGap, rowPitch   = 28, 78
)

// A graph is the stages in rows, each below its inputs.
type graph struct {
	Width, Height, NodeWidth, NodeHeight int
	Nodes                                []*node
	Edges                                []string // SVG paths
}

// A node is a stage's box or, with no width, the place where a stage's links pass through a lower row.
type node struct {
	X, Y             int
	Name, Kind, Work string
	// Bar is the length of a bar that shows the stage's share of the longest time.
	Bar int

	row, width int
	seconds    float64
	inputs     []*node
	above      map[*node]bool // the inputs, their inputs, and so on
	passage    *node          // in the next row
}

func (n *node) middle() int { return n.X + n.width/2 }

func (b *builder) graph() graph {
	g := graph{NodeWidth: nodeWidth, NodeHeight: nodeHeight}
	byStage, longest := map[string]*node{}, 1e-9
	for _, o := range b.outputs {
		n := b.node(o, byStage)
		byStage[o.Stage], g.Nodes, longest = n, append(g.Nodes, n), max(longest, n.seconds)
	}
	for _, n := range g.Nodes {
		n.Bar = int(n.seconds / longest * (nodeWidth - 20))
	}
	rows := inRows(g.Nodes)
	for _, row := range rows {
		g.Width, g.Height = max(g.Width, rowWidth(row)), g.Height+rowPitch
	}
	for _, row := range rows {
		place(row, g.Width)
		for _, n := range row {
			for _, from := range n.inputs {
				g.Edges = append(g.Edges, edge(from, n))
			}
		}
	}
	return g
}

// inRows adds passages, so that every node's inputs are in the row just above it.
func inRows(nodes []*node) (rows [][]*node) {
	for _, n := range nodes {
		if n.row == len(rows) {
			rows = append(rows, nil)
		}
		rows[n.row] = append(rows[n.row], n)
		for i, from := range n.inputs {
			for ; from.row < n.row-1; from = from.passage {
				if from.passage == nil {
					from.passage = &node{row: from.row + 1, inputs: []*node{from}}
					rows[from.row+1] = append(rows[from.row+1], from.passage)
				}
			}
			n.inputs[i] = from
		}
	}
	return rows
}

func rowWidth(row []*node) (width int) {
	for _, n := range row {
		width += n.width + columnGap
	}
	return width
}

// place centres a row, with its nodes in the order of their inputs, so that few links cross.
func place(row []*node, width int) {
	pull := func(n *node) (x int) {
		for _, from := range n.inputs {
			x += from.middle()
		}
		return x / max(1, len(n.inputs))
	}
	slices.SortStableFunc(row, func(a, b *node) int { return pull(a) - pull(b) })
	x := (width - rowWidth(row) + columnGap) / 2
	for _, n := range row {
		n.X, n.Y, x = x, 1+n.row*rowPitch, x+n.width+columnGap
	}
}

// node leaves out the inputs that a longer path implies.
func (b *builder) node(o pipeline.Output, byStage map[string]*node) *node {
	n := &node{Name: shorten(o.Stage, max(8, 22-len(o.Kind.Name))), Kind: o.Kind.Name, width: nodeWidth, above: map[*node]bool{}}
	counted, implied := map[*pipeline.Step]bool{}, map[*node]bool{}
	for _, cell := range o.Cells {
		step := b.stepOf(cell)
		if counted[step] {
			continue
		}
		counted[step] = true
		n.seconds += step.Record.Origin.Seconds
		for _, input := range step.Inputs() {
			if from := byStage[input.Stage]; from != nil && !slices.Contains(n.inputs, from) {
				n.inputs, n.row = append(n.inputs, from), max(n.row, from.row+1)
				maps.Copy(n.above, from.above)
				maps.Copy(implied, from.above)
				n.above[from] = true
			}
		}
	}
	n.inputs = slices.DeleteFunc(n.inputs, func(from *node) bool { return implied[from] })
	if n.Work = console.Duration(time.Duration(n.seconds * float64(time.Second))); len(counted) > 1 {
		n.Work = fmt.Sprintf("%s in %d steps", n.Work, len(counted))
	}
	return n
}

// edge curves from one node down to another, and runs on through a passage.
func edge(from, to *node) string {
	top := from.Y + nodeHeight
	bend := (top + to.Y) / 2
	path := fmt.Sprintf("M%d %dC%[1]d %[3]d %[4]d %[3]d %[4]d %[5]d", from.middle(), top, bend, to.middle(), to.Y)
	if to.width == 0 {
		path += fmt.Sprintf("v%d", nodeHeight)
	}
	return path
}
