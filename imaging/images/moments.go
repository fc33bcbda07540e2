package images

import "slices"

// A RunningMean averages images, or other rows of one size.
type RunningMean struct {
	sums []float64
	// Rows is how many have been added.
	Rows int
}

// NewRunningMean is for rows of so many values.
func NewRunningMean(size int) *RunningMean { return &RunningMean{sums: make([]float64, size)} }

// Add takes any number of whole rows.
func (m *RunningMean) Add(values []float32) {
	for row := range slices.Chunk(values, len(m.sums)) {
		for i, v := range row {
			m.sums[i] += float64(v)
		}
		m.Rows++
	}
}

// Values is the mean so far.
func (m *RunningMean) Values() []float32 {
	means := make([]float32, len(m.sums))
	for i, sum := range m.sums {
		means[i] = float32(sum / float64(m.Rows))
	}
	return means
}

// Variance is the variance of all values of the rows' images.
func Variance(set Set, rows []int) (float64, error) {
	var sum, squares, n float64
	for _, row := range rows {
		image, err := Load(set, []int{row})
		if err != nil {
			return 0, err
		}
		for _, v := range image.Values {
			sum, squares, n = sum+float64(v), squares+float64(v)*float64(v), n+1
		}
	}
	return max(0, squares/n-sum/n*sum/n), nil
}
