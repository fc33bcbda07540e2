package slurm

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/pipeline/store"
)

func TestABatchEndsWithItsLastReport(t *testing.T) {
	const day = 24 * time.Hour
	b := &batch{Tasks: make([][]store.Key, 2)}
	s, err := store.Open(t.TempDir())
	if err := errors.Join(err, os.Mkdir(s.JobsDir(), 0o777), b.write(s, nil)); err != nil {
		t.Fatal(err)
	}
	for task := range b.Tasks {
		if Ended(b.dir, 7*day) || !Ended(b.dir, 60*day) {
			t.Errorf("with %d reports of 2, it should end only after a long silence", task)
		}
		if err := os.WriteFile(b.taskPath(task, reportExtension), []byte("{}"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if !Ended(b.dir, 0) {
		t.Error("with all its reports, it has not ended")
	}
	if err := os.WriteFile(filepath.Join(b.dir, "notes.txt"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if Ended(b.dir, 60*day) || Ended(t.TempDir(), 60*day) {
		t.Error("a folder that is not only a batch has ended")
	}
}

func TestZeroResources(t *testing.T) {
	got := resourceOptions(pipeline.Resources{Time: "0", Memory: "0", GPUs: "0"})
	if want := []string{"--time=0", "--mem=0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyHowToReachSlurmIsPassedOn(t *testing.T) {
	got := environment([]string{"PATH=/bin", "SBATCH_PARTITION=x", "SLURM_CONF=c", "SLURM_JOB_ID=1", "SLURM_MEM_PER_CPU=9", "CUDA_VISIBLE_DEVICES=0", "SQUEUE_STATES=R"})
	if !slices.Equal(got, []string{"PATH=/bin", "SLURM_CONF=c"}) {
		t.Errorf("got %q", got)
	}
}

func TestClustersAreReadFromOptions(t *testing.T) {
	t.Setenv("SLURM_CLUSTERS", "")
	for _, options := range [][]string{{"-Ma,b"}, {"-M", "a,b"}, {"--qos=long", "--clusters=a,b"}} {
		if got := namedClusters(options); !slices.Equal(got, []string{"a", "b"}) {
			t.Errorf("%q: got %q", options, got)
		}
	}
}

func TestAJobWithGPUsIsToUseThem(t *testing.T) {
	e := &executor{GPUBackend: "gpu", plan: &pipeline.Plan{Engine: &pipeline.Engine{}, Manifest: &manifest.Manifest{}}}
	for gpus, want := range map[string]string{"": "", "0": "", "a100:1": "gpu"} {
		if b, _ := e.newBatch(nil, pipeline.Resources{GPUs: gpus}); b.Backend != want {
			t.Errorf("with the GPUs %q the backend is %q", gpus, b.Backend)
		}
	}
	e.plan.Engine.Backend = "gpu"
	for heavy, want := range map[bool]string{false: "", true: "gpu"} {
		if b, _ := e.newBatch([][]*pipeline.Step{{{Kind: &pipeline.Kind{Heavy: heavy}}}}, pipeline.Resources{}); b.Backend != want {
			t.Errorf("without a GPU, a step that is heavy (%v) has the backend %q", heavy, b.Backend)
		}
	}
}

func TestAStoredItemOrAFinishedStepIsProgress(t *testing.T) {
	plan := pipelinetest.New(t, toy.Kinds).Run("stages: {a: {run: text, value: x}}").Plan
	e, step := &executor{plan: plan}, plan.Steps[0]
	own := &ticket{batch: &batch{dir: t.TempDir(), Tasks: [][]store.Key{{step.Recipe}}}}
	if e.advanced(own) {
		t.Error("a step that was done elsewhere counts")
	}
	if step.Record.Origin.Notes[batchNote] = own.batch.id(); !e.advanced(own) {
		t.Error("a finished step does not count")
	}
	clear(step.Record.Origin.Notes)
	if err := os.WriteFile(own.batch.taskPath(0, storedExtension), nil, 0o666); err != nil || !e.advanced(own) {
		t.Errorf("a stored item does not count (%v)", err)
	}
}
