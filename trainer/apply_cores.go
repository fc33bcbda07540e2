package trainer

import (
	"cmp"
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// coreBatchValues is the size of a batch whose activations stay in one core's cache.
	coreBatchValues = 1 << 17
	// roundBatches is how many batches a core takes, on average, before the cores are counted again.
	roundBatches = 64
)

// byCore applies a function to small images on the CPU backend. Each core reads
// its own small batches and takes them through the whole network, so that
// nothing passes between cores and none waits for another.
type byCore struct {
	device  *Device
	weights buffers
	compile func(core *Device) (*applier, error)
	cores   []*coreApplier
}

type coreApplier struct {
	*applier
	loader loader
}

func (p *byCore) addCore() error {
	core, err := Open(p.device.name, func() int { return 1 })
	if err != nil {
		return err
	}
	a, err := p.compile(core)
	if err != nil {
		core.Close()
		return err
	}
	p.cores = append(p.cores, &coreApplier{a, loader{feed: a.feed}})
	return nil
}

func (p *byCore) close() {
	for _, core := range p.cores {
		core.feed.device.Close()
	}
}

func (p *byCore) run(ctx context.Context, rows []int, size int, emit func(results []float32) error) error {
	var results []float32
	for first, total := 0, (len(rows)+size-1)/size; first < total; {
		cores := min(p.device.threads(), total-first)
		for len(p.cores) < cores {
			if err := p.addCore(); err != nil {
				return err
			}
		}
		columns := p.cores[0].columns
		batches := min(total-first, cores*max(1, min(roundBatches, (1<<20)/(size*columns))))
		if len(results) < batches*size*columns {
			results = make([]float32, batches*size*columns)
		}
		var next atomic.Int64
		var round errgroup.Group
		for _, core := range p.cores[:cores] {
			round.Go(func() (err error) {
				for i := int(next.Add(1)) - 1; i < batches && err == nil && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
					err = core.do(p.weights, filledBatch(rows, size, first+i), results[i*size*columns:][:size*columns])
				}
				return cmp.Or(err, ctx.Err())
			})
		}
		if err := round.Wait(); err != nil {
			return err
		}
		if err := emit(results[:min(batches*size, len(rows)-first*size)*columns]); err != nil {
			return err
		}
		first += batches
	}
	return nil
}

func (c *coreApplier) do(weights buffers, b batch, results []float32) error {
	ready := c.loader.load(b)
	defer ready.inputs.free()
	if ready.err != nil {
		return ready.err
	}
	return c.apply(weights, ready.inputs, results)
}
