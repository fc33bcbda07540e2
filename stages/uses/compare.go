package uses

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// Compare is the kind compare.
var Compare = pipeline.Kind{
	Name: "compare", Version: 2, Settings: &compare{},
	Headings: map[string]string{"rstar": "R* with the other", "rstar_target": "R* with the target", "semi_partial": "given the other"},
	Help: "Compares two networks by the distance correlation between every layer of one and every layer of the other, on test rows. " +
		"With a target, it also says what each knows of it once the other is accounted for, and shows where in the image by Grad-CAM.",
	Makes:   []string{artifact.SortComparison},
	Exports: []string{artifact.LayersFile.Name, artifact.KnowledgeFile.Name, gradCAMPicture}, Heavy: true,
}

const gradCAMPicture = "gradcam.png"

type compare struct {
	A      artifact.Network `yaml:"a" help:"one network"`
	B      artifact.Network `yaml:"b" help:"the other, which may be another model and have another target"`
	Data   artifact.Images  `yaml:"data" help:"the images"`
	Split  artifact.Split   `yaml:"split" help:"says which rows are the test rows"`
	Target artifact.Target  `yaml:"target" optional:"true" help:"a trait, of numbers or of classes, to ask both networks about"`

	Count    int      `yaml:"count" default:"1000" min:"4" max:"100000" help:"the most test rows to compare on, spread evenly over them"`
	Values   int      `yaml:"values" default:"8192" min:"1" help:"a layer with more values for an image is summed over neighbouring pixels until it has no more"`
	CAMLayer []string `yaml:"cam_layer" optional:"true" length:"1-2" help:"the layer that Grad-CAM draws, or one each for a and b; by default the last that is at least 8 pixels long"`
}

// networkSettings name the two sides of a comparison.
var networkSettings = [2]string{"a", "b"}

func (s *compare) Check(*pipeline.Check) error {
	if s.CAMLayer != nil && !s.Target.Given() {
		return pipeline.Errorf("cam_layer", "Grad-CAM needs a `target`")
	}
	for side, in := range []artifact.Network{s.A, s.B} {
		spec, err := in.CheckImages(networkSettings[side], s.Data)
		if err == nil && s.Target.Given() {
			_, err = s.camLayer(side, spec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Memory allows for a dozen layers at the limit, and three copies in float64.
func (s *compare) Memory() int64 { return 12 * 3 * 8 * int64(s.Count) * int64(min(s.Values, 1<<20)) }

// A comparison is two networks with their layers' values on some rows.
type comparison struct {
	*training.Examples
	device *trainer.Device
	rows   []int
	sides  [2]comparedNetwork
	// variables are the layers of both sides, and last the target if there is one.
	variables []*mat.Dense
}

type comparedNetwork struct {
	*artifact.Predictor
	layers []string
	first  int // of its layers among the variables
}

func (n comparedNetwork) features() int {
	return n.first + slices.Index(n.layers, arch.FeaturesLayer)
}

func (s *compare) Run(ctx context.Context, job *pipeline.Job) error {
	var targets []artifact.Target
	if s.Target.Given() {
		targets = append(targets, s.Target)
	}
	e, err := training.OpenExamples(job, s.Data, s.Split, targets...)
	if err != nil {
		return err
	}
	defer e.Close()
	c := &comparison{Examples: e, rows: seq.Thin(e.Parts[artifact.Test], s.Count)}
	if len(c.rows) < dcor.FewestRows {
		return pipeline.Errorf("split", "there are %d test rows, and distance correlation needs %d; raise the split's `test`", len(c.rows), dcor.FewestRows)
	}
	if c.device, err = training.OpenDevice(job); err != nil {
		return err
	}
	defer c.device.Close()
	for side, in := range []artifact.Network{s.A, s.B} {
		if c.sides[side], err = c.addLayers(ctx, job, in, s.Values); err != nil {
			return err
		}
	}
	if s.Target.Given() {
		c.variables = append(c.variables, c.targetMatrix())
	}
	statistics, err := dcor.Compare(ctx, dcor.Options{Threads: job.Threads(), Progress: job.Progress(int64(len(c.rows)*(len(c.rows)-1)/2), "pairs").AddShare}, c.variables...)
	if err != nil {
		return err
	}
	if err := artifact.LayersFile.Write(job, c.layerPairs(statistics)...); err != nil {
		return err
	}
	if !s.Target.Given() {
		job.Summarize("rows", len(c.rows), "rstar", statistics.RStar(c.sides[0].features(), c.sides[1].features()))
		return nil
	}
	if err := artifact.KnowledgeFile.Write(job, c.knowledge(job, statistics)...); err != nil {
		return err
	}
	return s.drawGradCAM(ctx, c, job.Path(gradCAMPicture))
}

// addLayers makes a variable of each of a network's layers.
func (c *comparison) addLayers(ctx context.Context, job *pipeline.Job, network artifact.Network, most int) (n comparedNetwork, err error) {
	if n.Predictor, err = network.ReadFor(ctx, c.ImageSet); err != nil {
		return n, err
	}
	layers, err := n.Spec.MainLayers()
	if err != nil {
		return n, err
	}
	taps, matrices := make([]arch.Tap, len(layers)), make([]*mat.Dense, len(layers))
	for i, layer := range layers {
		taps[i] = arch.Tap{Layer: layer.Name, Most: most}
		columns, err := n.Spec.Columns(taps[i])
		if err != nil {
			return n, err
		}
		n.layers, matrices[i] = append(n.layers, layer.Name), mat.NewDense(len(c.rows), columns, nil)
	}
	n.first, c.variables = len(c.variables), append(c.variables, matrices...)
	progress, row := job.Progress(int64(len(c.rows)), "images"), 0
	return n, c.device.ExtractSeveral(ctx, &n.Network, taps, c.ImageSet, c.rows, func(values []float32) error {
		for ; len(values) > 0; row++ {
			values = fillRow(matrices, row, values)
			progress.Add(1)
		}
		return nil
	})
}

// fillRow fills a row of each matrix in turn, and returns the values that are left.
func fillRow(matrices []*mat.Dense, row int, values []float32) []float32 {
	for _, m := range matrices {
		own := m.RawRowView(row)
		for j := range own {
			own[j] = float64(values[j])
		}
		values = values[len(own):]
	}
	return values
}

func (c *comparison) targetMatrix() *mat.Dense {
	var points []float32
	for _, row := range c.rows {
		points = append(points, c.Targets[0].Point(c.Values[0][row])...)
	}
	return analysis.FromFloat32(points, len(c.rows))
}

func (c *comparison) layerPairs(statistics *dcor.Comparison) (rows []artifact.LayerPair) {
	a, b := c.sides[0], c.sides[1]
	for i, layerA := range a.layers {
		for j, layerB := range b.layers {
			rows = append(rows, artifact.LayerPair{A: layerA, B: layerB, Dependence: dependenceOf(statistics, a.first+i, b.first+j, len(c.rows))})
		}
	}
	return rows
}

// knowledge relates each layer to the target, by itself and given the other network's features.
func (c *comparison) knowledge(job *pipeline.Job, statistics *dcor.Comparison) (rows []artifact.LayerKnowledge) {
	for side, n := range c.sides {
		name, y, z := networkSettings[side], len(c.variables)-1, c.sides[1-side].features()
		for i, layer := range n.layers {
			x := n.first + i
			rows = append(rows, artifact.LayerKnowledge{
				Network: name, Layer: layer, DCor: statistics.DCor(x, y), RStar: statistics.RStar(x, y),
				Partial: statistics.Partial(x, y, z), SemiPartial: statistics.SemiPartial(x, y, z),
			})
		}
		x := n.features()
		job.Summarize("network", name, "rstar", statistics.RStar(x, z),
			"rstar_target", statistics.RStar(x, y), "semi_partial", statistics.SemiPartial(x, y, z))
	}
	return rows
}
