package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

func init() {
	benchmarks["screen-ixi"] = screenIXI
	benchmarks["screen-large"] = screenLarge
	benchmarks["shuffles"] = shuffles
}

// ixiVolumes needs the size of the grid and a second table.
func ixiVolumes(side int, more string) string {
	return fmt.Sprintf(`
stages:
  cohort: {run: load_nifti, images: "%[1]s/t1/{MRID}_T1.nii.gz", tables: ["%[1]s/roi_volumes.csv"%[3]s], id: MRID}
  scans: {run: downsample, data: cohort, shape: [%[2]d, %[2]d, %[2]d]}
  split: {run: split, data: scans, folds: 5, fold: $fold, validation: 0}`, shared("data", "ixi"), side, more)
}

func screenIXI(s *session) {
	study := "matrix: {fold: [1, 2, 3, 4, 5]}" + ixiVolumes(32, "") + `
  screen: {run: screen, data: scans, split: split, value: Age, columns: "*", over: fold}`
	s.emptyStore()
	s.dcid(study, "--only", "scans")
	cost("screening Age against IXI's volumes, after downsample", "s", s.dcid(study).seconds, 0, "under 60 s")
}

const manyColumns = `
import sys, numpy as np, pandas as pd
rows, columns = int(sys.argv[1]), int(sys.argv[2])
random = np.random.default_rng(1)
factors = random.standard_normal((rows, 40), "f4")
images = np.lib.format.open_memmap(sys.argv[3] + ".npy", "w+", "f4", (rows, 32, 32, 32))
patterns = random.standard_normal((40, 32**3), "f4")
for part in np.array_split(np.arange(rows), rows // 500):
    images[part] = (factors[part] @ patterns + 6 * random.standard_normal((len(part), 32**3), "f4")).reshape(-1, 32, 32, 32)
values = factors @ random.standard_normal((40, columns)) + 6 * random.standard_normal((rows, columns))
values[random.random(values.shape) < 0.1] = np.nan
table = pd.DataFrame(values).add_prefix("c").assign(age=random.uniform(40, 70, rows), site=random.choice(list("ABC"), rows))
table.assign(trait=factors[:, :4].sum(1) + random.standard_normal(rows)).to_parquet(sys.argv[3])
`

// screenLarge has a tenth of each column missing.
func screenLarge(s *session) {
	for _, size := range [][2]int{{2000, 200}, {20_000, 2000}} {
		name := fmt.Sprintf("columns-%d.parquet", size[0])
		s.input(name, func() { s.python("-c", manyColumns, fmt.Sprint(size[0]), fmt.Sprint(size[1]), name) })
		study := fmt.Sprintf(`
matrix: {fold: [1, 2, 3, 4, 5]}
stages:
  cohort: {run: load_arrays, images: %[1]s.npy, channels: none, tables: %[1]s}
  split: {run: split, data: cohort, folds: 5, fold: $fold, validation: 0}
  screen: {run: screen, data: cohort, split: split, value: trait, columns: "c*", adjust: [age, site], over: fold}`, name)
		s.emptyStore()
		s.dcid(study, "--only", "split")
		m := s.dcid(study)
		cost(fmt.Sprintf("screening %d columns on %d volumes of 32³, adjusted", size[1], size[0]), "s", m.seconds, 0, "")
		cost("  its memory", "MiB", m.peakMiB, 0, "")
	}
}

// shuffles counts the shuffled ages that make any discovery among IXI's volumes. All are false, so that share is the false discovery rate.
func shuffles(s *session) {
	const count = 100
	people, err := table.ReadFile(shared("data", "ixi", "participants.csv"), table.ReadOptions{})
	check(err)
	shuffled, random := people.Without(people.Names()[1:]...), rand.New(rand.NewPCG(7, 7))
	age, err := people.Column("Age")
	check(err)
	var names []string
	for k := range count {
		names = append(names, fmt.Sprint("shuffle", k))
		shuffled = shuffled.With(age.Take(random.Perm(age.Len())).Renamed(names[k]))
	}
	check(shuffled.WriteParquet(s.path("shuffled.parquet")))
	s.emptyStore()
	s.dcid("matrix: {fold: [1, 2, 3, 4, 5], trait: [" + strings.Join(names, ", ") + "]}" + ixiVolumes(20, ", shuffled.parquet") + `
  volumes: {run: load_table, path: "` + shared("data", "ixi", "roi_volumes.csv") + `", id: MRID}
  screen: {run: screen, data: scans, split: split, value: $trait, columns: ["*_L", "*_R", "*GM", "*WM"], over: fold}
  y1: {run: target, data: scans, split: split, value: $trait}
  y2: {run: target, data: scans, split: split, value: GM}
  net1: {run: train, data: scans, split: split, target: y1, model: linear}
  net2: {run: train, data: scans, split: split, target: y2, model: linear}
  b1: {run: extract, network: net1, data: scans}
  b2: {run: extract, network: net2, data: scans}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z: {run: shared, cca: pairs, y1: y1, y2: y2}
  psi: {run: surrogate, shared: z, over: fold}
  associate: {run: associate, surrogate: psi, data: volumes, columns: "*"}`)
	screens, associations, nominal := map[string]bool{}, map[string]bool{}, 0
	tests := exported(s, "screen", artifact.Records[shuffledTest]{Name: artifact.ScreenFile.Name})
	for _, test := range tests {
		if test.P <= analysis.Level {
			nominal++
		}
		if test.Q <= analysis.Level {
			screens[test.Trait] = true
		}
	}
	for _, test := range exported(s, "associate", artifact.Records[shuffledTest]{Name: artifact.AssociationsFile.Name}) {
		if test.Q <= analysis.Level {
			associations[test.Trait] = true
		}
	}
	cost(fmt.Sprintf("of %d screens of a shuffled age, those with a discovery", count), "", float64(len(screens)), 0, "at most 5")
	cost(fmt.Sprintf("  of their %d tests, those with p ≤ 0.05", len(tests)), "%", 100*float64(nominal)/float64(len(tests)), 0, "at most 5%")
	cost("  associate stages with a discovery", "", float64(len(associations)), 0, "at most 5")
}

// shuffledTest is a row of either kind, with the axis of its sweep.
type shuffledTest struct {
	Trait string  `column:"trait_axis"`
	P     float64 `column:"p"`
	Q     float64 `column:"q"`
}
