package pipeline_test

import (
	"archive/zip"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/dcid/dcid/internal/toy"
)

// The archive is a store as format 1 wrote it, after a run of chain and an
// interrupted one with net.rate=2. It is never written again: every later release
// must find its artifacts, items, notes and checkpoint under the same keys.
func TestAStoreOfFormatOneIsServed(t *testing.T) {
	archive, err := zip.OpenReader("testdata/store-format-1.zip")
	must(t, err)
	defer archive.Close()
	study := newStudy(t)
	must(t, os.CopyFS(study.Cache, archive))

	result := study.Run(chain)
	wantRan(t, result)
	wantText(t, result.Artifact("loud"), "[a] FIRST;[b] SECOND")
	entries, err := result.Plan.Engine.Store.VerifyAll(t.Context())
	must(t, err)
	for _, entry := range entries {
		must(t, entry.Err)
	}

	study.Write("scans/b.txt", "changed")
	wantReason(t, study, "loud", "`b.txt` changed")
	result = study.Run(chain, "net.rate=2")
	if notes := slices.Collect(maps.Keys(step(result.Plan, "loud").Record.Origin.Notes)); fmt.Sprint(notes) != "[read b]" {
		t.Errorf("%v, want only b to be read", notes)
	}
	if step(result.Plan, "net").Record.Origin.Notes["resumed"] != "1" {
		t.Error("net did not go on from its checkpoint")
	}
	wantText(t, result.Artifact("net"), toy.Text(newStudy(t).Run(chain, "net.rate=2").Artifact("net")))
}
