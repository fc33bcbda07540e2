package cli

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var editRounds = flag.Int("edits", 1, "how often TestEditsGiveWhatAnEmptyStoreGives makes each kind of edit")

const editedStudy = `
matrix: {fold: [1, 2]}
stages:
  cohort: {run: load_nifti, images: "scans/{id}.nii", tables: people.csv}
  small:  {run: downsample, data: cohort, shape: [6, 6, 6]}
  split:  {run: split, data: cohort, folds: 2, fold: $fold}
  y1:     {run: target, data: cohort, split: split, value: y1}
  y2:     {run: target, data: cohort, split: split, value: y2}
  net1:   {run: train, data: small, split: split, target: y1, epochs: 1, width: 0.25, features: 4}
  net2:   {run: train, data: small, split: split, target: y2, epochs: 1, width: 0.25, features: 4}
  b1:     {run: extract, network: net1, data: small}
  b2:     {run: extract, network: net2, data: small}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2}
  psi:    {run: surrogate, shared: z, over: fold}
  link:   {run: dcor, x: b1, y: cohort, y_columns: age, split: split}
export: [cohort, small, split, y1, net1, b1, pairs, z, psi, link]
`

// An editor changes a study's files and overrides at random.
type editor struct {
	folder
	t      *testing.T
	random *rand.Rand
	cohort []subject
	unused int
	sets   map[string]string
}

func (e *editor) someone() *subject { return &e.cohort[e.random.IntN(len(e.cohort))] }

func (e *editor) setting(name string, values ...string) func() {
	return func() {
		others := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == e.sets[name] })
		e.sets[name] = others[e.random.IntN(len(others))]
	}
}

// edits has each kind of edit. Those that start with "harmless" must train nothing.
func (e *editor) edits() map[string]func() {
	return map[string]func(){
		"harmless: add a column":                        func() { e.unused++ },
		"harmless: change a cell that no network reads": func() { e.someone().age++ },
		"harmless: touch a scan":                        func() { must(e.t, os.Chtimes(e.path("scans/"+e.someone().id+".nii"), time.Time{}, time.Unix(1e9, 0))) },
		"harmless: set the threshold":                   e.setting("z.threshold", "0.1", "0.3", "null"),
		"harmless: set the ridge":                       e.setting("pairs.ridge", "0.1", "1"),
		"change a trait":                                func() { e.someone().p2 += 5 },
		"reorder the rows":                              func() { slices.Reverse(e.cohort) },
		"change a scan, keeping its size and mtime": func() {
			s := e.someone()
			info, err := os.Stat(e.path("scans/" + s.id + ".nii"))
			s.noise++
			e.writeScan(e.t, *s)
			must(e.t, err, os.Chtimes(e.path("scans/"+s.id+".nii"), time.Time{}, info.ModTime()))
		},
		"swap two scans": func() {
			a, b, aside := e.path("scans/"+e.cohort[0].id+".nii"), e.path("scans/"+e.cohort[1].id+".nii"), e.path("aside")
			must(e.t, os.Rename(a, aside), os.Rename(b, a), os.Rename(aside, b))
		},
		"add a subject": func() {
			e.cohort = append(e.cohort, newSubject(1000+e.random.IntN(1e6), e.random))
			e.writeScan(e.t, e.cohort[len(e.cohort)-1])
		},
		"drop a row":      func() { e.cohort = e.cohort[1:] },
		"filter the rows": e.setting("cohort.where", "age > 22", "age < 77"),
		"set the grid":    e.setting("small.shape", "[4, 4, 4]", "[5, 6, 5]"),
		"set the seed":    e.setting("split.seed", "2", "3"),
		"set a trait":     e.setting("y1.value", "y1 + p1", "2 * y1"),
		"adjust a trait":  e.setting("y2.adjust", "p1", "[p1, p2]"),
		"set the rate":    e.setting("net1.rate", "0.001", "0.003"),
	}
}

func TestEditsGiveWhatAnEmptyStoreGives(t *testing.T) {
	t.Parallel()
	e := &editor{folder: folder(t.TempDir()), t: t, random: rand.New(rand.NewPCG(5, 6)), cohort: newCohort(80), sets: map[string]string{}}
	e.write(t, "study.yaml", editedStudy)
	e.writeCohort(t, e.cohort)
	e.run(t, "--out", "warm")
	edits := e.edits()
	names := slices.Repeat(slices.Sorted(maps.Keys(edits)), *editRounds)
	e.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names {
		t.Log(name)
		edits[name]()
		e.writeTables(t, e.cohort, e.unused)
		args := []string{"run", "study.yaml"}
		for setting, value := range e.sets {
			args = append(args, fmt.Sprintf("--set=%s=%s", setting, value))
		}
		warm := e.start(t, append(args, "--out", "warm")...).exits(t, 0)
		if strings.HasPrefix(name, "harmless") && strings.Contains(warm.stderr.String(), "ran    net") {
			t.Errorf("a network was trained again:\n%s", &warm.stderr)
		}
		must(t, os.RemoveAll(e.path("empty")), os.RemoveAll(e.path("cold")))
		e.start(t, append(args, "--out", "cold", "--cache", "empty", "--jobs", "3")...).exits(t, 0)
		e.wantExports(t, "warm", e.exports(t, "cold"))
	}
}
