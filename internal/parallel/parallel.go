// Package parallel runs the turns of a loop on several goroutines.
package parallel

import (
	"cmp"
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
// each call and every few milliseconds, and the answer must be at least 1.
func Throttled(ctx context.Context, workers int, allowed func() int, n int, do func(worker, i int) error) error {
	l := &loop{ctx: ctx, allowed: allowed, n: n, do: do, failedAt: n}
	if workers = min(workers, n); workers <= 1 {
		l.work(0)
	} else {
		l.lead(workers)
	}
	if cause := l.panicked.Load(); cause != nil {
		panic(*cause)
	}
	return cmp.Or(l.failure, ctx.Err())
}

type loop struct {
	ctx     context.Context
	allowed func() int
	n       int
	do      func(worker, i int) error

	next     atomic.Int64
	panicked atomic.Pointer[any]
	mu       sync.Mutex
	failedAt int
	failure  error
}

func (l *loop) unfinished() bool { return l.ctx.Err() == nil && l.next.Load() < int64(l.n) }

// lead starts workers as they are allowed, and waits for them. One that is not allowed has no goroutine.
func (l *loop) lead(workers int) {
	recount := time.NewTicker(10 * time.Millisecond)
	defer recount.Stop()
	busy, running, ended := make([]bool, workers), 0, make(chan int, workers)
	for {
		for worker := range min(workers, l.allowed()) {
			if !busy[worker] && l.unfinished() {
				busy[worker], running = true, running+1
				go func() {
					defer func() { ended <- worker }()
					l.work(worker)
				}()
			}
		}
		if running == 0 {
			return
		}
		select {
		case worker := <-ended:
			busy[worker], running = false, running-1
		case <-recount.C:
		}
	}
}

func (l *loop) work(worker int) {
	defer func() {
		if cause := recover(); cause != nil {
			l.next.Store(int64(l.n))
			l.panicked.Store(&cause)
		}
	}()
	for l.unfinished() && worker < l.allowed() {
		i := int(l.next.Add(1)) - 1
		if i >= l.n {
			return
		}
		if err := l.do(worker, i); err != nil {
			l.next.Store(int64(l.n))
			l.mu.Lock()
			if i < l.failedAt {
				l.failedAt, l.failure = i, err
			}
			l.mu.Unlock()
		}
	}
}
