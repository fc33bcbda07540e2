//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages"
)

// shrunk has the overrides that make each built-in study small, beside those of narrowed.
var shrunk = map[string][]string{
	"quickstart":  {"count=400"},
	"saliency":    {"count=400", "z.threshold=0", "psi1.paths=1", "z1.paths=1"},
	"scenarios":   {"count=400", "z=scale", "p=floor_hue", "q=[shape, wall_hue]"},
	"selfcheck":   {"seed=1", "fold=1"},
	"compare":     {"count=200"},
	"independent": {"count=200", "attacked=2", "seeds=[1]"},
	"alternating": {"count=200", "attacked=2", "seeds=[1]"},
	"invariant":   {"count=200", "seed=1"},
	"disentangle": {"count=200"},
	"table1":      {"size=reduced", "count=400", "only=[scale floor_hue shape, scale floor_hue wall_hue]"},
	"tau":         {"size=reduced", "count=400", "only=[floor_hue scale, scale shape]", "tau=10"},
	"kappa":       {"size=reduced", "count=400", "only=[scale floor_hue shape, scale floor_hue wall_hue]", "kappa=0.28"},
	"ixi":         {"trait=BMI", "roi=[GM, Ventricles]", "seed=1", "fold=1"},
	"ukb": {"images=t1/{MRID}_T1.nii.gz", "tables=[participants.csv, roi_derived.csv]", "id=MRID", "trait=Weight", "roi=BrainStem",
		"shape=[16, 16, 16]", "seed=1"},
}

func TestEveryManifestIsShownAndRun(t *testing.T) {
	var commands []string
	for _, page := range manual(t) {
		commands = append(commands, page.commands()...)
	}
	for _, name := range embeddedManifests() {
		runs := regexp.MustCompile(`^dcid run ` + name + `( |$)`)
		isRun := func(command string) bool { return runs.MatchString(command) && !needsSlurm(command) }
		if shrunk[name] == nil || !slices.ContainsFunc(commands, isRun) {
			t.Errorf("%s.yaml is not tested: show `dcid run %[1]s` in the docs, and give it a small size in shrunk", name)
		}
	}
}

// TestTheManual runs each page's manifests and commands, in their order. The pages share a store.
func TestTheManual(t *testing.T) {
	cache, done := t.TempDir(), map[string]bool{}
	for _, page := range manual(t) {
		if page.name == tutorial {
			continue // TestTutorial runs it at its real size.
		}
		t.Run(page.name, func(t *testing.T) {
			r := reader{t, newReadersFolder(t), cache}
			for _, text := range page.manifests() {
				r.write(t, "study.yaml", text)
				r.follow("dcid run study.yaml")
			}
			for _, command := range page.commands() {
				if strings.HasPrefix(command, "dcid ") && (!done[command] || strings.Contains(command, ".yaml")) {
					r.follow(command)
				}
				done[command] = true
			}
		})
	}
}

// A reader types the manual's commands into a shell.
type reader struct {
	t *testing.T
	folder
	cache string
}

// newReadersFolder has the files that the manual speaks of, made of the IXI cohort.
func newReadersFolder(t *testing.T) folder {
	f, ixi := folder(t.TempDir()), testenv.Shared(t, "data", "ixi")
	for name, target := range map[string]string{
		"t1": ixi + "/t1", "new": ixi + "/t1_2mm", "participants.csv": ixi + "/participants.csv", "roi_derived.csv": ixi + "/roi_derived.csv",
		"second": ixi + "/t1", "FOLDER": ixi, "photos": testenv.Shared(t, "data", "photos"), "3dshapes.h5": testenv.Shared(t, "data", "hdf5", "shapes_like.h5"),
	} {
		must(t, os.Symlink(target, f.path(name)))
	}
	volumes, err := os.ReadFile(f.path("roi_derived.csv"))
	must(t, err)
	f.write(t, "volumes.tsv", strings.NewReplacer(",", "\t", "Hippocampus", "family").Replace(string(volumes)))
	people, errPeople := table.ReadFile(f.path("participants.csv"), table.ReadOptions{})
	derived, errDerived := table.ReadFile(f.path("roi_derived.csv"), table.ReadOptions{})
	must(t, errPeople, errDerived)
	second, err := table.Join(people, derived, table.JoinOptions{On: []string{"MRID"}})
	must(t, err, export.WriteTable(f.path("second.csv"), second))
	for _, name := range []string{"a.yaml", "b.yaml"} {
		f.write(t, name, "stages: {scenes: {run: render_shapes, count: 10}}")
	}
	return f
}

func needsSlurm(command string) bool { return strings.Contains(command, "--executor slurm") }

// follow runs a command as far as it can be run here.
func (r reader) follow(command string) {
	// The manual's absolute paths are put into the folder, and it has no KIND.
	command = strings.NewReplacer(" /", " ./", "KIND", "train").Replace(command)
	words := strings.Fields(command)
	switch {
	case len(words) == 2 || strings.Contains(command, "…"):
		r.shell(words[0]+" "+words[1]+" --help").exits(r.t, 0)
	case strings.Contains(command, "--install"): // It would download a plugin.
		r.shell(strings.Replace(command, "--install", "--help --install", 1)+" cpu").exits(r.t, 0)
	case words[1] == "init" && r.glob("study.yaml") != nil && !strings.Contains(command, "--out"):
		r.shell(command+" --out -").exits(r.t, 0)
	case words[1] == "runs": // It needs earlier runs.
		for count := range 4 {
			r.shell(fmt.Sprint("dcid run a.yaml --out results/study --set scenes.count=", 20+count)).exits(r.t, 0)
		}
		r.shell(command).exits(r.t, 0)
	case words[1] != "run" && words[1] != "plan":
		r.shell(command).exits(r.t, 0)
	case needsSlurm(command):
		if p := r.shell(command+r.smallSize(words[2])).exits(r.t, statusFailed); !strings.Contains(p.stderr.String(), "needs a Slurm cluster") {
			r.t.Errorf("%s stopped before it looked for the cluster:\n%s", command, &p.stderr)
		}
	default:
		r.shell(command+r.smallSize(words[2])).exits(r.t, 0)
	}
}

// shell starts a command that can find no program but dcid, and so no cluster.
func (r reader) shell(command string) *process {
	dcid, err := exec.LookPath("dcid")
	must(r.t, err)
	p := r.command("sh", "-c", command)
	p.Env = append(p.Env, "PATH="+filepath.Dir(dcid), "DCID_CACHE="+r.cache)
	must(r.t, p.Start())
	return p
}

// smallSize is the flags that shrink a study. A page that has no study.yaml of its own means the tutorial's.
func (r reader) smallSize(name string) (flags string) {
	path := name
	if shrunk[name] == nil {
		path = r.path(name)
	}
	if _, err := os.Stat(path); err != nil && name == "study.yaml" {
		r.shell(readPage(r.t, tutorial).commands()[0]).exits(r.t, 0)
	}
	for _, set := range slices.Concat(shrunk[name], narrowed(r.t, path)) {
		flags += fmt.Sprintf(" --set '%s'", set)
	}
	return flags
}

// narrowed has the overrides that give a manifest narrow networks, one epoch and coarse scans.
func narrowed(t *testing.T, name string) (sets []string) {
	m, err := loadManifest(name, nil)
	must(t, err)
	for _, stage := range m.Stages {
		kind, err := pipeline.FindKind(stages.Kinds, stage.Run.Text)
		must(t, err)
		for _, setting := range kind.Describe() {
			if value := map[string]string{"width": "0.25", "epochs": "1", "shape": "[16, 16, 16]"}[setting.Name]; value != "" {
				sets = append(sets, stage.Name+"."+setting.Name+"="+value)
			}
		}
	}
	return sets
}

func TestTutorial(t *testing.T) {
	f := newReadersFolder(t)
	for _, command := range readPage(t, tutorial).commands() {
		if r := (reader{t, f, ""}); strings.Contains(command, " study.yaml") {
			r.shell(command+" --set fold=1").exits(t, 0)
		} else {
			r.follow(command)
		}
	}
	f.start(t, "init").exits(t, statusWrongCall) // study.yaml is there already

	result := f.run(t, "--set", "fold=1")
	psi := result.Results["psi"][0]
	if scans, r2 := result.Results["cohort"][0]["scans"], result.Results["net2"][0]["r2"].(float64); scans != 185.0 || r2 < 0.7 {
		t.Errorf("%v scans, and a held-out R² of %v for GM", scans, r2)
	}
	if raw, ok := psi["raw"].(float64); !ok || raw > -0.3 || psi["verdict"] != "found" {
		t.Errorf("Age with GM gives %v", psi)
	}
	page, err := os.ReadFile(f.path(result.Report))
	must(t, err)
	for _, phrase := range []string{"Age and GM share a signal", "Left out 4 with no value of Age", "IXI637"} {
		if !strings.Contains(string(page), phrase) {
			t.Errorf("the report does not say %q", phrase)
		}
	}
}
