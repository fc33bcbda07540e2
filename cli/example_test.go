package cli_test

import (
	"context"
	"os"

	"github.com/dcid/dcid/cli"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// brightness is a kind of stage. Its features can go into cca, dcor or a target.
var brightness = pipeline.Kind{
	Name: "brightness", Version: 1, Settings: &brightnessSettings{},
	Help:  "Gives each image's share of bright values, as one feature.",
	Makes: []string{artifact.SortFeatures}, Exports: []string{artifact.FeaturesFile},
}

type brightnessSettings struct {
	Data  artifact.Images `yaml:"data" help:"the images"`
	Above float64         `yaml:"above" default:"0" help:"the least value that counts as bright"`
}

func (s *brightnessSettings) Check(c *pipeline.Check) error {
	artifact.DescribeTable(c, []string{table.ID, "bright"}, s.Data.Table().Rows())
	return s.Data.CheckGrid("data")
}

func (s *brightnessSettings) Run(ctx context.Context, job *pipeline.Job) error {
	set, err := s.Data.Open()
	if err != nil {
		return err
	}
	defer set.Close()
	shares := make([]float64, set.Len())
	err = job.ForEach(ctx, set.Len(), func(row int) error {
		image, err := images.Load(set, []int{row})
		if err != nil {
			return err
		}
		for _, value := range image.Values {
			if float64(value) > s.Above {
				shares[row] += 1 / float64(len(image.Values))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return artifact.WriteFeatures(job, table.New(table.Text(table.ID, set.IDs), table.Float64("bright", shares)))
}

// shallow is an architecture, which a manifest names as `model: shallow`.
var shallow = arch.Architecture{
	Name: "shallow", Version: 1,
	Build: func(s nn.Scope, x *nn.Node, spec arch.Spec) *nn.Node {
		x = s.Mark("conv", s.ConvBlock("conv", x, spec.Scaled(8), nn.Isotropic(3, 2, x), nn.ReLU))
		return s.DenseBlock("features", nn.AveragePool(x), spec.Features)
	},
}

// This is the main function of a program that has all of dcid, and a kind and an architecture of its own.
func ExampleMain() {
	arch.Register(shallow)
	os.Exit(cli.Main(append(stages.Kinds, brightness)))
}
