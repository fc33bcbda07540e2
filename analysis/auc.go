package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// AUC is the area under the ROC curve of each class against the rest, averaged over the classes
// that occur. probabilities has a column for each class. It is NaN if fewer than two occur.
func AUC(probabilities *mat.Dense, classes []float64) float64 {
	var areas []float64
	for class, scores := range columnsOf(probabilities) {
		positive := make([]bool, len(classes))
		for i, c := range classes {
			positive[i] = int(c) == class
		}
		if slices.Contains(positive, true) && slices.Contains(positive, false) {
			stat.SortWeightedLabeled(scores, positive, nil)
			tpr, fpr, _ := stat.ROC(nil, scores, positive, nil)
			areas = append(areas, integrate.Trapezoidal(fpr, tpr))
		}
	}
	if areas == nil {
		return math.NaN()
	}
	return stat.Mean(areas, nil)
}
