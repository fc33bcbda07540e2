// Package parallel runs the turns of a loop on several goroutines.
package parallel

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// For calls do for i from 0 to n−1 on at most that many workers, which are
// numbered from 0 so that each can keep its own buffers. No call starts after one
// has failed or ctx has ended. Calls start in order, and the error is that of the
// lowest i, so it does not depend on timing. A call's panic is raised in the caller.
func For(ctx context.Context, workers, n int, do func(worker, i int) error) error {
	workers = max(workers, 1)
	return Throttled(ctx, workers, func() int { return workers }, n, do)
}

// Throttled is [For] with only the first allowed() workers at work. It asks before
// each call, and the answer must be at least 1.
func Throttled(ctx context.Context, workers int, allowed func() int, n int, do func(worker, i int) error) error {
	const idle = 10 * time.Millisecond
	var (
		next     atomic.Int64
		group    sync.WaitGroup
		mu       sync.Mutex
		failedAt = n
		failure  error
		panicked atomic.Pointer[any]
	)
	for worker := range min(workers, n) {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					next.Store(int64(n))
					panicked.Store(&cause)
				}
			}()
			for ctx.Err() == nil && next.Load() < int64(n) {
				if worker >= allowed() {
					time.Sleep(idle)
					continue
				}
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				if err := do(worker, i); err != nil {
					next.Store(int64(n))
					mu.Lock()
					if i < failedAt {
						failedAt, failure = i, err
					}
					mu.Unlock()
				}
			}
		})
	}
	group.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
	if failure != nil {
		return failure
	}
	return ctx.Err()
}
