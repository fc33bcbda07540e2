package stages

import (
	"context"

	"github.com/dcid/dcid/pipeline"
)

var pickKind = pipeline.Kind{
	Name: "pick", Version: 1, Settings: &pick{},
	Help:  "Takes one of the two networks of a train_pair, for any stage that reads a network.",
	Makes: []string{"network"},
}

type pick struct {
	Pair   pipeline.Input `yaml:"pair" accepts:"pair" help:"the two networks"`
	Member string         `yaml:"member" enum:"first,second" help:"which of them"`
}

func (s *pick) Check(c *pipeline.Check) error {
	c.Output.Detail = s.Pair.Description().Detail
	return nil
}

func (s *pick) Run(ctx context.Context, job *pipeline.Job) error {
	network, err := readNetworkAs(ctx, s.Pair.Artifact(), memberPrefix(s.Member))
	if err != nil {
		return err
	}
	return network.write(job)
}
