package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
)

func init() { benchmarks["tables"] = tableSpeed }

// biobank makes a CSV file in the manner of UK Biobank's: measurements, codes
// and dates, with every other column mostly empty.
func (s *session) biobank(rows, columns int) string {
	name := fmt.Sprintf("biobank-%dx%d.csv", rows, columns)
	s.input(name, func() {
		f, err := os.Create(s.path(name))
		check(err)
		out := bufio.NewWriter(f)
		fmt.Fprint(out, "eid")
		for j := range columns {
			fmt.Fprintf(out, ",%d-2.0", 20000+j)
		}
		random := rand.New(rand.NewPCG(1, 1))
		for row := range rows {
			fmt.Fprintf(out, "\n%d%s", 1000001+row, biobankCells(random, columns))
		}
		check(out.Flush())
		check(f.Close())
	})
	return name
}

func biobankCells(random *rand.Rand, columns int) string {
	var line strings.Builder
	for j := range columns {
		line.WriteByte(',')
		switch {
		case j%2 == 1 && random.IntN(10) > 0:
		case j%20 == 18:
			fmt.Fprintf(&line, "2015-%02d-%02d", 1+random.IntN(12), 1+random.IntN(28))
		case j%3 == 2:
			fmt.Fprint(&line, random.IntN(5))
		default:
			fmt.Fprintf(&line, "%.6g", 100+20*random.NormFloat64())
		}
	}
	return line.String()
}

const pandasLoad = `
import json, sys, time, pandas as pd, pyarrow.parquet
start = time.perf_counter()
pd.read_csv(sys.argv[1], engine=sys.argv[2], usecols=sys.argv[3:] or None).to_parquet("pandas.parquet")
print(json.dumps({"seconds": time.perf_counter() - start}))`

func tableSpeed(s *session) {
	long, wide := s.biobank(500_000, 100), s.biobank(10_000, 5_000)
	for _, c := range []struct {
		job, file string
		columns   []string
	}{
		{"200 × 20", s.biobank(200, 20), nil},
		{"500,000 × 100", long, nil},
		{"10,000 × 5,000", wide, nil},
		{"3 columns of 10,000 × 5,000", wide, []string{"eid", "20000-2.0", "24000-2.0"}},
	} {
		columns := ""
		if c.columns != nil {
			columns = fmt.Sprintf(", columns: [%s]", strings.Join(c.columns, ", "))
		}
		s.emptyStore()
		ours := s.dcid(fmt.Sprintf("stages: {table: {run: load_table, path: %s, id: eid%s}}", c.file, columns))
		for _, engine := range []string{"c", "pyarrow"} {
			peer := s.python(append([]string{"-c", pandasLoad, c.file, engine}, c.columns...)...)
			cost(fmt.Sprintf("CSV to Parquet, %s, pandas (%s)", c.job, engine), "s", ours.seconds, peer.figures()["seconds"], "")
			cost("  peak memory", "MiB", ours.peakMiB, peer.peakMiB, "")
		}
	}
	traitSpeed(s, long)
}

func traitSpeed(s *session, file string) {
	study := fmt.Sprintf(`
stages:
  table: {run: load_table, path: %s, id: eid, columns: [20000-2.0, 20002-2.0, 20004-2.0, 20006-2.0]}
  split: {run: split, data: table, stratify: 20000-2.0}
  trait: {run: target, data: table, split: split, value: z(20000-2.0), adjust: [20002-2.0, 20004-2.0, 20006-2.0]}`, file)
	s.emptyStore()
	s.dcid(study, "--only", "table")
	cost("stratified split of 500,000 rows", "s", s.dcid(study, "--only", "split").seconds, 0, "")
	cost("target of 500,000 rows, adjusted for 3 covariates", "s", s.dcid(study).seconds, 0, "")
	for _, format := range []string{"arrow", "csv", "npy"} {
		cost("its export as "+format, "s", s.dcid(study, "--format", format).seconds, 0, "")
	}
}
