package trainer_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

func TestTasksShareTheThreadsWithinTheirRoom(t *testing.T) {
	for _, c := range []struct{ threads, room, atOnce int }{{2, 9, 1}, {16, 9, 3}, {16, 1, 1}} {
		var begun, counted sync.WaitGroup
		var threads atomic.Int64
		begun.Add(c.atOnce)
		counted.Add(c.atOnce)
		err := traintest.Open(t, "cpu", c.threads).SideBySide(t.Context(), 3, func() int { return c.room }, func(_ context.Context, i int, d *trainer.Device) error {
			if i < c.atOnce {
				begun.Done()
				begun.Wait()
				threads.Add(int64(d.Threads()))
				counted.Done()
				counted.Wait()
			}
			return nil
		})
		if err != nil || threads.Load() != int64(c.threads) {
			t.Errorf("%+v: the tasks have %d threads, and the error %v", c, threads.Load(), err)
		}
	}
}

func TestAFailureEndsTheTasksBesideIt(t *testing.T) {
	failure := errors.New("broken")
	err := traintest.Open(t, "cpu", 4).SideBySide(t.Context(), 3, func() int { return 3 }, func(ctx context.Context, i int, _ *trainer.Device) error {
		if i == 2 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
}
