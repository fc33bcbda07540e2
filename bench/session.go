package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/pipeline"
)

// A session runs dcid and its peers in a scratch folder. Like a test's, its
// methods end the benchmark at the first failure, so that a benchmark reads as a script.
type session struct {
	dir, binary, interpreter string
}

func newSession(dir, binary string) (s *session, err error) {
	s = &session{interpreter: os.Getenv("DCID_PYTHON")}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return nil, err
	}
	if binary != "" {
		s.binary, err = filepath.Abs(binary)
		return s, err
	}
	s.binary = s.path("dcid")
	build := exec.Command("go", "build", "-o", s.binary, "./cmd/dcid")
	build.Dir, build.Stderr = testenv.Root(), os.Stderr
	return s, build.Run()
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (s *session) try(benchmark func(*session)) (err error) {
	defer func() {
		if r := recover(); r != nil {
			f, ok := r.(failure)
			if !ok {
				panic(r)
			}
			err = f.error
		}
	}()
	benchmark(s)
	return nil
}

// path is a path in the scratch folder, which is also where every command runs.
func (s *session) path(elem ...string) string {
	return filepath.Join(append([]string{s.dir}, elem...)...)
}

// shared is a path under ../shared, beside the checkout.
func shared(elem ...string) string {
	return filepath.Join(append([]string{testenv.Root(), "..", "shared"}, elem...)...)
}

// A measurement is what one process took and printed.
type measurement struct {
	seconds, peakMiB float64
	output           []byte
}

func (s *session) command(program string, args ...string) measurement {
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	resetPeak()
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, &stderr))
	}
	return measurement{time.Since(start).Seconds(), peakMiB(cmd.ProcessState), output}
}

// emptyStore makes the next [session.dcid] start from nothing.
func (s *session) emptyStore() {
	check(errors.Join(os.RemoveAll(s.path("store")), os.RemoveAll(s.path("results"))))
}

// dcid times `dcid run` on a manifest, given as text, from start to exit.
func (s *session) dcid(manifest string, args ...string) measurement {
	check(os.WriteFile(s.path("study.yaml"), []byte(manifest), 0o666))
	return s.command(s.binary, append([]string{"run", "study.yaml", "--cache", "store", "--out", "results"}, args...)...)
}

// provenance is that of the last [session.dcid].
func (s *session) provenance() (provenance pipeline.Provenance) {
	text, err := os.ReadFile(s.path("results", "provenance.json"))
	check(err)
	check(json.Unmarshal(text, &provenance))
	return provenance
}

// python runs the interpreter that has the peers' packages.
func (s *session) python(args ...string) measurement {
	if s.interpreter == "" {
		check(errors.New("set DCID_PYTHON to a Python with the peers' packages; ../shared/peers/setup.sh prints one"))
	}
	return s.command(s.interpreter, args...)
}

// peer runs a job of ../shared/peers/peers.py, and returns its figures.
func (s *session) peer(args ...string) map[string]float64 {
	return s.python(append([]string{shared("peers", "peers.py")}, args...)...).figures()
}

// figures is the numbers of the JSON object on the last line of the output.
func (m measurement) figures() map[string]float64 {
	lines := bytes.Split(bytes.TrimSpace(m.output), []byte("\n"))
	var object map[string]any
	check(json.Unmarshal(lines[len(lines)-1], &object))
	figures := map[string]float64{}
	for name, value := range object {
		if number, ok := value.(float64); ok {
			figures[name] = number
		}
	}
	return figures
}

// input makes a file or folder of the scratch folder, unless an earlier run finished making it.
func (s *session) input(name string, create func()) {
	done := s.path(name + ".done")
	if _, err := os.Stat(done); err != nil {
		check(os.RemoveAll(s.path(name)))
		create()
		s.command("sync") // Or else dcid's own syncing would wait for the input to be written.
		check(os.WriteFile(done, nil, 0o666))
	}
}

const rowFormat = "%-58s %18s %18s %7s  %s\n"

// rate prints a row of figures of which more is better. The goal is in words, such as "2×".
func rate(job, unit string, ours, theirs float64, goal string) {
	row(job, unit, ours, theirs, ours/theirs, goal)
}

// cost prints a row of figures of which less is better. With nothing to compare, theirs is 0.
func cost(job, unit string, ours, theirs float64, goal string) {
	row(job, unit, ours, theirs, theirs/ours, goal)
}

func row(job, unit string, ours, theirs, ratio float64, goal string) {
	figure := func(v float64) string {
		if v >= 100 {
			return fmt.Sprintf("%.0f %s", v, unit)
		}
		return fmt.Sprintf("%.3g %s", v, unit)
	}
	if theirs == 0 {
		fmt.Printf(rowFormat, job, figure(ours), "", "", goal)
	} else {
		fmt.Printf(rowFormat, job, figure(ours), figure(theirs), fmt.Sprintf("%.2f×", ratio), goal)
	}
}
