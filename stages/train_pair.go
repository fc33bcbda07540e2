package stages

import (
	"context"
	"errors"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
)

var trainPairKind = pipeline.Kind{
	Name: "train_pair", Version: 1, Settings: &trainPair{},
	Help: "Trains two networks on one trait, in alternating blocks, with a penalty on the distance correlation between their features. " +
		"A pick stage gives either one to later stages.",
	Makes: []string{"pair"}, Exports: []string{historyFile, fitFile, predictionsFile, dependenceFile}, Heavy: true,
}

type trainPair struct {
	Target pipeline.Input `yaml:"target" accepts:"target" help:"the trait that both predict"`
	layerPenalty
	trainOptions
}

func (s *trainPair) Check(c *pipeline.Check) error {
	return s.checkLayer(c, &s.trainOptions)
}

func (s *trainPair) Memory() int64 { return s.trainingMemory(2) }

func (s *trainPair) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn, &s.Target)
}

func (s *trainPair) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	if err := e.checkPenalizable("split"); err != nil {
		return err
	}
	network := s.newNetwork(e)
	training := s.training(e, losses.Pair(network.Spec, network.Target.criterion(), s.penalty()))
	training.Blocks = losses.PairBlocks
	result, err := runTraining(ctx, job, device, training)
	if err != nil {
		return err
	}

	part, rows := e.lastPart()
	var fits, predictions [2]*table.Table
	var layers [2][]float32
	for i, member := range losses.PairBlocks {
		network.Weights = result.Weights.Part(member)
		if fits[i], predictions[i], err = network.score(ctx, job, device, e); err != nil {
			return err
		}
		if layers[i], err = network.layerValues(ctx, device, s.tap(), e.imageSet, rows, nil); err != nil {
			return err
		}
		if err := network.writeAs(job, memberPrefix(member)); err != nil {
			return err
		}
	}
	measured, err := measureDependence(ctx, job, len(rows), layers[0], layers[1])
	if err != nil {
		return err
	}
	for i, member := range losses.PairBlocks {
		network.summarize(job, fits[i], "member", member, "R*", measured.rstar)
	}
	return errors.Join(oneRow(measured.after("part", part)...).WriteParquet(job.Path(dependenceFile)),
		byMember(fits).WriteParquet(job.Path(fitFile)), byMember(predictions).WriteParquet(job.Path(predictionsFile)))
}

// memberPrefix begins the names of a member's files.
func memberPrefix(member string) string { return member + "." }

// byMember stacks the members' tables, with a column that tells them apart.
func byMember(tables [2]*table.Table) *table.Table {
	for i, t := range tables {
		tables[i] = t.With(table.Text("member", slices.Repeat(losses.PairBlocks[i:i+1], t.Len())))
	}
	return table.Stack(tables[:]...)
}
