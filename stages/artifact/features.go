package artifact

import (
	"context"
	"fmt"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/attribution"
)

// FeaturesFile holds the ids, and a column for each feature.
const FeaturesFile = "features.parquet"

// FeaturePrefix starts the names of numbered features: f1, f2, ….
const FeaturePrefix = "f"

const tapFile = "tap.json"

// Features are a vector of numbers for each row. Those that were extracted from a
// network have a tap, and refer to the edges network and data.
type Features struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Features) Sort() pipeline.Sort { return whole(SortFeatures) }

// Table is the features as columns.
func (f Features) Table() Table { return Table(f) }

// FeatureNames are the columns that [StreamFeatures] gives.
func FeatureNames(prefix string, columns int) []string {
	names := []string{table.ID}
	for j := range columns {
		names = append(names, fmt.Sprint(prefix, j+1))
	}
	return names
}

// WriteFeatures stores an artifact of [SortFeatures], whose columns later steps can use one by one.
func WriteFeatures(job *pipeline.Job, t *table.Table) error {
	return writeWithParts(job, FeaturesFile, t)
}

type storedTap struct {
	arch.Tap
	// Shift is what the images made of [arch.Imported.Shift].
	Shift float64 `json:"shift,omitempty"`
}

// WriteTap records where in the step's network its features were taken. The spec is from [Network.ReadFor].
func WriteTap(job *pipeline.Job, tap arch.Tap, spec arch.Spec) error {
	stored := storedTap{Tap: tap}
	if spec.Imported != nil {
		stored.Shift = spec.Imported.Shift
	}
	return job.WriteJSON(tapFile, stored)
}

// Extracted reports whether the features come from a network.
func (f Features) Extracted() bool { return f.Artifact().Has(tapFile) }

// Readout is the network and the layer that extracted features come from.
func (f Features) Readout(ctx context.Context) (readout attribution.Readout, err error) {
	network, err := f.Network().Read(ctx)
	if err != nil {
		return readout, err
	}
	var stored storedTap
	err = f.Artifact().ReadJSON(tapFile, &stored)
	if network.Spec.Imported != nil {
		network.Spec.Imported.Shift = stored.Shift
	}
	return attribution.Readout{Network: &network.Network, Tap: stored.Tap}, err
}

// Network is the one that the features were extracted from. It is not given for others.
func (f Features) Network() Network { return Network{f.Ref("network")} }

// Learned is the trait that the network of extracted features predicts.
func (f Features) Learned() (Scale, error) { return Training(f.Network()).Target() }

// Images are those that extracted features come from.
func (f Features) Images() Images { return Images{f.Ref("data")} }

// AnalysisMemory estimates the peak bytes of an analysis of some features: the
// tables, and several float64 copies of the fitted rows.
func AnalysisMemory(sets ...Features) (bytes int64) {
	const copies = 8
	for _, f := range sets {
		bytes += copies * f.Artifact().Size(FeaturesFile)
	}
	return bytes
}
