package trainer

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/dcid/dcid/io/array"
)

// The random streams that a seed gives. Each is known from its number alone,
// so a resumed training draws what an unbroken one would.
const (
	weightStream = iota << 56
	orderStream
	augmentStream
)

func (t *Training) random(stream uint64, number int) *rand.Rand {
	return rand.New(rand.NewPCG(t.Seed, stream|uint64(number)))
}

// stepsPerEpoch counts a short last batch, unless it is a single row: batch norm
// needs two, so that row joins the batch before it.
func (t *Training) stepsPerEpoch() int { return max(1, (len(t.Rows)+t.Batch-2)/t.Batch) }

// rateAt is the learning rate of a step. One cycle is PyTorch's: along cosines,
// up from 1/25 of the rate for 30% of the steps, then down to almost nothing.
func (t *Training) rateAt(step int) float64 {
	if !t.OneCycle {
		return t.Rate
	}
	const rise, first, last = 0.3, 1.0 / 25, 1e-4 / 25
	between := func(from, to, along float64) float64 { return to + (from-to)*(1+math.Cos(math.Pi*along))/2 }
	at := (float64(step) + 0.5) / float64(t.Epochs*t.stepsPerEpoch())
	if at < rise {
		return t.Rate * between(first, 1, at/rise)
	}
	return t.Rate * between(1, last, (at-rise)/(1-rise))
}

// TotalRate is about the sum of all steps' learning rates. Weight decay divides a
// weight by e to the power of Decay times this.
func (t *Training) TotalRate() float64 {
	total := t.Rate * float64(t.Epochs*t.stepsPerEpoch())
	if t.OneCycle {
		return total / 2
	}
	return total
}

// batches cuts each epoch into bursts of steps. It returns the range of those
// that are left from the first step on, and a function, safe for concurrent
// use, that gives each one's rows and controls.
func (t *Training) batches(first, burst int) (from, to int, batchAt func(i int) batch) {
	var mu sync.Mutex
	orders := map[int][]int{}
	orderOf := func(epoch int) []int {
		mu.Lock()
		defer mu.Unlock()
		if orders[epoch] == nil {
			rows := slices.Clone(t.Rows)
			t.random(orderStream, epoch).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			orders[epoch] = rows
			delete(orders, epoch-2)
		}
		return orders[epoch]
	}
	steps := t.stepsPerEpoch()
	bursts := (steps + burst - 1) / burst
	burstOf := func(step int) int { return step/steps*bursts + step%steps/burst }
	return burstOf(first), t.Epochs * bursts, func(i int) batch {
		epoch := i / bursts
		from, to := max(i%bursts*burst, first-epoch*steps), min((i%bursts+1)*burst, steps)
		b := batch{rows: orderOf(epoch)[from*t.Batch:], augment: t.Augment, random: t.random(augmentStream, epoch*steps+from)}
		if to < steps {
			b.rows = b.rows[:(to-from)*t.Batch]
		}
		for k := range to - from {
			step, fraction := epoch*steps+from+k, float64(len(b.rows)-k*t.Batch)/float64(t.fullBatch())
			b.extra = append(b.extra, stepControls(step, t.rateAt(step), t.Decay, fraction)...)
		}
		return b
	}
}

// burst is the number of steps in one execution. The host waits for each
// execution, which leaves a GPU idle if steps are short; a longer program pays
// for its compilation only if they are many.
func (t *Training) burst(d *Device) int {
	if d.gpu && t.Batch*array.Len(t.Data.Images.Shape()) <= smallBatch && t.Epochs*t.stepsPerEpoch() >= 2000 {
		return 8
	}
	return 1
}

func (t *Training) fullBatch() int { return min(t.Batch, len(t.Rows)) }
