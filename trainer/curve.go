package trainer

// A Point of a learning curve is the mean training loss since the point before it.
type Point struct {
	// Epochs is how far the training has got, with a fraction within an epoch.
	Epochs, Loss float64
}

// A mark is the mean loss of an epoch up to one of its steps.
type mark struct {
	Step int
	Mean float64
}

// atMark is true at the end of each epoch, and within the epochs of a training that has few of them.
func (r *run) atMark() bool {
	const marks = 20
	steps, burst := r.stepsPerEpoch(), r.burst(r.device)
	stride := (r.Epochs*steps/marks/burst + 1) * burst // Only the end of a burst can be seen.
	return r.Step%steps%stride == 0
}

// rowsInEpoch is how many rows the epoch has had once so many steps, at least one, are done in all.
func (t *Training) rowsInEpoch(step int) int {
	if steps := step % t.stepsPerEpoch(); steps > 0 {
		return steps * t.Batch
	}
	return len(t.Rows)
}

func (r *run) curve() (points []Point) {
	var rowsBefore, sumBefore float64
	for _, m := range r.Marks {
		rows := float64(r.rowsInEpoch(m.Step))
		sum := rows * m.Mean
		points = append(points, Point{float64(m.Step) / float64(r.stepsPerEpoch()), (sum - sumBefore) / (rows - rowsBefore)})
		if rowsBefore, sumBefore = rows, sum; m.Step%r.stepsPerEpoch() == 0 {
			rowsBefore, sumBefore = 0, 0
		}
	}
	return points
}
