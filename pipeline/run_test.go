package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/pipeline/store"
)

const chain = `
stages:
  data: {run: sheet, path: people.txt}
  age:  {run: pick, data: data, column: age}
  loud: {run: shout, files: "scans/{id}.txt"}
  net:  {run: grind, data: age}
  all:  {run: join, parts: [net, loud], aside: age}
  last: {run: trace, join: all}
`

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func step(plan *pipeline.Plan, stage string) *pipeline.Step {
	return plan.Steps[slices.IndexFunc(plan.Steps, func(s *pipeline.Step) bool { return s.Stage == stage })]
}

func TestOnlyContentReruns(t *testing.T) {
	study := newStudy(t)
	wantRan(t, study.Run(chain), "age", "all", "data", "last", "loud", "net")
	wantRan(t, study.Run(chain))

	must(t, os.Chtimes(filepath.Join(study.Dir, "people.txt"), time.Time{}, time.Now().Add(time.Hour)))
	wantRan(t, study.Run(chain))

	moved := pipelinetest.New(t, toy.Kinds)
	must(t, os.CopyFS(moved.Dir, os.DirFS(study.Dir)), os.CopyFS(moved.Cache, os.DirFS(study.Cache)))
	must(t, os.Rename(filepath.Join(moved.Dir, "scans"), filepath.Join(moved.Dir, "images")))
	moved.Jobs, moved.Backend = 7, "other"
	wantRan(t, moved.Run(strings.NewReplacer("net", "network", "scans/", "images/").Replace(chain)))

	study.Write("people.txt", "age=40 weight=70 height=180")
	wantRan(t, study.Run(chain), "data")
	study.Write("people.txt", "age=41 weight=70 height=180")
	result := study.Run(chain)
	wantRan(t, result, "age", "all", "data", "last", "net")
	wantText(t, result.Artifact("last"), "41")
}

func TestTheSameOutputStopsARerun(t *testing.T) {
	const text = "stages: {a: {run: text, value: XX}, b: {run: grind, data: a}}"
	study := newStudy(t)
	study.Run(text)
	wantRan(t, study.Run(text, "a.value=x", "a.times=2", "a.case=UPPER"), "a")
}

func TestANewVersionReruns(t *testing.T) {
	study := newStudy(t)
	study.Run(chain)
	kinds := slices.Clone(toy.Kinds)
	grind, err := pipeline.FindKind(kinds, "grind")
	must(t, err)
	grind.Version++
	newer := pipelinetest.New(t, kinds)
	newer.Dir, newer.Cache = study.Dir, study.Cache
	wantReason(t, newer, "net", "grind version 1 → 2")
	wantRan(t, newer.Run(chain), "net")
}

func TestOnlyAChangedFileIsReadAgain(t *testing.T) {
	study := newStudy(t)
	study.Run(chain)
	study.Write("scans/b.txt", "changed")
	study.Write("scans/c.txt", "new")
	result := study.Run(chain)
	wantText(t, result.Artifact("loud"), "[a] FIRST;[b] CHANGED;[c] NEW")
	if read := slices.Sorted(maps.Keys(step(result.Plan, "loud").Record.Origin.Notes)); !slices.Equal(read, []string{"read b", "read c"}) {
		t.Errorf("%v, want only b and c", read)
	}
}

func wantReason(t *testing.T, study *pipelinetest.Study, stage, want string, sets ...string) {
	t.Helper()
	plan := mustPlan(t, study, chain, sets...)
	must(t, plan.Survey(t.Context(), plan.Steps))
	if got := plan.Reasons()[step(plan, stage)]; got != want {
		t.Errorf("%s: got %q, want %q", stage, got, want)
	}
}

func TestReasons(t *testing.T) {
	study := newStudy(t)
	wantReason(t, study, "data", "not run before")
	if entries, _ := os.ReadDir(study.Cache); len(entries) > 0 {
		t.Errorf("a survey wrote %v", entries)
	}
	first := study.Run(chain)
	wantReason(t, study, "net", "")
	wantReason(t, study, "net", "`rate` 0.001 → 0.003", "net.rate=0.003")
	wantReason(t, study, "all", "waits on net", "net.rate=0.003")
	wantReason(t, study, "net", "input `data` changed", "net.data=loud")

	study.Write("scans/b.txt", "changed")
	study.Write("scans/c.txt", "new")
	must(t, os.Remove(filepath.Join(study.Dir, "scans/a.txt")))
	wantReason(t, study, "loud", "`a.txt` removed, `b.txt` changed, `c.txt` added")

	must(t, os.RemoveAll(first.Artifact("net").Path("")))
	wantReason(t, study, "net", "its last result is no longer in the store")

	study.Write("people.txt", "age=41")
	wantReason(t, study, "data", "`people.txt` changed")
	study.Run("stages: {data: {run: sheet, path: people.txt}}")
	wantReason(t, study, "age", "input `data` changed (column/age)")
}

func TestAFailedCellStopsOnlyWhatIsBelowIt(t *testing.T) {
	study := newStudy(t)
	result, err := study.Try(sweep, "word=a,fail,panic")
	if err == nil || !strings.Contains(err.Error(), "word word=fail: it was told to fail") || !strings.Contains(err.Error(), "at toy.go:") {
		t.Errorf("got %v", err)
	}
	wantRan(t, result, "both", "both", "fixed", "net", "net", "word")
	if skipped := result.Plan.Count(pipeline.Skipped); skipped != 5 {
		t.Errorf("%d steps were skipped, want 5", skipped)
	}
	wantRan(t, study.Run(sweep, "word=a,b"), "both", "both", "pool", "word")
}

func TestWarningsOutliveTheRun(t *testing.T) {
	study := newStudy(t)
	study.Write("people.txt", "age=40 weight=")
	study.Run(chain)
	if got := study.Run(chain).Warnings("data"); !slices.Equal(got, []string{"weight is empty"}) {
		t.Errorf("got %q", got)
	}
}

// overwrite changes a read-only file and hides it from a look at its size and mtime.
func overwrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err, os.Chmod(path, 0o644), os.WriteFile(path, change(data), 0o644), os.Chtimes(path, time.Time{}, info.ModTime()))
}

func flip(data []byte) []byte {
	data[len(data)/2] ^= 1
	return data
}

func TestDamageIsFoundAndMended(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, dir string){
		"truncated":      func(t *testing.T, dir string) { overwrite(t, dir+"/out.txt", func(b []byte) []byte { return b[:1] }) },
		"flipped":        func(t *testing.T, dir string) { overwrite(t, dir+"/out.txt", flip) },
		"missing":        func(t *testing.T, dir string) { must(t, os.Remove(dir+"/out.txt")) },
		"record flipped": func(t *testing.T, dir string) { overwrite(t, dir+"/record.json", flip) },
		"record empty":   func(t *testing.T, dir string) { overwrite(t, dir+"/record.json", func([]byte) []byte { return nil }) },
		"record missing": func(t *testing.T, dir string) { must(t, os.Remove(dir+"/record.json")) },
	} {
		t.Run(name, func(t *testing.T) {
			study := newStudy(t)
			first := study.Run(chain)
			// last reaches age only through a reference.
			must(t, os.RemoveAll(first.Artifact("last").Path("")))
			spoil(t, first.Artifact("age").Path(""))
			result := study.Run(chain)
			wantRan(t, result, "age", "last")
			wantText(t, result.Artifact("last"), "40")

			spoil(t, first.Artifact("last").Path(""))
			wantText(t, study.Run(chain).Artifact("last"), "40")
		})
	}
}

func TestADamagedItemIsMadeAgain(t *testing.T) {
	study := newStudy(t)
	overwrite(t, study.Run(chain).Artifact("loud").Item(store.Sum([]byte("FIRST"))), flip)
	result := study.Run(chain, "net.data=loud")
	wantRan(t, result, "all", "last", "loud", "net")
	if got, _ := os.ReadFile(result.Artifact("loud").Item(store.Sum([]byte("FIRST")))); string(got) != "FIRST" {
		t.Errorf("the item holds %q", got)
	}
}

func TestASourceThatChangesDuringTheRunPoisonsNothing(t *testing.T) {
	study := newStudy(t)
	plan := mustPlan(t, study, chain)
	defer plan.Close()
	study.Write("scans/a.txt", "swapped")
	must(t, plan.Run(t.Context(), plan.Steps))
	if err := step(plan, "loud").Err; err == nil || !strings.Contains(err.Error(), "changed during the run") {
		t.Errorf("got %v", err)
	}
	study.Write("scans/a.txt", "first")
	wantText(t, study.Run(chain).Artifact("loud"), "[a] FIRST;[b] SECOND")
}

func waitFor(t *testing.T, what string, done func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

func checkpoints(study *pipelinetest.Study) []string {
	paths, _ := filepath.Glob(filepath.Join(study.Cache, "checkpoints", "*"))
	return paths
}

func TestAnInterruptedStepGoesOnFromItsCheckpoint(t *testing.T) {
	for _, damaged := range []bool{false, true} {
		study := newStudy(t)
		plan := mustPlan(t, study, chain, "net.gate="+filepath.Join(study.Dir, "never"))
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			waitFor(t, "a checkpoint", func() bool { return len(checkpoints(study)) > 0 })
			cancel()
		}()
		if err := plan.Run(ctx, plan.Steps); !errors.Is(err, context.Canceled) || len(plan.Failures()) > 0 {
			t.Fatalf("got %v and %d failures", err, len(plan.Failures()))
		}
		plan.Close()
		wantReason(t, study, "net", "not run before; goes on from a checkpoint")
		if damaged {
			overwrite(t, checkpoints(study)[0], flip)
		}
		result := study.Run(chain)
		if _, resumed := step(result.Plan, "net").Record.Origin.Notes["resumed"]; resumed == damaged {
			t.Errorf("damaged %v, resumed %v", damaged, resumed)
		}
		wantText(t, result.Artifact("net"), toy.Text(newStudy(t).Run(chain).Artifact("net")))
		if left := checkpoints(study); len(left) > 0 {
			t.Errorf("%v outlived its step", left)
		}
	}
}

func TestShardsCoverTheSweep(t *testing.T) {
	study := newStudy(t)
	var ran []int
	for i := 1; i <= 3; i++ {
		plan := mustPlan(t, study, sweep)
		complete, err := plan.RunShard(t.Context(), i, 3)
		plan.Close()
		if err != nil || complete != (i == 3) {
			t.Errorf("shard %d: complete %v, %v", i, complete, err)
		}
		ran = append(ran, plan.Count(pipeline.Ran))
	}
	if !slices.Equal(ran, []int{6, 3, 4}) {
		t.Errorf("the shards ran %v steps", ran)
	}
	wantRan(t, study.Run(sweep))
}

// A probe runs whatever a test puts in probeRun.
type probe struct {
	Name  string `yaml:"name" help:"tells steps apart"`
	Bytes int64  `yaml:"bytes" default:"0" help:"its memory"`
}

var probeRun func(ctx context.Context, name string, job *pipeline.Job) error

func (p *probe) Memory() int64 { return p.Bytes }

func (p *probe) Run(ctx context.Context, job *pipeline.Job) error { return probeRun(ctx, p.Name, job) }

func probeStudy(t *testing.T, jobs int) *pipelinetest.Study {
	study := pipelinetest.New(t, []pipeline.Kind{{Name: "probe", Settings: &probe{}, Heavy: true}})
	study.Jobs = jobs
	return study
}

func TestTheLastStepGetsAllCores(t *testing.T) {
	var together sync.WaitGroup
	together.Add(2)
	probeRun = func(_ context.Context, name string, job *pipeline.Job) error {
		threads := job.Threads()
		together.Done()
		together.Wait()
		if name == "long" {
			waitFor(t, "all cores", func() bool { return job.Threads() == 5 })
		}
		if want := map[string]int{"short": 3, "long": 2}[name]; threads != want {
			return fmt.Errorf("began with %d threads, want %d", threads, want)
		}
		return nil
	}
	probeStudy(t, 5).Run("matrix: {n: [short, long]}\nstages: {p: {run: probe, name: $n}}")
}

func TestStepsKeepWithinTheMemoryBudget(t *testing.T) {
	for bytes, want := range map[int]int{40: 2, 60: 1, 1000: 1} {
		var mu sync.Mutex
		running, most := 0, 0
		count := func(change int) int {
			mu.Lock()
			defer mu.Unlock()
			running += change
			most = max(most, running)
			return most
		}
		probeRun = func(context.Context, string, *pipeline.Job) error {
			count(1)
			defer count(-1)
			waitFor(t, "a second step", func() bool { return count(0) >= want })
			time.Sleep(10 * time.Millisecond)
			return nil
		}
		study := probeStudy(t, 4)
		study.Memory = 100
		study.Run("matrix: {n: [1, 2, 3, 4]}\nstages: {p: {run: probe, name: $n}}", fmt.Sprint("p.bytes=", bytes))
		if most != want {
			t.Errorf("%d steps of %d bytes ran at once, want %d", most, bytes, want)
		}
	}
}

func TestSummariesAreStacked(t *testing.T) {
	summary := newStudy(t).Run(sweep, "word=a,bbb").Output("word").Summary()
	if got, want := fmt.Sprintf("%v %#v", summary.Columns, summary.Rows[1]), `[word length half] []interface {}{"bbb", 3, 1.5}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
