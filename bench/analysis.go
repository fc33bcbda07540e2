package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/nulls"
)

func init() { benchmarks["analysis"], benchmarks["verdict"] = analysisSpeed, verdictSpeed }

const sharedFeatures = `
import sys, numpy as np, pandas as pd
rows, columns, name = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
random = np.random.default_rng(1)
z, z1, z2, nuisance = random.standard_normal((4, rows), "f4")
for side, private in (("a", z1), ("b", z2)):
    mixed = np.c_[z, private, nuisance] @ random.standard_normal((3, columns), "f4")
    np.save(f"{name}-{side}.npy", mixed + random.standard_normal((rows, columns), "f4"))
pd.DataFrame({"y1": z + z1, "y2": z + z2}).to_parquet(name + ".parquet")
`

// analysisSpeed times what follows the networks, on features that are in the store.
func analysisSpeed(s *session) {
	for _, size := range [][2]int{{48_000, 64}, {480_000, 64}, {35_000, 512}} {
		name := fmt.Sprintf("study-%dx%d", size[0], size[1])
		s.input(name, func() { s.python("-c", sharedFeatures, strconv.Itoa(size[0]), strconv.Itoa(size[1]), name) })
		inputs := fmt.Sprintf(`
export: [y1]
stages:
  rows:  {run: load_table, path: %[1]s.parquet}
  a:     {run: load_features, path: %[1]s-a.npy}
  b:     {run: load_features, path: %[1]s-b.npy}
  split: {run: split, data: rows}
  y1:    {run: target, data: rows, split: split, value: y1}
  y2:    {run: target, data: rows, split: split, value: y2}`, name)
		s.emptyStore()
		s.dcid(inputs)
		run := s.dcid(inputs + `
  pairs: {run: cca, a: a, b: b, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2}
  psi:   {run: surrogate, shared: z}`)
		cost(fmt.Sprintf("cca, shared and surrogate, %d rows of %d features", size[0], size[1]), "s", run.seconds, 0, "")
		cost("  their memory", "MiB", run.peakMiB, 0, "")
	}
}

// verdictSpeed times the verdict alone, adjusted for age, sex and 60 sites, on cohorts that grow tenfold.
func verdictSpeed(*session) {
	analysis.UseFastBLAS()
	for _, rows := range []int{4000, 40_000, 400_000} {
		cohort := nulls.NewCohort(rows, 1)
		nulls.Interacting(cohort, 60)
		pool, errFit := cohort.Fit(true)
		start := time.Now()
		_, errJudge := pool.Judge(cohort.Traits)
		check(errors.Join(errFit, errJudge))
		cost(fmt.Sprintf("an adjusted verdict, %d rows", rows), "s", time.Since(start).Seconds(), 0, "")
	}
}
