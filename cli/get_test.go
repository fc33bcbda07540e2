package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/dcid/dcid/pipeline/console"
)

const sweptScenes = `
matrix: {f: [{z: scale, w: 1}, {z: shape, w: 2}], seed: [1, 2.0]}
stages:
  scenes: {run: render_shapes, count: 40}
  thumbs: {run: downsample, data: scenes, shape: [8, 8]}
  split:  {run: split, data: scenes, seed: $seed}
  y:      {run: target, data: scenes, split: split, value: $f.w * $f.z, where: orientation > 0}
  moved:  {run: plant, data: thumbs, strength: $f.w}
export: [y, moved]
`

func (f folder) piped(t *testing.T, input string, args ...string) *process {
	t.Helper()
	p := f.command("dcid", args...)
	p.Stdin = strings.NewReader(input)
	must(t, p.Start())
	return p
}

func TestAProgramCanRunAStudyAndReadAnyStage(t *testing.T) {
	f := folder(t.TempDir())
	p := f.piped(t, sweptScenes, "run", "-", "--json", "--progress", "json", "--format", "csv").exits(t, 0)
	printed, result := p.stdout.String(), p.outcome(t)
	events := map[string]int{}
	for line := range strings.Lines(p.stderr.String()) {
		var e console.Event
		must(t, json.Unmarshal([]byte(line), &e))
		events[e.Event]++
	}
	if events["plan"] != 1 || events["step"] != result.Ran || events["warning"] == 0 || result.Out != "results/stdin" {
		t.Errorf("%d steps ran into %s, with the events %v", result.Ran, result.Out, events)
	}

	wantPlainKeys(t, result)

	exported, err := os.ReadFile(f.path("results/stdin/y/target.csv"))
	must(t, err)
	if got := f.piped(t, printed, "get", "-", "y", "target").exits(t, 0).stdout.String(); got != string(exported) {
		t.Errorf("get gives\n%.200s\nand the export\n%.200s", got, exported)
	}
	if got := f.start(t, "get", "results/stdin", "split", "split", "--cell", "seed=2").exits(t, 0).stdout.String(); strings.Count(got, "\n") != 41 {
		t.Errorf("one cell of a stage that was not exported is\n%s", got)
	}
	stored, err := os.ReadFile(*result.Files["thumbs"]["images.npy"])
	must(t, err)
	if got := f.start(t, "get", "results/stdin", "thumbs", "images").exits(t, 0).stdout.Bytes(); !bytes.Equal(got, stored) || result.Files["y"]["target.parquet"] != nil {
		t.Errorf("get gives %d bytes of images, and the store has %d", len(got), len(stored))
	}
	if len(f.glob("results/stdin/moved/f=z-scale+w-1/images.npy")) != 1 {
		t.Errorf("the cells' folders are %q", f.glob("results/stdin/moved/*"))
	}

	for want, args := range map[string][]string{
		"pick one by its axes: f": {"moved", "images"}, `did you mean "split"`: {"spilt", "split"}, "no cell of split has seed=3": {"split", "split", "--cell", "seed=3"},
	} {
		p := f.start(t, append([]string{"get", "results/stdin"}, args...)...)
		if p.Wait() == nil || !strings.Contains(p.stderr.String(), want) {
			t.Errorf("get %q says %s", args, &p.stderr)
		}
	}
	f.start(t, "cache", "gc", "--max-size", "1").exits(t, 0)
	if p := f.start(t, "get", "results/stdin", "y", "target").exits(t, statusFailed); !strings.Contains(p.stderr.String(), "no longer has it") {
		t.Errorf("a result that was removed gives %s", &p.stderr)
	}
}

var plainKey = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// wantPlainKeys checks that a program can read the results: no key needs quotes, and no number is text.
func wantPlainKeys(t *testing.T, result outcome) {
	t.Helper()
	for stage, rows := range result.Results {
		for key, value := range rows[0] {
			text, _ := value.(string)
			if !plainKey.MatchString(key) || regexp.MustCompile(`^-?[\d.]+( to -?[\d.]+)?$`).MatchString(text) {
				t.Errorf("%s has the result %q: %q", stage, key, text)
			}
		}
	}
}
