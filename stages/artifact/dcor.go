package artifact

import "github.com/dcid/dcid/pipeline"

// A DCor is the distance correlation of two variables, with its test.
type DCor struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (DCor) Sort() pipeline.Sort { return whole(SortDCor) }

// DCorFile has one row.
var DCorFile = Records[DCorResult]{"result.parquet"}

// A DCorResult has NaN for the partial statistics where no variable was given to account for.
type DCorResult struct {
	Rows        int     `column:"rows"`
	DCor        float64 `column:"dcor"`
	RStar       float64 `column:"rstar"`
	Partial     float64 `column:"pdcor"`
	SemiPartial float64 `column:"semipartial"`
	// P tests the independence of x and y. It is NaN where a variable was given:
	// PPartial then tests pdCor = 0, which is not conditional independence.
	P        float64 `column:"p"`
	PPartial float64 `column:"p_pdcor"`
	Test     string  `column:"test"`
}

// Read gives the result.
func (d DCor) Read() (DCorResult, error) { return DCorFile.readOne(d.Input) }
