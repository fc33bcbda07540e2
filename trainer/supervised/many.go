package supervised

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer/linear"
)

// PredictMany fits the linear model of each column of targets, with one factorisation for them
// all, and predicts the test rows by the mean over the priors.
// targets and groups have an entry for each of the rows.
func PredictMany(ctx context.Context, set images.Set, rows []int, groups []string, targets *mat.Dense, test []int) (*mat.Dense, error) {
	p := linear.Problem{Images: set, Rows: rows, Targets: targets, Groups: leftOutGroups(groups, nil), Priors: priorsFor(len(rows)), Predict: test, Quick: true}
	models, err := linear.Ridge(ctx, p)
	if err != nil {
		return nil, err
	}
	predicted := models[0].Predicted
	for _, m := range models[1:] {
		predicted.Add(predicted, m.Predicted)
	}
	predicted.Scale(1/float64(len(models)), predicted)
	return predicted, nil
}
