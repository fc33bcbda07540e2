package uses

import (
	"context"
	"errors"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Pick is the kind pick.
var Pick = pipeline.Kind{
	Name: "pick", Version: 2, Settings: &pick{},
	Help:    "Takes one of the two networks of a train_pair, for any stage that reads a network.",
	Makes:   []string{artifact.SortNetwork},
	Exports: []string{artifact.NetworkExport},
}

type pick struct {
	Pair   artifact.NetworkPair `yaml:"pair" help:"the two networks"`
	Member string               `yaml:"member" enum:"first,second" help:"which of them"`
	artifact.ExportsNetwork
}

func (s *pick) Check(c *pipeline.Check) error {
	artifact.DescribeNetwork(c, s.Pair.Spec())
	return nil
}

func (s *pick) Run(ctx context.Context, job *pipeline.Job) error {
	network, err := s.Pair.Member(ctx, s.Member)
	if err != nil {
		return err
	}
	memorized, err := s.Pair.Memorized()
	return errors.Join(err, network.Write(job), memorized.Write(job))
}
