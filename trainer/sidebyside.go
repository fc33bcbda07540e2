package trainer

import (
	"context"
	"slices"
	"sync"

	"github.com/dcid/dcid/internal/parallel"
)

// fewestSharedThreads is the fewest threads that tasks share. Fewer serve one task well.
const fewestSharedThreads = 3

// SideBySide runs tasks 0 to n−1, each on a device like this one. One small network keeps only a few
// cores busy, so as many run at once as there are threads, or all where they can be stacked, but at most
// room(). They share the threads. The first failure ends the others' context, and is the error.
func (d *Device) SideBySide(ctx context.Context, n int, room func() int, do func(ctx context.Context, i int, d *Device) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	allowed := func() int {
		switch threads := d.threads(); {
		case d.widest > 1:
			return room()
		case threads < fewestSharedThreads:
			return 1
		default:
			return min(threads, room())
		}
	}
	var mu sync.Mutex
	var running []int
	change := func(to func() []int) {
		mu.Lock()
		defer mu.Unlock()
		running = to()
	}
	_ = parallel.Throttled(ctx, n, allowed, n, func(_, i int) error {
		change(func() []int { return append(running, i) })
		defer change(func() []int { return slices.DeleteFunc(running, func(other int) bool { return other == i }) })
		own, err := d.withThreads(func() int {
			mu.Lock()
			defer mu.Unlock()
			return max(1, (d.threads()+len(running)-1-slices.Index(running, i))/len(running))
		})
		if err == nil {
			defer own.Close()
			err = do(ctx, i, own)
		}
		if err != nil {
			fail(err)
		}
		return nil
	})
	return context.Cause(ctx)
}

// withThreads is a device on the same hardware that can run at the same time as this one. Close it.
func (d *Device) withThreads(threads func() int) (*Device, error) {
	if d.card == nil {
		return Open(d.name, threads)
	}
	own := *d
	own.threads, own.release = threads, func() {}
	return &own, nil
}
