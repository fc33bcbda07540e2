package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/pipeline"
)

//go:embed kinds.py
var kindInputs string

// kindsArea begins the names of these benchmarks, and of their inputs.
const kindsArea = "kinds"

func init() {
	for _, f := range families {
		benchmarks[kindsArea+"-"+f.name] = f.measure
	}
}

// A timing is what one stage or verb took at one size.
type timing struct {
	job string
	// seconds is a stage's time by its steps' provenance, or a verb's from start to exit.
	seconds float64
	whole   measurement
}

var printKindsHeader = sync.OnceFunc(func() {
	fmt.Println("\n| | small, ms | usual, ms | ten times, ms | its memory, MiB |\n|---|--:|--:|--:|--:|")
})

// measure prints the family's rows of the table in docs/performance.md.
func (f family) measure(s *session) {
	small, usual, large := f.at(s, f.small), f.at(s, f.usual), f.at(s, 10*f.usual)
	count := func(n int) string { return humanize.Comma(int64(n)) }
	printKindsHeader()
	fmt.Printf("| **%s, %s and %s %s** | | | | |\n", count(f.small), count(f.usual), count(10*f.usual), f.title)
	for i, t := range large {
		fmt.Printf("| %s | %s | %s | %s | %s |\n", t.job, small[i].milliseconds(), usual[i].milliseconds(), t.milliseconds(), count(int(t.whole.peakMiB)))
	}
}

// milliseconds has two significant digits.
func (t timing) milliseconds() string {
	if t.seconds < 0.001 {
		return "<1"
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", 1000*t.seconds), 64)
	return humanize.Comma(int64(math.Round(rounded)))
}

// at adds one stage at a time to the study, so that each has a process and a peak of its own.
func (f family) at(s *session, size int) (timings []timing) {
	folder, header := f.inputs(s, size), ""
	if f.header != nil {
		header = f.header(size)
	}
	manifest, pending := fmt.Sprintf("folder: %s\n%s\nstages:\n", folder, header), false
	run := func() measurement { return s.dcid(manifest+"export: []", "--backend", "cpu") }
	s.emptyStore()
	defer s.emptyStore()
	for line := range strings.Lines(strings.TrimPrefix(f.stages, "\n") + "\n") {
		_, note, _ := strings.Cut(strings.TrimSpace(line), " # ")
		if pending && note != untimed {
			run()
		}
		if manifest, pending = manifest+line, note == untimed; pending {
			continue
		}
		t := timing{whole: run()}
		for _, step := range s.provenance().Steps {
			if step.State == pipeline.Ran {
				t.job, t.seconds = strings.TrimSuffix("`"+step.Kind+"`, "+note, ", "), t.seconds+step.Origin.Seconds
			}
		}
		timings = append(timings, t)
	}
	check(os.WriteFile(s.path("study.yaml"), []byte(manifest+"export: "+cmp.Or(f.export, "[]")), 0o666))
	for _, verb := range f.verbs {
		whole := s.command(s.binary, s.arguments(strings.ReplaceAll(verb.command, "FOLDER", folder))...)
		if verb.name != untimed {
			timings = append(timings, timing{verb.name, whole.seconds, whole})
		}
	}
	return timings
}

// inputs makes the files for one size, and returns their folder.
func (f family) inputs(s *session, size int) string {
	files, rows := cmp.Or(f.files, f.name), cmp.Or(f.rows, size)
	folder := fmt.Sprintf("%s-%s-%d", kindsArea, files, rows)
	network := filepath.Join(testenv.Root(), "trainer", "onnx", "testdata", "networks", "blocks.script.onnx")
	s.input(folder, func() { s.python("-c", kindInputs, files, folder, strconv.Itoa(rows), network) })
	return folder
}

// arguments splits a command into words, and expands the patterns among them as a shell does.
func (s *session) arguments(command string) (words []string) {
	for word := range strings.FieldsSeq(command) {
		if !strings.Contains(word, "*") {
			words = append(words, word)
			continue
		}
		matches, err := filepath.Glob(s.path(word))
		check(err)
		words = append(words, matches...)
	}
	return words
}
