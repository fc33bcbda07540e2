package trainer

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/nn"
)

// Data is images with some numbers for each, such as its target.
type Data struct {
	Images images.Set
	// Values has Columns numbers for each image of the set, row by row.
	Values  []float32
	Columns int
}

// With adds columns after those that there are. values has them for each image, row by row.
func (d Data) With(values []float32) Data {
	n := d.Images.Len()
	columns := len(values) / n
	wider := Data{Images: d.Images, Columns: d.Columns + columns, Values: make([]float32, 0, len(d.Values)+len(values))}
	for row := range n {
		wider.Values = append(append(wider.Values, d.Values[row*d.Columns:][:d.Columns]...), values[row*columns:][:columns]...)
	}
	return wider
}

// A batch is the rows of one execution, and how to present them.
type batch struct {
	rows    []int
	augment Augmentation
	random  *rand.Rand // for augment
	extra   []float32  // if any, a last input
}

// A feed turns batches into a graph's inputs.
type feed struct {
	Data
	device   *Device
	resident *resident // nil unless the images are kept on the device
}

// smallBatch is the most values in a batch whose step takes a GPU about a millisecond, and little memory.
const smallBatch = 1 << 22

func (f *feed) large(n int) bool { return n*array.Len(f.Images.Shape()) > smallBatch }

// execute runs a program on batches of n images. It may write over the inputs that are donated.
func (f *feed) execute(program compute.Executable, n int, inputs buffers, donated []bool) (buffers, error) {
	if f.device.gpu {
		defer f.device.card.enter(f.large(n))()
	}
	outputs, err := program.Execute(inputs, donated, f.device.number)
	if err != nil {
		return nil, plain(err)
	}
	return outputs, nil
}

func (f *feed) dtype() dtypes.DType {
	if f.Images.Type() == images.Uint8 {
		return dtypes.Uint8
	}
	return dtypes.Float32
}

// parameters makes the graph's next inputs a batch of n. values is nil if the data has none.
func (f *feed) parameters(g *graph.Graph, n int) (x, values *nn.Node) {
	x = graph.Parameter(g, "images", nn.BatchShape(f.dtype(), n, f.Images.Shape()))
	if x.DType() == dtypes.Uint8 {
		x = graph.AddScalar(graph.MulScalar(graph.ConvertDType(x, dtypes.Float32), 1.0/images.PixelMax), images.Black)
	}
	if f.Columns > 0 {
		values = graph.Reshape(vectorParameter(g, "values", n*f.Columns), n, f.Columns)
	}
	return x, values
}

// A loaded is a batch on the device, or why it is not.
type loaded struct {
	batch
	inputs buffers
	err    error
}

// load yields batches from to to−1 in order. It frees each one's inputs afterwards, and stops after an error.
func (f *feed) load(ctx context.Context, from, to int, batchAt func(i int) batch) iter.Seq2[int, loaded] {
	return func(yield func(int, loaded) bool) {
		l := &loader{feed: f}
		take := func(i int) loaded { return l.load(batchAt(i)) }
		if from < to && f.loadsAhead(len(batchAt(from).rows)) {
			var stop func()
			take, stop = f.loadAhead(from, to, batchAt)
			defer stop()
		}
		for i := from; i < to; i++ {
			next := take(i)
			if next.err == nil {
				next.err = ctx.Err()
			}
			more := yield(i, next) && next.err == nil
			next.inputs.free()
			if !more {
				return
			}
		}
	}
}

// loadsAhead says whether batches of n images are read beside the step before. On the CPU backend a small one is
// better read by the threads that will convolve it, into their own caches. Large ones may have to wait for a disk.
func (f *feed) loadsAhead(n int) bool { return f.device.backend.Name() != "cpu" || f.large(n) }

// loadAhead prepares batches while earlier ones are in use. They must be taken in order.
func (f *feed) loadAhead(from, to int, batchAt func(i int) batch) (take func(i int) loaded, stop func()) {
	var loaders sync.WaitGroup
	done := make(chan struct{})
	lanes := make([]chan loaded, f.loaders())
	for lane := range lanes {
		lanes[lane] = make(chan loaded)
		loaders.Go(func() {
			l := loader{feed: f, ahead: true}
			for i := from + lane; i < to; i += len(lanes) {
				next := l.load(batchAt(i))
				select {
				case lanes[lane] <- next:
				case <-done:
					next.inputs.free()
					return
				}
			}
		})
	}
	return func(i int) loaded { return <-lanes[(i-from)%len(lanes)] }, func() {
		close(done)
		loaders.Wait()
	}
}

// inBatches loads the rows in order, in batches of a size that is at most their
// number. A short last batch is filled with the first rows.
func (f *feed) inBatches(ctx context.Context, rows []int, size int) iter.Seq2[int, loaded] {
	return f.load(ctx, 0, (len(rows)+size-1)/size, func(i int) batch { return filledBatch(rows, size, i) })
}

func filledBatch(rows []int, size, i int) batch {
	own := rows[i*size : min((i+1)*size, len(rows))]
	return batch{rows: slices.Concat(own, rows[:size-len(own)])}
}

const mostLoaders = 8

// loaders is how many batches are prepared at once. A GPU consumes them faster than one core loads them.
func (f *feed) loaders() int {
	if f.device.gpu {
		return min(mostLoaders, f.device.threads()+1)
	}
	return cpuLoaders(f.device.threads())
}

// cpuLoaders allows for one core loading batches about as fast as six train a small network.
func cpuLoaders(threads int) int { return min(mostLoaders, 1+threads/6) }
