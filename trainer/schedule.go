package trainer

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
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

// batches returns the function that gives each step's batch. It is safe for concurrent use.
func (t *Training) batches() func(step int) batch {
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
	return func(step int) batch {
		rows := orderOf(step / steps)[step%steps*t.Batch:]
		if step%steps < steps-1 {
			rows = rows[:t.Batch]
		}
		return batch{
			rows: rows, augment: t.Augment, random: t.random(augmentStream, step),
			extra: stepControls(step, t.rateAt(step), t.Decay, float64(len(rows))/float64(t.fullBatch())),
		}
	}
}

func (t *Training) fullBatch() int { return min(t.Batch, len(t.Rows)) }
