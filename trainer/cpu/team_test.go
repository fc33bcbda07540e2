package cpu

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Helpers outlive a step, so they must follow a change in the number of threads, and come back after they have left.
func TestEveryTaskIsDoneOnceByAPresentWorker(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var team team
		defer team.stop()
		for range 6 {
			threads := rapid.IntRange(1, 4).Draw(t, "threads")
			team.start(threads, 1)
			done := make([]int, rapid.IntRange(0, 40).Draw(t, "tasks"))
			team.run(len(done), func(w *worker, i int) {
				if w.scratch < threads {
					done[i]++
				}
			})
			if slices.ContainsFunc(done, func(times int) bool { return times != 1 }) {
				t.Fatalf("on %d threads the tasks were done %v times", threads, done)
			}
			if rapid.IntRange(0, 9).Draw(t, "pause") == 0 {
				time.Sleep(2 * longestIdle)
			}
		}
	})
}

func TestIdleHelpersEnd(t *testing.T) {
	var team team
	team.start(3, 0)
	team.run(3, func(*worker, int) {})
	team.helpers.Wait()
	if slices.ContainsFunc(team.workers, func(w *worker) bool { return w.present.Load() }) {
		t.Error("a helper that has ended still counts as present")
	}
}
