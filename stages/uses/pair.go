package uses

import (
	"context"
	"errors"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/supervised"
)

// TrainPair is the kind train_pair.
var TrainPair = pipeline.Kind{
	Name: "train_pair", Version: 3, Settings: &trainPair{},
	Help: "Trains two networks on one trait, in alternating blocks, with a penalty on the distance correlation between their layers. " +
		"A pick stage gives either one to later stages.",
	Makes:   []string{artifact.SortNetworkPair},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.PredictionsFile.Name, artifact.DependenceFile, "*." + artifact.NetworkExport}, Heavy: true,
}

type trainPair struct {
	Target artifact.Target `yaml:"target" help:"the trait that both predict"`
	layerPenalty
	training.Options
}

func (s *trainPair) Check(c *pipeline.Check) error {
	s.settle()
	_, err := s.checkLayer(c, &s.Options)
	return err
}

func (*trainPair) Export(ctx context.Context, a *pipeline.Artifact, dir string) (err error) {
	for _, name := range losses.PairBlocks {
		err = errors.Join(err, artifact.ExportMember(ctx, a, name+".", dir))
	}
	return err
}

func (s *trainPair) Memory() int64 { return s.TrainingMemory(2) }

func (s *trainPair) Run(ctx context.Context, job *pipeline.Job) error {
	return s.WithExamples(ctx, job, s.learn, s.Target)
}

func (s *trainPair) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) error {
	if err := checkPenalizable(e, "split"); err != nil {
		return err
	}
	network := s.NewNetwork(e)
	penalty, err := s.apart(pairWeight, network.Spec)
	if err != nil {
		return err
	}
	t := s.Training(e, losses.Pair(network.Spec, network.Target.Criterion(), penalty))
	t.Blocks = losses.PairBlocks
	result, err := training.Run(ctx, job, device, t)
	if err != nil {
		return err
	}

	baseline, err := supervised.Baseline(ctx, e.Task(0))
	if err != nil {
		return err
	}
	part, rows := lastPart(e)
	var members [2]artifact.Member
	var layers [2][]float32
	for i, name := range losses.PairBlocks {
		member := artifact.Member{Name: name, Predictor: new(*network)}
		member.Predictor.Weights = result.Weights.Part(name)
		if member.Evaluation, err = training.Evaluate(ctx, job, device, member.Predictor, &baseline, e); err != nil {
			return err
		}
		if layers[i], err = training.LayerValues(ctx, device, &member.Predictor.Network, s.tap(), e.ImageSet, rows, nil); err != nil {
			return err
		}
		members[i] = member
	}
	measured, err := measureDependence(ctx, job, len(rows), layers[0], layers[1])
	if err != nil {
		return err
	}
	for _, member := range members {
		job.Summarize(member.Evaluation.Summary("member", member.Name, "rstar", measured.RStar)...)
	}
	return errors.Join(artifact.WriteNetworkPair(job, members), e.Memorized(t).Write(job),
		artifact.PairDependenceFile.Write(job, artifact.PairDependence{Part: part, Dependence: measured}))
}
