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
	columnPitch, rowPitch = 196, 78
)

// A graph is the stages in rows, each below its inputs.
type graph struct {
	Width, Height, NodeWidth, NodeHeight int
	Nodes                                []*node
	Edges                                []string // SVG paths
}

type node struct {
	X, Y             int
	Name, Kind, Work string
	// Bar is the length of a bar that shows the stage's share of the longest time.
	Bar int

	row     int
	seconds float64
	inputs  []*node
	above   map[*node]bool // the inputs, their inputs, and so on
}

func (b *builder) graph() graph {
	g := graph{NodeWidth: nodeWidth, NodeHeight: nodeHeight}
	var rows [][]*node
	byStage := map[string]*node{}
	longest, widest := 1e-9, 0
	for _, o := range b.outputs {
		n := b.node(o, byStage)
		if n.row == len(rows) {
			rows = append(rows, nil)
		}
		rows[n.row], byStage[o.Stage], g.Nodes = append(rows[n.row], n), n, append(g.Nodes, n)
		longest, widest = max(longest, n.seconds), max(widest, len(rows[n.row]))
	}
	g.Width, g.Height = (widest+1)*columnPitch, len(rows)*rowPitch
	for _, row := range rows {
		for i, n := range row {
			n.X, n.Y = (g.Width-len(row)*columnPitch+columnPitch-nodeWidth)/2+i*columnPitch, 1+n.row*rowPitch
			n.Bar = int(n.seconds / longest * (nodeWidth - 20))
		}
	}
	for _, n := range g.Nodes {
		for _, from := range n.inputs {
			if !slices.ContainsFunc(n.inputs, func(other *node) bool { return other.above[from] }) {
				g.Edges = append(g.Edges, edge(from, n, g.Width))
			}
		}
	}
	return g
}

func (b *builder) node(o pipeline.Output, byStage map[string]*node) *node {
	n := &node{Name: shorten(o.Stage, max(8, 22-len(o.Kind.Name))), Kind: o.Kind.Name, above: map[*node]bool{}}
	counted := map[*pipeline.Step]bool{}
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
				n.above[from] = true
			}
		}
	}
	if n.Work = console.Duration(time.Duration(n.seconds * float64(time.Second))); len(counted) > 1 {
		n.Work = fmt.Sprintf("%s in %d steps", n.Work, len(counted))
	}
	return n
}

// edge curves from one node down to another. One that passes rows bows outward, around them.
func edge(from, to *node, width int) string {
	x1, y1, x2, y2 := from.X+nodeWidth/2, from.Y+nodeHeight, to.X+nodeWidth/2, to.Y
	passed := to.row - from.row - 1
	bow := min(passed, 1) * min(150+15*passed, width/2)
	if x1+x2 < width {
		bow = -bow
	}
	reach := (y2 - y1) / 2 / (1 + passed)
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1+bow, y1+reach, x2+bow, y2-reach, x2, y2)
}
