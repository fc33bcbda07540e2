// Package cpu is a GoMLX backend tuned for training convolutional networks on a processor.
//
// It keeps few tensors in memory. An elementwise result is not stored but
// computed again, in cache, by each convolution that reads it, and the sums
// that batch norm needs are taken from a convolution's tiles as they are
// finished. What remains gets a place in one arena when the graph is compiled.
//
// Work is cut into tasks by shape alone, and partial sums are added in a fixed
// order, so results do not depend on the number of threads. As in XLA, a fused
// bfloat16 value is rounded only where it is stored or multiplied.
package cpu

import (
	"fmt"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/notimplemented"

	"github.com/dcid/dcid/trainer/cpu/kernel"
)

// Backend runs one graph at a time, and all its graphs share one arena. Use a
// Backend for each network that trains at once.
type Backend struct {
	notimplemented.Backend
	kernels *kernel.Set
	threads func() int
	// ForOneThread cuts graphs into as few tiles as the cache allows, and not into enough for many threads.
	ForOneThread bool
	spare        spareMemory

	running   sync.Mutex // guards the fields below
	arena     []byte
	team      team
	finalized bool
}

// InstructionSets names the kernels that this processor can run, the fastest first.
func InstructionSets() (names []string) {
	for _, set := range kernel.Available() {
		names = append(names, set.Name)
	}
	return names
}

// New returns a backend with the kernels of one of InstructionSets, or of the
// fastest if the name is empty. Each execution uses as many threads as the
// function then returns.
func New(instructionSet string, threads func() int) (*Backend, error) {
	for _, set := range kernel.Available() {
		if instructionSet == "" || instructionSet == set.Name {
			return &Backend{kernels: set, threads: threads}, nil
		}
	}
	return nil, fmt.Errorf("this processor cannot run the kernels %q; it can run %s",
		instructionSet, strings.Join(InstructionSets(), ", "))
}

// Name is "cpu".
func (b *Backend) Name() string { return "cpu" }

// String is the name with the instruction set.
func (b *Backend) String() string { return "cpu:" + b.kernels.Name }

// Description is the same as String.
func (b *Backend) Description() string { return b.String() }

// NumDevices is 1.
func (b *Backend) NumDevices() int { return 1 }

// DeviceDescription is the same as String.
func (b *Backend) DeviceDescription(compute.DeviceNum) string { return b.String() }

// Capabilities lists the types. It lists no fused op, so GoMLX builds those from plain ones.
func (b *Backend) Capabilities() compute.Capabilities {
	return compute.Capabilities{DTypes: map[dtypes.DType]bool{
		dtypes.Float32: true, dtypes.Uint8: true, dtypes.Bool: true, dtypes.BFloat16: b.kernels.BF16,
	}}
}

// Each does tasks 0 to n−1 on the threads of the last execution. A thread's share of them is its share of a batch,
// so an image that is read here is in the cache of the core that convolves it.
func (b *Backend) Each(n int, do func(i int)) {
	b.running.Lock()
	defer b.running.Unlock()
	if threads := max(1, b.threads()); len(b.team.workers) == 0 || len(b.team.workers) > threads {
		b.team.start(threads, 0)
	}
	b.team.run(n, func(_ *worker, i int) { do(i) })
}

// Finalize frees the arena.
func (b *Backend) Finalize() {
	b.running.Lock()
	defer b.running.Unlock()
	b.team.stop()
	freeArena(b.arena)
	b.arena, b.finalized = nil, true
}

// IsFinalized says whether Finalize was called.
func (b *Backend) IsFinalized() bool {
	b.running.Lock()
	defer b.running.Unlock()
	return b.finalized
}

// lacks is the error for something that this backend does not do.
func lacks(format string, args ...any) error {
	return fmt.Errorf("the cpu backend lacks %s: %w", fmt.Sprintf(format, args...), compute.ErrNotImplemented)
}
