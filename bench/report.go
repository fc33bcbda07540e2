package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/dcid/dcid/io/table"
)

func init() { benchmarks["report"] = reportSpeed }

const reportStudy = `
matrix: {seed: [%s]}
stages:
  cohort: {run: load_table, path: %s}
  b1: {run: load_features, path: %[2]s, columns: [s1, s2]}
  b2: {run: load_features, path: %[2]s, columns: [s1, s3]}
  split: {run: split, data: cohort, test: 0.3, seed: $seed}
  y1: {run: target, data: cohort, split: split, value: s1 + s2}
  y2: {run: target, data: cohort, split: split, value: s1 + s3}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z: {run: shared, cca: pairs, y1: y1, y2: y2}
  psi: {run: surrogate, shared: z}
  score: {run: icm, shared: z, data: cohort, z: s1, private: [s2, s3]}
export: [score]`

// reportSpeed times a cached run that has only its report to make.
func reportSpeed(s *session) {
	for _, c := range []struct{ cells, rows int }{{1, 480_000}, {1000, 100}} {
		file := fmt.Sprint("sources", c.rows, ".parquet")
		s.input(file, func() {
			random, sources := rand.New(rand.NewPCG(1, 1)), make([]float64, 3*c.rows)
			for i := range sources {
				sources[i] = random.NormFloat64()
			}
			check(table.New(table.FromRows(sources, 3, "s", table.Float64)...).WriteParquet(s.path(file)))
		})
		study := fmt.Sprintf(reportStudy, strings.Join(table.RowNumbers(c.cells), ", "), file)
		s.dcid(study)
		check(os.Remove(s.path("results", "report.html")))
		job := fmt.Sprintf("report of %d cells of %d rows", c.cells, c.rows)
		cost(job, "s", s.dcid(study).seconds, 0, "")
		page, err := os.Stat(s.path("results", "report.html"))
		check(err)
		cost("  its size", "MiB", float64(page.Size())/(1<<20), 0, "")
		cost("  the same run when the report is there", "s", s.dcid(study).seconds, 0, "")
	}
}
