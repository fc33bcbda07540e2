package pipeline

const pending = "pipeline: the engine is not in place yet"

// A Step is one piece of work: a stage with its settings and inputs filled in.
// Cells of a sweep that ask for the same work share one step.
type Step struct {
	Kind *Kind

	description Description
}

// An Output is what one stage gave over the whole sweep.
type Output struct {
	// Stage is the stage's name: letters, digits, _ and - only.
	Stage string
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
