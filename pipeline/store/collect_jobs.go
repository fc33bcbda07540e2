package store

import (
	"os"
	"time"
)

// sweepJobs adds the folders of ended cluster jobs to a collection, on the same
// terms as artifacts. They get what room the artifacts leave.
func (m *marker) sweepJobs(c *Collection) {
	if m.policy.JobEnded == nil {
		return
	}
	entries, _ := os.ReadDir(m.JobsDir()) // What cannot be read stays.
	for _, entry := range entries {
		dir := m.path(jobsDir, entry.Name())
		bytes, written := folderBytes(dir), lastWritten(dir)
		fits := m.policy.MaxBytes == nil || c.KeptBytes+bytes <= *m.policy.MaxBytes
		if m.allows(written) && fits || !m.policy.JobEnded(dir, m.age(written)) {
			c.KeptBytes += bytes
			continue
		}
		c.Jobs++
		c.FreedBytes += bytes
		c.paths = append(c.paths, dir)
	}
}

func lastWritten(dir string) (last time.Time) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
