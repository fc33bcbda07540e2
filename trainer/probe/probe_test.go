package probe

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/trainer/internal/traintest"
)

func TestProbe(t *testing.T) {
	const rows, columns = 400, 4
	for name, c := range map[string]struct {
		// change gives a row's features what they hold of its class, which is −1 or 1.
		change    func(features []float64, class float64)
		low, high float64
	}{
		"a faint direction": {func(x []float64, class float64) { x[1] = x[0] + 0.001*class }, 0.95, 1},
		"a product":         {func(x []float64, class float64) { x[1] = x[0] * class }, 0.8, 1},
		// Each group's two rows are the same, so a probe that saw one would know the other.
		"nothing":   {func([]float64, float64) {}, 0.35, 0.65},
		"constants": {func(x []float64, _ float64) { clear(x) }, 0.35, 0.65},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		task := Task{Features: mat.NewDense(rows, columns, nil), Classes: 2}
		for row := 0; row < rows; row += 2 {
			x, class := task.Features.RawRowView(row), random.IntN(2)
			for j := range x {
				x[j] = random.NormFloat64()
			}
			c.change(x, float64(2*class-1))
			task.Features.SetRow(row+1, x)
			task.Values, task.Groups = append(task.Values, float32(class), float32(class)), append(task.Groups, strconv.Itoa(row), strconv.Itoa(row))
		}
		logits, err := task.Predict(t.Context(), traintest.Open(t, "cpu", 1))
		traintest.Check(t, err)
		var accuracy float64
		for row, class := range task.Values {
			if (logits[2*row+1] > logits[2*row]) == (class == 1) {
				accuracy += 1.0 / rows
			}
		}
		if accuracy < c.low || accuracy > c.high+1e-9 {
			t.Errorf("%s: the accuracy is %.3f, want %v to %v", name, accuracy, c.low, c.high)
		}
	}
}
