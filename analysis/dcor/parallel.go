package dcor

import (
	"context"
	"runtime"

	"github.com/dcid/dcid/internal/parallel"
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
	return parallel.For(ctx, o.threads(), n, func(thread, task int) error {
		run(thread, task)
		return nil
	})
}
