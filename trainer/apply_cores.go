package trainer

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/cpu"
	"github.com/dcid/dcid/trainer/nn"
)

const (
	// coreBatchValues is the size of a batch whose activations stay in one core's cache.
	coreBatchValues = 1 << 17
	// weightsPerValue is the most weights that are worth reading from memory for each value of a batch.
	weightsPerValue = 18
	// mostCoreBytes is the most memory that each core may take for itself.
	mostCoreBytes = 128 << 20
	// roundBatches is how many batches a core takes, on average, before the cores are counted again.
	roundBatches = 64
)

// coreBatch is the number of images that one core takes at once. Every batch reads all weights, so a large network gets more.
func (d *Device) coreBatch(set images.Set, w *nn.Weights) int {
	values := max(coreBatchValues, (w.Trained.Size()+w.Running.Size())/weightsPerValue)
	return min(max(1, values/array.Len(set.Shape())), d.inferenceBatch(set))
}

// byCore applies a function on the CPU backend. Each core reads its own small batches and takes them through the
// whole network, so that nothing passes between cores and none waits for another. All cores work together on the
// first batch, which packs the weights, and on every batch of a network whose activations are large.
type byCore struct {
	device   *Device
	weights  buffers
	compile  func(core *Device) (*applier, error)
	together *applier
	cores    []*coreApplier // nil until they are needed
	adding   sync.Mutex
}

type coreApplier struct {
	*applier
	loader loader
}

func (p *byCore) run(ctx context.Context, rows []int, emit func(results []float32) error) (err error) {
	if p.together, err = p.open(p.device.threads); err != nil {
		return err
	}
	defer p.close()
	if cpu.Memory(p.together.program, 1) > mostCoreBytes {
		large, err := p.compile(p.device)
		if err != nil {
			return err
		}
		defer large.program.Finalize()
		return large.run(ctx, p.weights, rows, emit)
	}
	size, columns := p.together.size, p.together.columns
	total := (len(rows) + size - 1) / size
	if err := p.together.run(ctx, p.weights, rows[:size], emit); err != nil {
		return err
	}
	// Each round's results are emitted while the next round runs.
	var done, spare []float32
	emitDone := func() error {
		if len(done) == 0 {
			return nil
		}
		return emit(done)
	}
	for first := 1; first < total; {
		cores := min(max(1, p.device.threads()), total-first)
		batches := min(total-first, cores*max(1, min(roundBatches, (1<<20)/(size*columns))))
		results := slices.Grow(spare[:0], batches*size*columns)[:batches*size*columns]
		round := p.start(ctx, cores, batches, func(core *coreApplier, i int) error {
			return core.do(p.weights, filledBatch(rows, size, first+i), results[i*size*columns:][:size*columns])
		})
		if err := cmp.Or(emitDone(), round.Wait()); err != nil {
			return err
		}
		done, spare = results[:min(batches*size, len(rows)-first*size)*columns], done
		first += batches
	}
	return emitDone()
}

// start shares out batches among so many cores. The first ones begin while the others' graphs are compiled.
func (p *byCore) start(ctx context.Context, cores, batches int, do func(core *coreApplier, i int) error) *errgroup.Group {
	p.cores = append(p.cores, make([]*coreApplier, max(0, cores-len(p.cores)))...)
	var next atomic.Int64
	var group errgroup.Group
	for c := range cores {
		group.Go(func() (err error) {
			if p.cores[c] == nil {
				p.adding.Lock()
				if int(next.Load()) < batches && ctx.Err() == nil {
					p.cores[c], err = p.newCore()
				}
				p.adding.Unlock()
			}
			for err == nil && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= batches {
					break
				}
				err = do(p.cores[c], i)
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	return &group
}

// open compiles the graph for one core, on a device of its own.
func (p *byCore) open(threads func() int) (*applier, error) {
	core, err := Open(p.device.name, threads)
	if err != nil {
		return nil, err
	}
	core.appliesBF16, core.backend.(*cpu.Backend).ForOneThread = p.device.appliesBF16, true
	a, err := p.compile(core)
	if err != nil {
		core.Close()
	}
	return a, err
}

func (p *byCore) newCore() (*coreApplier, error) {
	a, err := p.open(func() int { return 1 })
	if err != nil {
		return nil, err
	}
	cpu.Share(p.together.program, a.program)
	return &coreApplier{a, loader{feed: a.feed}}, nil
}

func (p *byCore) close() {
	p.together.program.Finalize()
	p.together.feed.device.Close()
	for _, core := range p.cores {
		if core != nil {
			core.feed.device.Close()
		}
	}
}

func (c *coreApplier) do(weights buffers, b batch, results []float32) error {
	ready := c.loader.load(b)
	defer ready.inputs.free()
	if ready.err != nil {
		return ready.err
	}
	return c.apply(weights, ready.inputs, results)
}
