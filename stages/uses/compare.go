package uses

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// Compare is the kind compare.
var Compare = pipeline.Kind{
	Name: "compare", Version: 3, Settings: &compare{},
	Headings: map[string]string{"rstar": "R* with the other", "rstar_target": "R* with the target", "semi_partial": "given the other"},
	Help: "Compares two networks by the distance correlation between every layer of one and every layer of the other, on test rows. " +
		"Either may be features, such as those of a model that dcid cannot run. " +
		"With a target, it also says what each knows of it once the other is accounted for, and shows where in the image by Grad-CAM.",
	Makes:   []string{artifact.SortComparison},
	Exports: []string{artifact.LayersFile.Name, artifact.KnowledgeFile.Name, artifact.GradCAMPicture}, Heavy: true,
}

type compare struct {
	A       pipeline.Input    `yaml:"a" accepts:"network,features" help:"one network, or features"`
	B       pipeline.Input    `yaml:"b" accepts:"network,features" help:"the other, which may be another model and have another target"`
	Data    artifact.Images   `yaml:"data" optional:"true" help:"the images, which a network needs"`
	Split   artifact.Split    `yaml:"split" optional:"true" help:"says which rows are the test rows; without it all rows are, if no input was trained here"`
	Target  pipeline.Input    `yaml:"target" optional:"true" accepts:"target,features" help:"what to ask both sides about: a trait of numbers or of classes, or features that have a vector for each row"`
	Vectors artifact.Features `yaml:"vectors" optional:"true" help:"vectors that stand for the trait in target, such as text embeddings: their ids are the classes' names, or the rows' ids"`

	Count    int      `yaml:"count" default:"1000" min:"4" max:"100000" help:"the most test rows to compare on, spread evenly over them"`
	Values   int      `yaml:"values" default:"8192" min:"1" help:"a layer with more values for an image is summed over neighbouring pixels until it has no more"`
	CAMLayer []string `yaml:"cam_layer" optional:"true" length:"1-2" help:"the layer that Grad-CAM draws, or one each for a and b; by default the last that is at least 8 pixels long"`
}

// networkSettings name the two sides of a comparison.
var networkSettings = [2]string{"a", "b"}

func (s *compare) sides() [2]*pipeline.Input { return [2]*pipeline.Input{&s.A, &s.B} }

func (s *compare) hasNetwork() bool {
	return s.A.Is(artifact.SortNetwork) || s.B.Is(artifact.SortNetwork)
}

func (s *compare) Check(*pipeline.Check) error {
	switch isTrait := s.Target.Is(artifact.SortTarget); {
	case s.CAMLayer != nil && (!s.Target.Given() || !s.hasNetwork()):
		return pipeline.Errorf("cam_layer", "Grad-CAM needs a `target` and a network")
	case s.Vectors.Given() && !isTrait:
		return pipeline.Errorf("vectors", "needs a trait in `target`, for whose classes or rows they stand")
	case isTrait && !s.Split.Given():
		return pipeline.Errorf("target", "needs the `split` that it was fitted on")
	}
	for side, in := range s.sides() {
		network, ok := artifact.As[artifact.Network](in)
		if !ok {
			continue
		}
		if !s.Data.Given() {
			return pipeline.Errorf(networkSettings[side], "is a network, and needs images in `data`")
		}
		spec, err := network.CheckImages(networkSettings[side], s.Data)
		if err == nil && s.Target.Given() {
			_, err = s.camLayer(side, spec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Memory allows for a dozen layers at the limit and three copies in float64, and for the features that are read.
func (s *compare) Memory() (bytes int64) {
	for _, in := range []*pipeline.Input{&s.A, &s.B, &s.Target, s.Vectors.Input} {
		if features, ok := artifact.As[artifact.Features](in); ok {
			bytes += artifact.AnalysisMemory(features)
		}
	}
	if s.hasNetwork() {
		bytes += 12 * 3 * 8 * int64(s.Count) * int64(min(s.Values, 1<<20))
	}
	return bytes
}

// A comparison is two sides with their layers' values on some rows.
type comparison struct {
	comparedInputs
	device *trainer.Device
	ids    []string
	sides  [2]comparedSide
	// variables are the layers of both sides, and last the target if there is one.
	variables []*mat.Dense
}

// A comparedSide is a network, or else features as a single layer.
type comparedSide struct {
	*artifact.Predictor
	layers []string
	first  int // of its layers among the variables
}

func (n comparedSide) features() int {
	return n.first + slices.Index(n.layers, arch.FeaturesLayer)
}

func (s *compare) Run(ctx context.Context, job *pipeline.Job) (err error) {
	c := &comparison{}
	if s.hasNetwork() {
		if c.set, err = s.Data.Open(); err != nil {
			return err
		}
		defer c.set.Close()
		if c.device, err = training.OpenDevice(job); err != nil {
			return err
		}
		defer c.device.Close()
	}
	if err := s.readVariables(ctx, job, c); err != nil {
		return err
	}
	statistics, err := dcor.Compare(ctx, dcor.Options{Threads: job.Threads(), Progress: job.Progress(int64(len(c.ids)*(len(c.ids)-1)/2), "pairs").AddShare}, c.variables...)
	if err != nil {
		return err
	}
	if err := artifact.LayersFile.Write(job, c.layerPairs(statistics)...); err != nil {
		return err
	}
	if !s.Target.Given() {
		job.Summarize("rows", len(c.ids), "rstar", statistics.RStar(c.sides[0].features(), c.sides[1].features()))
		return nil
	}
	if err := artifact.KnowledgeFile.Write(job, c.knowledge(job, statistics)...); err != nil || !s.hasNetwork() {
		return err
	}
	return s.drawGradCAM(ctx, job, c)
}

// readVariables chooses the rows, and gives the comparison its variables on them.
func (s *compare) readVariables(ctx context.Context, job *pipeline.Job, c *comparison) (err error) {
	if err := s.readTables(&c.comparedInputs); err != nil {
		return err
	}
	if c.ids, err = s.chooseRows(job, &c.comparedInputs); err != nil {
		return err
	}
	for side, in := range s.sides() {
		if c.features[side] == nil {
			c.sides[side], err = c.addLayers(ctx, job, artifact.Network{Input: in}, s.Values)
		} else {
			c.sides[side] = comparedSide{layers: []string{arch.FeaturesLayer}, first: len(c.variables)}
			err = c.add(matrixOf(networkSettings[side], c.features[side], c.ids))
		}
		if err != nil {
			return err
		}
	}
	if !s.Target.Given() {
		return nil
	}
	return c.add(s.targetMatrix(c))
}

func (c *comparison) add(variable *mat.Dense, err error) error {
	c.variables = append(c.variables, variable)
	return err
}

// addLayers makes a variable of each of a network's layers.
func (c *comparison) addLayers(ctx context.Context, job *pipeline.Job, network artifact.Network, most int) (n comparedSide, err error) {
	if n.Predictor, err = network.ReadFor(ctx, c.set); err != nil {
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
		n.layers, matrices[i] = append(n.layers, layer.Name), mat.NewDense(len(c.ids), columns, nil)
	}
	n.first, c.variables = len(c.variables), append(c.variables, matrices...)
	progress, row := job.Progress(int64(len(c.ids)), "images"), 0
	return n, c.device.ExtractSeveral(ctx, &n.Network, taps, c.set, table.Lookup(c.ids, c.set.IDs), func(values []float32) error {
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

func (c *comparison) layerPairs(statistics *dcor.Comparison) (rows []artifact.LayerPair) {
	a, b := c.sides[0], c.sides[1]
	for i, layerA := range a.layers {
		for j, layerB := range b.layers {
			rows = append(rows, artifact.LayerPair{A: layerA, B: layerB, Dependence: dependenceOf(statistics, a.first+i, b.first+j, len(c.ids))})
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
