package table

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/dcid/dcid/internal/parallel"
)

// eachInParallel is a parallel loop on all cores, whose panics become errors.
func eachInParallel(n int, do func(int) error) error {
	return parallel.For(context.Background(), runtime.GOMAXPROCS(0), n, func(_, i int) (err error) {
		defer recoverError(&err)
		debug.SetPanicOnFault(true) // the work may read a mapped file
		return do(i)
	})
}

// recoverError turns a panic into an error: the Arrow library panics on
// damaged files and on failed writes.
func recoverError(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fmt.Errorf("the data is damaged (%w)", cause)
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("%v", cause)
	}
}

// workers is how many columns to lay out at once: so few that their copies are a small part of the table.
func (t *Table) workers() int { return min(runtime.GOMAXPROCS(0), 1+len(t.columns)/16) }
