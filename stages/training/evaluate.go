package training

import (
	"context"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// Evaluate predicts every held-out row of the examples, and a sample of the training rows if they are many, with the network and with the linear baseline.
func Evaluate(ctx context.Context, job *pipeline.Job, device *trainer.Device, n *artifact.Predictor, baseline *arch.Network, e *Examples) (*artifact.Evaluation, error) {
	scored := [][]int{seq.Thin(e.Parts[artifact.Train], trainer.MaxMonitored), e.Parts[artifact.Validation], e.Parts[artifact.Test]}
	all := slices.Concat(scored...)
	progress := job.Progress(int64(len(all)), "images")
	progress.Statusf("scoring")
	outputs, err := LayerValues(ctx, device, &n.Network, arch.Tap{Layer: arch.OutputLayer}, e.ImageSet, all, progress)
	if err != nil {
		return nil, err
	}
	linear, err := LayerValues(ctx, device, baseline, arch.Tap{Layer: arch.OutputLayer}, e.ImageSet, all, nil)
	if err != nil {
		return nil, err
	}
	evaluation := &artifact.Evaluation{Target: n.Target}
	for i, rows := range scored {
		if size := len(rows) * n.Spec.Outputs; size > 0 {
			evaluation.Add(artifact.Parts[i], seq.Pick(e.IDs, rows), outputs[:size], linear[:size], seq.Pick(e.Values[0], rows))
			outputs, linear = outputs[size:], linear[size:]
		}
	}
	return evaluation, nil
}
