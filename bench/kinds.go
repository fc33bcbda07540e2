package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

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

// measure prints each stage's and verb's time at the three sizes. Work that is
// linear in the size grows tenfold between the last two.
func (f family) measure(s *session) {
	sizes := []int{f.small, f.usual, 10 * f.usual}
	var timings [][]timing
	for _, size := range sizes {
		timings = append(timings, f.at(s, size))
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(out, "\n%s\t%d\t%d\t%d\tgrowth\twhole command\tpeak MiB\t\n", f.name, sizes[0], sizes[1], sizes[2])
	for i, large := range timings[2] {
		small, usual := timings[0][i], timings[1][i]
		fmt.Fprintf(out, "%s\t%.3f s\t%.3f s\t%.3f s\t%.1f×\t%.2f s\t%.0f, %.0f, %.0f\t\n", large.job, small.seconds, usual.seconds, large.seconds,
			large.seconds/usual.seconds, large.whole.seconds, small.whole.peakMiB, usual.whole.peakMiB, large.whole.peakMiB)
	}
	check(out.Flush())
}

// at adds one stage at a time to the study, so that each has a process and a peak of its own.
func (f family) at(s *session, size int) (timings []timing) {
	folder := f.inputs(s, size)
	var manifest strings.Builder
	fmt.Fprintf(&manifest, "folder: %s\n%s\nstages:\n", folder, f.header(size))
	s.emptyStore()
	for line := range strings.Lines(strings.TrimPrefix(f.stages, "\n") + "\n") {
		manifest.WriteString(line)
		whole := s.dcid(manifest.String()+"export: []", "--backend", "cpu")
		ran := slices.DeleteFunc(s.provenance().Steps, func(step pipeline.StepProvenance) bool { return step.State != pipeline.Ran })
		stage, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		t := timing{job: fmt.Sprintf("%s (%s)", ran[0].Kind, stage), whole: whole}
		for _, step := range ran {
			t.seconds += step.Origin.Seconds
		}
		timings = append(timings, t)
	}
	check(os.WriteFile(s.path("study.yaml"), []byte(manifest.String()+"export: "+f.export), 0o666))
	for _, verb := range slices.Concat(storeVerbs, f.verbs) {
		whole := s.command(s.binary, s.arguments(strings.ReplaceAll(verb.command, "FOLDER", folder))...)
		timings = append(timings, timing{"dcid " + verb.name, whole.seconds, whole})
	}
	s.emptyStore()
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
