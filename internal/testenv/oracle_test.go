package testenv

import "testing"

func TestAnswersAgreeWithinTheTolerance(t *testing.T) {
	const recorded = `{"r": [0.25, -3e-12, 1000], "p": NaN}`
	for fresh, want := range map[string]bool{
		`{"r": [0.2500001, 0.0, 1000.0001], "p": NaN}`: true,
		`{"r": [0.2501, 0.0, 1000], "p": NaN}`:         false,
		`{"r": [-0.25, 0.0, 1000], "p": NaN}`:          false,
		`{"r": [0.25, 0.0], "p": NaN}`:                 false,
		`{"r": [0.25, 0.0, 1000], "p": 1}`:             false,
	} {
		if err := agree(recorded, fresh, 1e-6); (err == nil) != want {
			t.Errorf("%s: %v", fresh, err)
		}
	}
}
