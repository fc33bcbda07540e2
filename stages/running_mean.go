package stages

import "slices"

// A runningMean averages rows of one size.
type runningMean struct {
	sums []float64
	rows int
}

func newMean(size int) *runningMean { return &runningMean{sums: make([]float64, size)} }

// add takes any number of whole rows.
func (m *runningMean) add(values []float32) {
	for row := range slices.Chunk(values, len(m.sums)) {
		for i, v := range row {
			m.sums[i] += float64(v)
		}
		m.rows++
	}
}

func (m *runningMean) values() []float32 {
	means := make([]float32, len(m.sums))
	for i, sum := range m.sums {
		means[i] = float32(sum / float64(m.rows))
	}
	return means
}
