package cli

import (
	"cmp"
	"runtime"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/machine"
)

// ballast is never touched, so it takes no memory itself. It lets as much garbage gather between collections.
var ballast []byte

// fitRuntime holds the whole process to the run's cores, also in the loops that know of no step. It then
// spaces out garbage collections, each of which stops all cores: a small heap would have hundreds a second.
func fitRuntime(e *pipeline.Engine) {
	// With one thread, a long step would hold up the heartbeat and the display.
	const fewest, garbagePerCore, shareOfMemory = 2, 8 << 20, 32
	cores := min(runtime.GOMAXPROCS(0), max(fewest, cmp.Or(e.Jobs, machine.Cores())))
	runtime.GOMAXPROCS(cores)
	ballast = make([]byte, min(int64(max(0, cores-fewest))*garbagePerCore, cmp.Or(e.Memory, machine.Memory())/shareOfMemory))
	runtime.KeepAlive(ballast)
}
