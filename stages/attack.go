package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/adversary"
	"github.com/dcid/dcid/trainer/arch"
)

var attackKind = pipeline.Kind{
	Name: "attack", Version: 1, Settings: &attack{},
	Help: "Makes adversarial examples of test images on one classifier, by FGM and PGD, and scores others on them. " +
		"The more accuracy another keeps, the less the attack carries over.",
	Makes: []string{"scores"}, Exports: []string{accuracyFile, examplesPicture}, Heavy: true,
}

const (
	accuracyFile    = "accuracy.parquet"
	examplesPicture = "examples.png"
	// sourceName is the attacked network's name in the results.
	sourceName = "source"
)

type attack struct {
	Source   pipeline.Input  `yaml:"source" accepts:"network" help:"the classifier whose gradients make the examples"`
	Networks pipeline.Inputs `yaml:"networks" accepts:"network" optional:"true" help:"the other classifiers to score; a mapping gives them names, and else they are numbered"`
	Data     pipeline.Input  `yaml:"data" accepts:"images" reads:"ids,images" help:"the images"`
	Split    pipeline.Input  `yaml:"split" accepts:"split" help:"says which rows are the test rows"`
	Target   pipeline.Input  `yaml:"target" accepts:"target" help:"the true classes"`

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
	if _, err := checkNetwork("source", &s.Source, &s.Data); err != nil {
		return err
	}
	for _, in := range s.Networks {
		if in.Label == sourceName {
			return pipeline.Errorf("networks", "%q names the attacked network in the results; choose another name", sourceName)
		}
		if _, err := checkNetwork("networks", in, &s.Data); err != nil {
			return err
		}
	}
	return nil
}

// A trial is one way of presenting the rows, with the number that each network gets right.
type trial struct {
	method  string
	epsilon float64
	attack  adversary.Attack
	right   []int
}

// An assault is the work of one attack stage.
type assault struct {
	*examples
	device *trainer.Device
	// networks begins with the source.
	networks []*storedNetwork
	names    []string
	rows     []int
}

func (s *attack) Run(ctx context.Context, job *pipeline.Job) error {
	e, err := openExamples(job, &s.Data, &s.Split, &s.Target)
	if err != nil {
		return err
	}
	defer e.Close()
	a := &assault{examples: e, rows: seq.Thin(e.parts[partTest], s.Count)}
	if len(a.rows) == 0 {
		return pipeline.Errorf("split", "no test row has both an image and a class; set the split's `test` above 0")
	}
	if err := s.readNetworks(ctx, a); err != nil {
		return err
	}
	if a.device, err = openDevice(job); err != nil {
		return err
	}
	defer a.device.Close()
	low, high, err := adversary.ValueRange(a.imageSet, a.rows)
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
	return errors.Join(a.report(job, trials).WriteParquet(job.Path(accuracyFile)), a.draw(ctx, trials, job.Path(examplesPicture)))
}

func (s *attack) readNetworks(ctx context.Context, a *assault) error {
	y := a.targets[0]
	if !y.hasClasses() {
		return pipeline.Errorf("target", "%s is a number, and an attack needs classes; give the target `value: class(%[1]s)`", y.Label)
	}
	for i, in := range append(pipeline.Inputs{&s.Source}, s.Networks...) {
		setting, name := "source", sourceName
		if i > 0 {
			setting, name = "networks", cmp.Or(in.Label, strconv.Itoa(i))
		}
		n, err := readNetwork(ctx, in.Artifact())
		if err != nil {
			return err
		}
		if !slices.Equal(n.Target.Classes, y.Classes) {
			return pipeline.Errorf(setting, "the network %q was trained on %s, which does not have the classes of %s; train it on the same target",
				name, n.Target.Label, y.Label)
		}
		a.networks, a.names = append(a.networks, n), append(a.names, name)
	}
	return nil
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

func (a *assault) present(ctx context.Context, t *trial, rows []int) (*images.Floats, error) {
	if t.attack.Steps == 0 {
		return images.Load(a.imageSet, rows)
	}
	return t.attack.Perturb(ctx, a.device, &a.networks[0].Network, a.data, rows)
}

func (a *assault) run(ctx context.Context, t *trial, progress *pipeline.Progress) error {
	t.right = make([]int, len(a.networks))
	for rows := range slices.Chunk(a.rows, images.Holdable(a.imageSet)) {
		set, err := a.present(ctx, t, rows)
		if err != nil {
			return err
		}
		for k, n := range a.networks {
			logits, err := n.layerValues(ctx, a.device, arch.Tap{Layer: arch.OutputLayer}, set, seq.UpTo(len(rows)), nil)
			if err != nil {
				return err
			}
			_, right := n.Target.predictClasses(logits, seq.Pick(a.own[0], rows))
			t.right[k] += right
		}
		progress.Add(int64(len(rows) * t.attack.Steps))
	}
	return nil
}

// report prints a line for each network, and gives a row for each network and trial.
func (a *assault) report(job *pipeline.Job, trials []*trial) *table.Table {
	var rows []*table.Table
	for k, name := range a.names {
		line := []any{"network", name}
		for _, t := range trials {
			accuracy := float64(t.right[k]) / float64(len(a.rows))
			rows = append(rows, oneRow("network", name, "attack", t.method, "epsilon", t.epsilon, "accuracy", accuracy, "rows", len(a.rows)))
			line = append(line, t.label(), accuracy)
		}
		job.Summarize(line...)
	}
	return table.Stack(rows...)
}

func (t *trial) label() string {
	if t.attack.Steps == 0 {
		return "clean"
	}
	return fmt.Sprint(t.method, " ", t.epsilon)
}

func (a *assault) draw(ctx context.Context, trials []*trial, path string) error {
	rows := seq.Thin(a.rows, shownImages)
	g, err := newGallery(a.imageSet, rows)
	if err != nil {
		return err
	}
	page := sheet.Sheet{Columns: g.headings}
	for _, t := range trials {
		set, err := a.present(ctx, t, rows)
		if err != nil {
			return err
		}
		page.Rows = append(page.Rows, g.row(t.label(), set))
	}
	return page.Write(path)
}
