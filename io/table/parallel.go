package table

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// eachInParallel calls do(0) … do(n−1) on all cores, and returns the error of
// the lowest index, so that a message does not depend on timing.
func eachInParallel(n int, do func(int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			defer recoverError(&errs[i])
			debug.SetPanicOnFault(true) // the work may read a mapped file
			errs[i] = do(i)
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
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
