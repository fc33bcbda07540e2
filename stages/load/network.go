package load

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer/onnx"
)

// Network is the kind load_network.
var Network = pipeline.Kind{
	Name: "load_network", Version: 1, Settings: &loadNetwork{},
	Help: "Reads a network for pictures or volumes from an ONNX file. " +
		"It serves wherever a trained one does, and as the `init` of a training.",
	Makes: []string{artifact.SortNetwork},
}

type loadNetwork struct {
	Path    pipeline.File `yaml:"path" help:"the .onnx file; any external weights must be in its folder"`
	Mean    []float64     `yaml:"mean" optional:"true" length:"1-" help:"what is subtracted from pixels in [0, 1], or from floats: one number, or one for each channel; unless given 0, or what a network.onnx of dcid's needs"`
	SD      []float64     `yaml:"sd" default:"1" length:"1-" above:"0" help:"what they are then divided by"`
	Shape   []int         `yaml:"shape" optional:"true" length:"2-3" min:"1" max:"16384" help:"the size of its images, where the file leaves that open"`
	Classes []string      `yaml:"classes" optional:"true" length:"2-" help:"the class of each output; unless given, attack and compare take them to be their target's classes in sorted order"`
}

// open reads the file, but for its external weights.
func (s *loadNetwork) open() (*onnx.File, onnx.Input, error) {
	file, err := onnx.Read(s.Path.Path)
	if err != nil {
		return nil, onnx.Input{}, s.unusable(err)
	}
	in := onnx.Input{Shape: file.Shape(), Mean: s.Mean, SD: s.SD, AsSeen: s.Mean == nil && file.Exported()}
	if in.Mean == nil {
		in.Mean = []float64{0}
	}
	axes := len(in.Shape) - 1
	if s.Shape != nil && len(s.Shape) != axes {
		return nil, in, pipeline.Errorf("shape", "has %d axes, and the network takes %dD images", len(s.Shape), axes)
	}
	copy(in.Shape, s.Shape)
	channels := in.Shape[axes]
	switch {
	case channels == 0:
		return nil, in, pipeline.Errorf("path", "the model leaves its number of channels open; export it with only the batch and the size open")
	case slices.Contains(in.Shape, 0):
		return nil, in, pipeline.Errorf("path", "the model leaves the size of its images open; give that in `shape`")
	case slices.Max(in.Shape) >= 1<<15 || array.Len(in.Shape) > volume.MaxGridVoxels:
		return nil, in, pipeline.Errorf("path", "the model takes images of shape %v, and the limit is %d values", in.Shape, volume.MaxGridVoxels)
	}
	for i, values := range [][]float64{in.Mean, in.SD} {
		if len(values) != 1 && len(values) != channels {
			return nil, in, pipeline.Errorf([]string{"mean", "sd"}[i], "has %d numbers; give one, or one for each of the network's %d channels", len(values), channels)
		}
	}
	return file, in, nil
}

func (s *loadNetwork) unusable(err error) error {
	return pipeline.Errorf("path", "%s cannot be used: %w", s.Path.Path, err)
}

func (s *loadNetwork) Check(c *pipeline.Check) error {
	file, in, err := s.open()
	if err != nil {
		return err
	}
	external, err := file.ExternalFiles()
	if err != nil {
		return s.unusable(err)
	}
	if _, err := c.AddFiles(external); err != nil {
		return err
	}
	spec, err := file.Spec(in)
	switch {
	case err != nil:
		return s.unusable(err)
	case s.Classes != nil && len(s.Classes) != spec.Outputs:
		return pipeline.Errorf("classes", "has %d names, and the network has %d outputs", len(s.Classes), spec.Outputs)
	}
	artifact.DescribeNetwork(c, spec)
	return nil
}

func (s *loadNetwork) Run(_ context.Context, job *pipeline.Job) error {
	file, in, err := s.open()
	if err != nil {
		return err
	}
	p := &artifact.Predictor{Target: artifact.Scale{Label: "its own data", SD: 1}}
	if p.Network, err = file.Network(in); err != nil {
		return s.unusable(err)
	}
	if file.Exported() && file.Property(artifact.TargetsProperty) == "" {
		if err := json.Unmarshal([]byte(file.Property(artifact.TargetProperty)), &p.Target); err != nil || p.Target.Outputs() != p.Spec.Outputs {
			return s.unusable(fmt.Errorf("its metadata %q does not describe its outputs", artifact.TargetProperty))
		}
	}
	if s.Classes != nil {
		p.Target.Classes = s.Classes
	}
	layers, err := p.Spec.MainLayers()
	if err != nil {
		return err
	}
	for _, layer := range layers {
		job.Summarize("layer", layer.Name, "shape", fmt.Sprint(layer.Dims))
	}
	return p.Write(job)
}

// Narrate implements [pipeline.Narrator].
func (*loadNetwork) Narrate(pipeline.Done) (string, error) {
	return "Pretrained networks were imported from ONNX files.", nil
}
