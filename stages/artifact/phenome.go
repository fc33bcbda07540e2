package artifact

import "github.com/dcid/dcid/pipeline"

// A Screen is one trait's correlations with many columns.
type Screen struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Screen) Sort() pipeline.Sort { return whole(SortScreen) }

// ScreenFile has a row for each column, the smallest p-value first.
var ScreenFile = Records[Screened]{"screen.parquet"}

// Screened is an [analysis.Screened] with its false discovery rate.
type Screened struct {
	Column  string  `column:"column"`
	Raw     float64 `column:"raw"`
	Imaged  float64 `column:"imaged"`
	Low     float64 `column:"low"`
	High    float64 `column:"high"`
	P       float64 `column:"p"`
	Q       float64 `column:"q"`
	RawLow  float64 `column:"raw_low"`
	RawHigh float64 `column:"raw_high"`
	PRaw    float64 `column:"p_raw"`
	R2      float64 `column:"r2"`
	Rows    int     `column:"rows"`
	Trait   string  `column:"trait"`
	R2Trait float64 `column:"r2_trait"`
	// Value is the column as a target's value.
	Value string `column:"value"`
}

// Read gives the rows of [ScreenFile].
func (s Screen) Read() ([]Screened, error) { return ScreenFile.read(s.Input) }

// Associations are the correlations of ψ and Ẑ with other columns.
type Associations struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Associations) Sort() pipeline.Sort { return whole(SortAssociations) }

// AssociationsFile has a row for each score and column. Each score's rows stand together, the smallest p-value first.
var AssociationsFile = Records[Association]{"associations.parquet"}

// Association is an [analysis.Association] with its false discovery rate.
type Association struct {
	Surrogate   string  `column:"surrogate"`
	Column      string  `column:"column"`
	Correlation float64 `column:"correlation"`
	Low         float64 `column:"low"`
	High        float64 `column:"high"`
	P           float64 `column:"p"`
	Q           float64 `column:"q"`
	// Trait is the one that the surrogate is a part of, or the first for Ẑ.
	Trait       string  `column:"trait"`
	Raw         float64 `column:"raw"`
	RawLow      float64 `column:"raw_low"`
	RawHigh     float64 `column:"raw_high"`
	PRaw        float64 `column:"p_raw"`
	Private     float64 `column:"private"`
	PrivateLow  float64 `column:"private_low"`
	PrivateHigh float64 `column:"private_high"`
	PPrivate    float64 `column:"p_private"`
	// Other is the column's correlation with the other trait.
	Other  float64 `column:"other"`
	POther float64 `column:"p_other"`
	// PCorrelation tests Correlation alone, which does not show that the column goes with Z.
	PCorrelation float64 `column:"p_correlation"`
	Rows         int     `column:"rows"`
}

// Read gives the rows of [AssociationsFile].
func (a Associations) Read() ([]Association, error) { return AssociationsFile.read(a.Input) }
