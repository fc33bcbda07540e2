package artifact

import (
	"context"
	"errors"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
)

// A NetworkPair is two networks of one architecture, each with a name.
type NetworkPair struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (NetworkPair) Sort() pipeline.Sort { return whole(SortNetworkPair) }

// Spec is what [DescribeNetwork] gave.
func (p NetworkPair) Spec() arch.Spec { return pipeline.Described[arch.Spec](p.Input) }

// A Member is one network of a pair.
type Member struct {
	Name       string
	Predictor  *Predictor
	Evaluation *Evaluation
}

// WriteNetworkPair stores an artifact of [SortNetworkPair]. Its [FitFile] and
// [PredictionsFile] end with the column member.
func WriteNetworkPair(job *pipeline.Job, members [2]Member) error {
	var fits, predictions []*table.Table
	for _, m := range members {
		if err := m.Predictor.write(job, m.Name+"."); err != nil {
			return err
		}
		named := func(t *table.Table) *table.Table {
			return t.With(table.Text("member", slices.Repeat([]string{m.Name}, t.Len())))
		}
		fits, predictions = append(fits, named(Tabulate(m.Evaluation.Fits...))), append(predictions, named(m.Evaluation.predictions()))
	}
	return errors.Join(table.Stack(fits...).WriteParquet(job.Path(FitFile.Name)), table.Stack(predictions...).WriteParquet(job.Path(PredictionsFile.Name)))
}

// Memorized is what both networks have memorised, or nil.
func (p NetworkPair) Memorized() (*Memorized, error) { return readMemorized(p.Artifact()) }

// Member gives the network of that name.
func (p NetworkPair) Member(ctx context.Context, name string) (*Predictor, error) {
	return readPredictor(ctx, p.Artifact(), name+".")
}
