package uses

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/gallery"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/adversary"
	"github.com/dcid/dcid/trainer/arch"
)

// Attack is the kind attack.
var Attack = pipeline.Kind{
	Name: "attack", Version: 1, Settings: &attack{},
	Help: "Makes adversarial examples of test images on one classifier, by FGM and PGD, and scores others on them. " +
		"The more accuracy another keeps, the less the attack carries over.",
	Exports: []string{accuracyFile.Name, examplesPicture}, Heavy: true,
}

const (
	examplesPicture = "examples.png"
	// sourceName is the attacked network's name in the results.
	sourceName = "source"
)

var accuracyFile = artifact.Records[attackAccuracy]{Name: "accuracy.parquet"}

// attackAccuracy is one network's accuracy under one attack.
type attackAccuracy struct {
	Network  string  `column:"network"`
	Attack   string  `column:"attack"`
	Epsilon  float64 `column:"epsilon"`
	Accuracy float64 `column:"accuracy"`
	Rows     int     `column:"rows"`
}

type attack struct {
	Source   artifact.Network   `yaml:"source" help:"the classifier whose gradients make the examples"`
	Networks []artifact.Network `yaml:"networks" optional:"true" help:"the other classifiers to score; a mapping gives them names, and else they are numbered"`
	Data     artifact.Images    `yaml:"data" help:"the images"`
	Split    artifact.Split     `yaml:"split" help:"says which rows are the test rows"`
	Target   artifact.Target    `yaml:"target" help:"the true classes"`

	Epsilon     []float64 `yaml:"epsilon" default:"[0.03, 0.05, 0.1]" length:"1-" above:"0" max:"1" help:"the most by which a value may change, where pixels run from 0 to 1; for images of floats, their lowest and highest values count as 0 and 1"`
	Steps       int       `yaml:"steps" default:"40" min:"1" max:"10000" help:"the steps of PGD"`
	Step        float64   `yaml:"step" default:"0.1" above:"0" max:"2" help:"the size of one step of PGD, as a share of epsilon"`
	RandomStart bool      `yaml:"random_start" default:"true" help:"begin PGD at a random point within epsilon"`
	Count       int       `yaml:"count" default:"1000" min:"1" help:"the most test rows to attack, spread evenly over them"`
	Seed        int64     `yaml:"seed" default:"0" help:"the seed of the random start"`
}

func (s *attack) Check(*pipeline.Check) error {
	slices.Sort(s.Epsilon)
	s.Epsilon = slices.Compact(s.Epsilon)
	if _, err := s.Source.CheckImages("source", s.Data); err != nil {
		return err
	}
	for _, in := range s.Networks {
		if in.Label == sourceName {
			return pipeline.Errorf("networks", "%q names the attacked network in the results; choose another name", sourceName)
		}
		if _, err := in.CheckImages("networks", s.Data); err != nil {
			return err
		}
	}
	return nil
}

// A trial is one attack, or none, with the number of rows that each network classifies correctly under it.
type trial struct {
	method  string
	epsilon float64
	attack  adversary.Attack
	right   []int
}

// An attackRun is the work of one attack stage.
type attackRun struct {
	*training.Examples
	device *trainer.Device
	// networks begins with the source.
	networks []*artifact.Predictor
	names    []string
	rows     []int
	// classes has, for each network, the output that stands for each image's class.
	classes [][]float64
}

func (s *attack) Run(ctx context.Context, job *pipeline.Job) error {
	e, err := training.OpenExamples(job, s.Data, s.Split, s.Target)
	if err != nil {
		return err
	}
	defer e.Close()
	a := &attackRun{Examples: e, rows: seq.Thin(e.Parts[artifact.Test], s.Count)}
	if len(a.rows) == 0 {
		return pipeline.Errorf("split", "no test row has both an image and a class; set the split's `test` above 0")
	}
	if err := s.readNetworks(ctx, job, a); err != nil {
		return err
	}
	if a.device, err = training.OpenDevice(job); err != nil {
		return err
	}
	defer a.device.Close()
	low, high, err := adversary.ValueRange(a.ImageSet, a.rows)
	if err != nil {
		return err
	}
	trials := s.trials(low, high)
	progress := job.Progress(int64(len(a.rows)*len(s.Epsilon)*(1+s.Steps)), "gradients")
	for _, t := range trials {
		if err := a.run(ctx, t, progress); err != nil {
			return err
		}
	}
	return errors.Join(accuracyFile.Write(job, a.report(job, trials)...), a.draw(ctx, trials, job.Path(examplesPicture)))
}

func (s *attack) readNetworks(ctx context.Context, job *pipeline.Job, a *attackRun) error {
	y := a.Targets[0]
	if !y.HasClasses() {
		return pipeline.Errorf("target", "%s is a number, and an attack needs classes; give the target `value: class(%[1]s)`", y.Label)
	}
	for i, in := range append([]artifact.Network{s.Source}, s.Networks...) {
		setting, name := "source", sourceName
		if i > 0 {
			setting, name = "networks", cmp.Or(in.Label, strconv.Itoa(i))
		}
		n, err := in.ReadFor(ctx, a.ImageSet)
		if err != nil {
			return err
		}
		assumeClasses(job, n, name, y.Classes)
		outputs := table.Lookup(y.Classes, n.Target.Classes)
		if slices.Contains(outputs, -1) && n.Spec.Imported != nil && n.Spec.Imported.Output != nil {
			return pipeline.Errorf(setting, "the %d outputs of the network %q do not name every class of %s; give load_network its `classes`, or fine-tune it with `init`",
				n.Spec.Outputs, name, y.Label)
		} else if slices.Contains(outputs, -1) {
			return pipeline.Errorf(setting, "the network %q was trained on %s, which does not have the classes of %s; train it on the same target",
				name, n.Target.Label, y.Label)
		}
		classes := make([]float64, a.Len())
		for row, class := range a.Values[0] {
			classes[row] = float64(outputs[int(class)])
		}
		a.networks, a.names, a.classes = append(a.networks, n), append(a.names, name), append(a.classes, classes)
	}
	return nil
}

// assumeClasses gives the classes to an imported network that has an output for each, and no names for them.
func assumeClasses(job *pipeline.Job, n *artifact.Predictor, name string, classes []string) {
	if n.Spec.Imported != nil && !n.Target.HasClasses() && n.Spec.Outputs == len(classes) {
		job.Warnf("the outputs of the network %q are taken to be %s, in this order; if they are not, give load_network its `classes`", name, strings.Join(classes, ", "))
		n.Target.Classes = classes
	}
}

// trials are the clean images, and both methods at each epsilon.
func (s *attack) trials(low, high float64) []*trial {
	var fgm, pgd []*trial
	for _, epsilon := range s.Epsilon {
		fgm = append(fgm, &trial{method: "fgm", epsilon: epsilon, attack: adversary.FGM(epsilon, low, high)})
		a := adversary.PGD(epsilon, low, high, s.Step, s.Steps)
		a.RandomStart, a.Seed = s.RandomStart, uint64(s.Seed)
		pgd = append(pgd, &trial{method: "pgd", epsilon: epsilon, attack: a})
	}
	return slices.Concat([]*trial{{method: "none"}}, fgm, pgd)
}

func (a *attackRun) perturbed(ctx context.Context, t *trial, rows []int) (*images.Floats, error) {
	if t.attack.Steps == 0 {
		return images.Load(a.ImageSet, rows)
	}
	data := trainer.Data{Images: a.ImageSet}.With(analysis.ToFloat32(mat.NewVecDense(a.Len(), a.classes[0])))
	return t.attack.Perturb(ctx, a.device, &a.networks[0].Network, data, rows)
}

func (a *attackRun) run(ctx context.Context, t *trial, progress *pipeline.Progress) error {
	t.right = make([]int, len(a.networks))
	for rows := range slices.Chunk(a.rows, images.Holdable(a.ImageSet)) {
		set, err := a.perturbed(ctx, t, rows)
		if err != nil {
			return err
		}
		for k, n := range a.networks {
			logits, err := training.LayerValues(ctx, a.device, &n.Network, arch.Tap{Layer: arch.OutputLayer}, set, seq.UpTo(len(rows)), nil)
			if err != nil {
				return err
			}
			predicted, _ := n.Target.Predict(logits)
			t.right[k] += analysis.Matches(predicted, seq.Pick(a.classes[k], rows))
		}
		progress.Add(int64(len(rows) * t.attack.Steps))
	}
	return nil
}

// report prints a line for each network, and gives a row for each network and trial.
func (a *attackRun) report(job *pipeline.Job, trials []*trial) (rows []attackAccuracy) {
	for k, name := range a.names {
		line := []any{"network", name}
		for _, t := range trials {
			accuracy := float64(t.right[k]) / float64(len(a.rows))
			rows = append(rows, attackAccuracy{name, t.method, t.epsilon, accuracy, len(a.rows)})
			line = append(line, t.label(), accuracy)
		}
		job.Summarize(line...)
	}
	return rows
}

func (t *trial) label() string {
	if t.attack.Steps == 0 {
		return "clean"
	}
	return fmt.Sprint(t.method, " ", t.epsilon)
}

func (a *attackRun) draw(ctx context.Context, trials []*trial, path string) error {
	rows := seq.Thin(a.rows, gallery.Size)
	g, err := gallery.New(a.ImageSet, rows)
	if err != nil {
		return err
	}
	page := sheet.Sheet{Columns: g.Headings}
	for _, t := range trials {
		set, err := a.perturbed(ctx, t, rows)
		if err != nil {
			return err
		}
		page.Rows = append(page.Rows, g.Row(t.label(), set))
	}
	return page.Write(path)
}
