package artifact

import (
	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/io/table"
)

const ruleFile = "rule.json"

// A TraitRule computes a target in another cohort's table as it was computed in the study's.
// Its JSON form is a stored format.
type TraitRule struct {
	// Value, Where and Adjust are expressions, in which z has become the study's mean and standard deviation.
	Value  string   `json:"value"`
	Where  string   `json:"where,omitempty"`
	Adjust []string `json:"adjust,omitempty"`
	// Classes, if set, are the responses of the adjustment: their indicators. Otherwise the trait as a number is.
	Classes    []string               `json:"classes,omitempty"`
	Adjustment *covariates.Adjustment `json:"adjustment,omitempty"`
}

// Rule gives the target's.
func (t Target) Rule() (rule TraitRule, err error) {
	err = t.Artifact().ReadJSON(ruleFile, &rule)
	return rule, err
}

// AdjustmentColumns takes columns of text as classes, and any others as numbers.
func AdjustmentColumns(columns []table.Column) []covariates.Column {
	converted := make([]covariates.Column, len(columns))
	for i, c := range columns {
		if c.Kind() == table.KindText {
			converted[i].Labels = c.Strings()
		} else {
			converted[i].Numbers = c.Numbers()
		}
	}
	return converted
}
