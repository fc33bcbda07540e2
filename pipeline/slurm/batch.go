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

// The files in a batch's folder. Task N also has N.log, N.json and, once it has stored an item, N.stored.
const (
	batchFile    = "batch.json"
	manifestFile = "manifest.yaml"
	scriptFile   = "job.sh"
	// clusterFile names the cluster that took the job, unless that is the usual one.
	clusterFile = "cluster"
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

func (b *batch) write(s *store.Store, manifest []byte) error {
	b.dir = filepath.Join(s.JobsDir(), strings.ToLower(rand.Text()[:12]))
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if err := os.Mkdir(b.dir, 0o777); err != nil {
		return err
	}
	s.Share(b.dir)
	return errors.Join(b.writeFile(s, batchFile, data), b.writeFile(s, manifestFile, manifest), b.writeFile(s, scriptFile, []byte(script)))
}

func (b *batch) writeFile(s *store.Store, name string, data []byte) error {
	defer s.Share(filepath.Join(b.dir, name))
	return os.WriteFile(filepath.Join(b.dir, name), data, 0o666)
}

// usedClusters lists the clusters, but the usual one, that a study has been submitted to.
func usedClusters(s *store.Store, study store.Digest) (clusters []string) {
	entries, _ := os.ReadDir(s.JobsDir())
	for _, entry := range entries {
		dir := filepath.Join(s.JobsDir(), entry.Name())
		if name, err := os.ReadFile(filepath.Join(dir, clusterFile)); err == nil {
			if b, err := readBatch(dir); err == nil && b.Study == study {
				clusters = append(clusters, string(name))
			}
		}
	}
	return clusters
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

// The extensions of a task's files.
const logExtension, reportExtension, storedExtension = "log", "json", "stored"

func (b *batch) taskPath(task int, extension string) string {
	return filepath.Join(b.dir, fmt.Sprintf("%d.%s", task, extension))
}

func (b *batch) taskHas(task int, extension string) bool {
	_, err := os.Stat(b.taskPath(task, extension))
	return err == nil
}

// logTail quotes the end of a task's log.
func (b *batch) logTail(task int) string {
	const shown = 15
	path := b.taskPath(task, logExtension)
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
		if !b.taskHas(task, reportExtension) {
			return silent > 30*24*time.Hour
		}
	}
	return true
}

var taskFile = regexp.MustCompile(`^\d+\.(log|json|stored)$`)

func holdsOthersFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !taskFile.MatchString(entry.Name()) && !slices.Contains([]string{batchFile, manifestFile, scriptFile, clusterFile}, entry.Name())
	})
}
