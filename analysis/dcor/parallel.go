package dcor

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

func (o Options) threads() int {
	if o.Threads > 0 {
		return o.Threads
	}
	return runtime.GOMAXPROCS(0)
}

func (o Options) advance(share float64) {
	if o.Progress != nil {
		o.Progress(share)
	}
}

// forEach runs tasks 0 to n−1 on the threads, which are numbered from 0 so that
// each can keep its own buffers. It stops early when ctx ends.
func (o Options) forEach(ctx context.Context, n int, run func(thread, task int)) error {
	var next atomic.Int64
	var group sync.WaitGroup
	for thread := range min(o.threads(), n) {
		group.Go(func() {
			for task := int(next.Add(1)) - 1; task < n && ctx.Err() == nil; task = int(next.Add(1)) - 1 {
				run(thread, task)
			}
		})
	}
	group.Wait()
	return ctx.Err()
}
