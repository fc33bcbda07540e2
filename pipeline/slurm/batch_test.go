package slurm

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

func TestABatchEndsWithItsLastReport(t *testing.T) {
	const day = 24 * time.Hour
	b := &batch{Tasks: make([][]store.Key, 2)}
	if err := b.write(t.TempDir(), nil); err != nil {
		t.Fatal(err)
	}
	for task := range b.Tasks {
		if Ended(b.dir, 7*day) || !Ended(b.dir, 60*day) {
			t.Errorf("with %d reports of 2, it should end only after a long silence", task)
		}
		if err := os.WriteFile(b.reportPath(task), []byte("{}"), 0o666); err != nil {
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
