package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// Guard turns a panic into an error, so that other steps go on and the user
// gets one line. With DCID_DEBUG set, the error holds the stack.
func Guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			first, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
			err = fmt.Errorf("a fault in dcid at %s: %s; please report it, with DCID_DEBUG=1 for details", panicSite(), first)
			if os.Getenv("DCID_DEBUG") != "" {
				err = fmt.Errorf("%v\n%s", cause, debug.Stack())
			}
		}
	}()
	return call()
}

func panicSite() string {
	callers := make([]uintptr, 32)
	const skip = 3 // Callers, this function and Guard's deferred one
	frames := runtime.CallersFrames(callers[:runtime.Callers(skip, callers)])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
}
