package artifact

import "github.com/dcid/dcid/pipeline"

// A Recovery sums up repeated studies of planted factors.
type Recovery struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Recovery) Sort() pipeline.Sort { return whole(SortRecovery) }

// RecoveryFile has one row.
var RecoveryFile = Records[Recovered]{"recovery.parquet"}

// Recovered has means over the studies. Those of intervals are over both surrogates.
type Recovered struct {
	Studies int `column:"studies"`
	HeldOut int `column:"held_out"`
	// Found is the share of the studies that found the signal.
	Found     float64 `column:"found"`
	FoundLow  float64 `column:"found_low"`
	FoundHigh float64 `column:"found_high"`
	R2        float64 `column:"r2"`
	ICM       float64 `column:"icm"`
	Floor     float64 `column:"floor"`
	// Truth and Estimate are of a surrogate's correlation with the other trait.
	Truth      float64 `column:"truth"`
	Estimate   float64 `column:"estimate"`
	Intervals  int     `column:"intervals"`
	Coverage   float64 `column:"coverage"`
	Width      float64 `column:"width"`
	Identified float64 `column:"identified"`
}

// Read gives the row.
func (r Recovery) Read() (Recovered, error) { return RecoveryFile.readOne(r.Input) }
