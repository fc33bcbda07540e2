package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

func init() {
	benchmarks["engine-steps"] = engineSteps
	benchmarks["engine-plan"] = enginePlan
	benchmarks["engine-cached"] = engineCached
}

func upTo(n int) string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i + 1)
	}
	return "[" + strings.Join(numbers, ", ") + "]"
}

// smallSweep writes a table of 20 rows, and returns a manifest of 1 + 2×seeds
// steps that each do next to nothing with it.
func (s *session) smallSweep(seeds int) string {
	var table strings.Builder
	table.WriteString("id,age\n")
	for i := range 20 {
		fmt.Fprintf(&table, "p%d,%d\n", i, 20+i*i%37)
	}
	check(os.WriteFile(s.path("people.csv"), []byte(table.String()), 0o666))
	return `
matrix: {seed: ` + upTo(seeds) + `}
stages:
  people: {run: load_table, path: people.csv}
  split:  {run: split, data: people, seed: $seed}
  y:      {run: target, data: people, split: split, value: age}
export: [people]
`
}

// dvcSweep is the graph of smallSweep, with shell commands that only copy.
const dvcSweep = `
stages:
  people: {cmd: cp ../people.csv people, deps: [../people.csv], outs: [people]}
  split:
    foreach: %[1]s
    do: {cmd: "echo ${item} | cat - people > split${item}", deps: [people], outs: ["split${item}"]}
  target:
    foreach: %[1]s
    do: {cmd: "cat people split${item} > y${item}", deps: [people, "split${item}"], outs: ["y${item}"]}
`

// engineSteps needs DVC: DCID_DVC names the program, if it is not on the PATH.
func engineSteps(s *session) {
	const seeds, steps = 25, 51
	manifest := s.smallSweep(seeds)
	s.emptyStore()
	first, again := s.dcid(manifest), s.dcid(manifest)

	program := cmp.Or(os.Getenv("DCID_DVC"), "dvc")
	dvc := func(args ...string) measurement {
		return s.command(program, append([]string{"--cd", "dvc"}, args...)...)
	}
	check(errors.Join(os.RemoveAll(s.path("dvc")), os.Mkdir(s.path("dvc"), 0o777), os.Setenv("DVC_NO_ANALYTICS", "1")))
	// DVC keeps a database of its own, which would otherwise outlive the project.
	check(os.Setenv("DVC_SITE_CACHE_DIR", s.path("dvc", ".site")))
	dvc("init", "--no-scm", "--quiet")
	dvc("config", "core.check_update", "false")
	check(os.WriteFile(s.path("dvc", "dvc.yaml"), fmt.Appendf(nil, dvcSweep, upTo(seeds)), 0o666))
	theirFirst, theirAgain := dvc("repro", "--quiet"), dvc("repro", "--quiet")

	cost("a step of 51, first run, against DVC", "ms", 1000*first.seconds/steps, 1000*theirFirst.seconds/steps, "10×")
	cost("  cached", "ms", 1000*again.seconds/steps, 1000*theirAgain.seconds/steps, "10×")
}

func median(runs int, run func() measurement) float64 {
	seconds := make([]float64, runs)
	for i := range seconds {
		seconds[i] = run().seconds
	}
	slices.Sort(seconds)
	return seconds[runs/2]
}

func enginePlan(s *session) {
	plan := func(seeds int) float64 {
		check(os.WriteFile(s.path("study.yaml"), []byte(s.smallSweep(seeds)), 0o666))
		return median(3, func() measurement { return s.command(s.binary, "plan", "study.yaml", "--cache", "store") })
	}
	s.emptyStore()
	cost("planning 10,000 steps, empty store", "s", plan(5000), 0, "under 1 s")
	cost("planning 100,000 steps", "s", plan(50000), 0, "about 10 times that")
	cost("running 10,000 steps", "s", s.dcid(s.smallSweep(5000)).seconds, 0, "")
	cost("  cached", "s", s.dcid(s.smallSweep(5000)).seconds, 0, "")
	cost("  planning them, all cached", "s", plan(5000), 0, "under 1 s")
}

func engineCached(s *session) {
	quickstart := func() measurement {
		return s.command(s.binary, "run", "quickstart", "--cache", "quickstart-store", "--out", "quickstart-results")
	}
	quickstart()
	cost("the quickstart, cached", "ms", 1000*median(9, quickstart), 0, "under 100 ms")
}
