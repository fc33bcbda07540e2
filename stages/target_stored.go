package stages

import (
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A storedTarget is the result of a target stage.
type storedTarget struct {
	targetFit
	// IDs are the rows that have the trait.
	IDs []string
	// Values are in the trait's own units, or are positions in Classes.
	Values []float64

	artifact *pipeline.Artifact
}

func readTarget(a *pipeline.Artifact) (*storedTarget, error) {
	t, err := table.ReadParquet(a.Path(targetFile), table.ID, "value")
	if err != nil {
		return nil, err
	}
	y := &storedTarget{IDs: t.IDs(), artifact: a}
	if err := a.ReadJSON(targetFitFile, &y.targetFit); err != nil {
		return nil, err
	}
	value := t.Columns()[1]
	if len(y.Classes) > 0 {
		value = table.Int("", table.Lookup(value.Strings(), y.Classes))
	}
	y.Values = value.Numbers()
	return y, nil
}

// covariates is the ids and the terms that were regressed out, orthonormal over
// the training rows. It is nil for a target that was not adjusted.
func (y *storedTarget) covariates() (*table.Table, error) {
	if !y.artifact.Has(covariatesFile) {
		return nil, nil
	}
	return table.ReadParquet(y.artifact.Path(covariatesFile))
}

// checkSplit refuses a split other than the one that the target was fitted on,
// whose test rows its scale and its adjustment may have seen.
func (y *storedTarget) checkSplit(setting string, split *pipeline.Artifact) error {
	own, _ := y.artifact.Ref("split").Part(splitFile)
	if other, _ := split.Part(splitFile); own != other {
		return pipeline.Errorf(setting, "%s was fitted on another split, which would leak test rows; give both stages the same `split`", y.Label)
	}
	return nil
}

// checkNumbers refuses a target of classes.
func (y *storedTarget) checkNumbers(setting string) error {
	if y.hasClasses() {
		return pipeline.Errorf(setting, "%s has classes, and a trait must be a number; for two classes write %[1]s == %q", y.Label, y.Classes[0])
	}
	return nil
}

// readNumericTrait reads a target that must be of numbers, and fitted on the split.
func readNumericTrait(setting string, a, split *pipeline.Artifact) (*storedTarget, error) {
	y, err := readTarget(a)
	if err != nil {
		return nil, err
	}
	if err := y.checkNumbers(setting); err != nil {
		return nil, err
	}
	return y, y.checkSplit(setting, split)
}
