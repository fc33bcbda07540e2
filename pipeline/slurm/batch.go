package slurm

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dcid/dcid/pipeline/store"
)

// The files in a batch's folder. Task N also has N.log and N.json.
const (
	batchFile    = "batch.json"
	manifestFile = "manifest.yaml"
	scriptFile   = "job.sh"
)

// A batch is one job array: a folder in the store, written before the array is
// submitted under the folder's name. So the queue alone tells what is under way.
type batch struct {
	// Study is the same for all runs of the same steps.
	Study   store.Digest `json:"study"`
	Name    string       `json:"name"`
	Backend string       `json:"backend"`
	// Tasks holds the recipes of each task's steps.
	Tasks [][]store.Key `json:"tasks"`

	dir string
}

func (b *batch) id() string { return filepath.Base(b.dir) }

func (b *batch) write(jobsDir string, manifest []byte) error {
	b.dir = filepath.Join(jobsDir, strings.ToLower(rand.Text()[:12]))
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if err := os.Mkdir(b.dir, 0o777); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(b.dir, batchFile), data, 0o666),
		os.WriteFile(filepath.Join(b.dir, manifestFile), manifest, 0o666),
		os.WriteFile(filepath.Join(b.dir, scriptFile), []byte(script), 0o666))
}

func readBatch(dir string) (*batch, error) {
	b := &batch{dir: dir}
	return b, readJSON(filepath.Join(dir, batchFile), b)
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// A report is what a task leaves when it was not cut short.
type report struct {
	// Failed has the cause for each step that failed.
	Failed map[store.Key]string `json:"failed"`
	// Done lists the steps that are in the store. The others lacked an input.
	Done []store.Key `json:"done"`
}

func (b *batch) reportPath(task int) string {
	return filepath.Join(b.dir, fmt.Sprintf("%d.json", task))
}

// logTail quotes the end of a task's log.
func (b *batch) logTail(task int) string {
	const shown = 15
	path := filepath.Join(b.dir, fmt.Sprintf("%d.log", task))
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprintf("there is no log at %s; the nodes must see the store and dcid at the same paths as here", path)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return fmt.Sprintf("%s ends:\n    %s", path, strings.Join(lines[max(len(lines)-shown, 0):], "\n    "))
}

// Ended reports whether the job array that has this folder in the store is over.
// Another user's may be hidden from squeue, so it goes by the tasks' reports. A
// task that was cancelled leaves none, and is given up after a month of silence. A
// folder with a file that dcid did not write never ends.
func Ended(dir string, silent time.Duration) bool {
	b, err := readBatch(dir)
	if err != nil || holdsOthersFiles(dir) {
		return false
	}
	for task := range b.Tasks {
		if _, err := os.Stat(b.reportPath(task)); err != nil {
			return silent > 30*24*time.Hour
		}
	}
	return true
}

var taskFile = regexp.MustCompile(`^\d+\.(log|json)$`)

func holdsOthersFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !taskFile.MatchString(entry.Name()) && !slices.Contains([]string{batchFile, manifestFile, scriptFile}, entry.Name())
	})
}
