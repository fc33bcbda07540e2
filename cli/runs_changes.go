package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline"
)

type describedRun struct {
	export.Run
	Command []string `json:"command"`
	// Changes are from the run before it in the list.
	Changes []string `json:"changes"`
}

func describeRuns(folder string) (runs []describedRun) {
	var before pipeline.Provenance
	for i, run := range export.Runs(folder) {
		var now pipeline.Provenance
		if data, err := os.ReadFile(filepath.Join(run.Folder, provenanceFile)); err == nil {
			_ = json.Unmarshal(data, &now) // Without it the run can still be listed and restored.
		}
		described := describedRun{Run: run, Command: now.Command}
		if i > 0 {
			described.Changes = now.Changes(before)
		}
		if len(now.Command) > 0 && (i == 0 || !slices.Equal(now.Command[1:], before.Command[min(1, len(before.Command)):])) {
			described.Changes = slices.Insert(described.Changes, 0, "dcid "+strings.Join(now.Command[1:], " "))
		}
		if len(described.Changes) == 0 {
			described.Changes = []string{"the same steps, computed or exported again"}
		}
		runs, before = append(runs, described), now
	}
	return runs
}
