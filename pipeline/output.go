package pipeline

import "slices"

// An Output is what one stage gave over the whole sweep.
type Output struct {
	// Stage is the stage's name: letters, digits, _ and - only.
	Stage string
	Kind  *Kind
	// Exported is set for a stage that the run exports.
	Exported bool
	// Axes are the axes of the matrix that the stage depends on.
	Axes []string
	// Cells has one member for each combination of those axes that finished.
	Cells []Cell
}

// A Cell is a stage's result for one combination of axis values.
type Cell struct {
	// Values has a value for each of the output's axes. It is the user's text,
	// and not safe in a path.
	Values   []AxisValue
	Artifact *Artifact
}

// Outputs gives the results of all the plan's stages, each after its inputs.
func (p *Plan) Outputs() []Output {
	outputs := make([]Output, len(p.nodes))
	for i, n := range p.nodes {
		output := Output{Stage: n.Name, Kind: n.kind, Exported: slices.Contains(p.exported, n)}
		for _, value := range p.values(0, n.axes) {
			output.Axes = append(output.Axes, value.Axis)
		}
		for _, c := range n.combinations {
			if step := n.steps[c]; step.Done() {
				output.Cells = append(output.Cells, Cell{p.values(c, n.axes), step.Artifact()})
			}
		}
		outputs[i] = output
	}
	return outputs
}
