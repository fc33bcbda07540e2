package artifact

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

const multitaskFile = "multitask.json"

// A Multitask is one network's features for two traits, with each trait's
// linear head. It refers to the first trait through the edge y1.
type Multitask struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Multitask) Sort() pipeline.Sort { return whole(SortMultitask) }

// TraitFitFile has a row for each of a [Multitask]'s traits.
var TraitFitFile = Records[TraitFit](FitFile)

// A TraitFit scores one head.
type TraitFit struct {
	Trait string  `column:"trait"`
	Part  string  `column:"part"`
	R2    float64 `column:"r2"`
	// Baseline and MAE are as in a [Fit].
	Baseline float64 `column:"baseline,optional"`
	MAE      float64 `column:"mae,optional"`
}

// A MultitaskFit is all that the baselines need to choose among the features.
type MultitaskFit struct {
	Heads [2][]float64 `json:"heads"`
	// Traits has the units of the two predictions.
	Traits []Scale `json:"traits"`
	// Validation is those rows' features and then their standardised traits, row
	// by row, after [analysis.Condense].
	Validation []float64 `json:"validation"`
}

// Sample parts the condensed rows into features and traits.
func (f *MultitaskFit) Sample() (features, traits *mat.Dense) {
	p := len(f.Heads[0])
	all := mat.NewDense(len(f.Validation)/(p+2), p+2, f.Validation)
	return analysis.TakeColumns(all, 0, p), analysis.TakeColumns(all, p, p+2)
}

// Write stores the fit of an artifact of [SortMultitask]. The kind writes its features and its network too.
func (f *MultitaskFit) Write(job *pipeline.Job) error { return job.WriteJSON(multitaskFile, f) }

// Read gives the fit.
func (m Multitask) Read() (*MultitaskFit, error) {
	fit := &MultitaskFit{}
	return fit, m.Artifact().ReadJSON(multitaskFile, fit)
}

// Export writes the model's [NetworkExport]. shared gives the function of its features and predictions.
func (m Multitask) Export(ctx context.Context, shared func(arch.Spec) nn.Function, dir string) error {
	network, err1 := Network(m).Read(ctx)
	fit, err2 := m.Read()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return ExportJoint(&network.Network, shared(network.Spec), fit.Traits, dir)
}

// Features are those of the held-out rows.
func (m Multitask) Features() Features { return Features(m) }

// Split is the one that the network was trained under.
func (m Multitask) Split() Split { return Target{m.Ref("y1")}.Split() }
