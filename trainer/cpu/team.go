package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// An execution takes a few threads, and one more for each so much work. Any others would only wait at each step's end.
const (
	fewThreads = 4
	threadWork = 1 << 23 // multiply-adds
)

// A worker is one thread's state.
type worker struct {
	scratch int // the offset of its scratch memory from the first worker's
	chain   abi.Chain
	product abi.Product
	mix     abi.Mix
	code    []abi.Instruction
	ahead   lookahead
	queue   []abi.Product

	// Its own tasks are the unclaimed ones before end. They are consecutive, so
	// that it knows what to fetch ahead.
	_         [cacheLine]byte
	unclaimed atomic.Int64
	end       int
	_         [cacheLine]byte
}

// A task does part i of a step.
type task func(w *worker, i int)

// A team runs the tasks of one execution. Steps last microseconds, so between
// them the helpers spin; they end with the execution.
type team struct {
	workers []*worker
	threads int
	helpers sync.WaitGroup
	active  atomic.Bool

	task       task
	owners     atomic.Int64 // the workers that were given tasks: the first so many
	unfinished atomic.Int64
}

func (t *team) start(threads, scratch int) {
	for len(t.workers) < threads {
		t.workers = append(t.workers, new(worker))
	}
	t.threads = threads
	t.active.Store(true)
	for i, w := range t.workers[:threads] {
		w.scratch = i * scratch
		if i > 0 {
			t.helpers.Go(func() { t.help(i) })
		}
	}
}

func (t *team) stop() {
	t.active.Store(false)
	t.helpers.Wait()
}

// leader is the worker of the thread that runs the steps.
func (t *team) leader() *worker { return t.workers[0] }

// run does tasks 0 to n−1 and waits for them.
func (t *team) run(n int, do task) {
	if n == 1 || t.threads == 1 {
		for i := range n {
			do(t.leader(), i)
		}
		return
	}
	t.task = do
	t.unfinished.Store(int64(n))
	owners := min(n, t.threads)
	t.owners.Store(int64(owners))
	for i, w := range t.workers[:owners] {
		from, to := share(n, owners, i)
		w.end = to
		w.unclaimed.Store(int64(to - from))
	}
	t.work(0)
	spinWhile(func() bool { return t.unfinished.Load() > 0 })
}

func (t *team) help(i int) {
	for t.active.Load() {
		t.work(i)
		spinWhile(func() bool { return t.workers[i].unclaimed.Load() <= 0 && t.active.Load() })
	}
}

// work does worker i's tasks, then any that the others have not begun. A claim
// keeps run from returning, so task and end hold still.
func (t *team) work(i int) {
	owners := int(t.owners.Load())
	for offset := range owners {
		owner := t.workers[(i+offset)%owners]
		for owner.unclaimed.Load() > 0 {
			if left := owner.unclaimed.Add(-1); left >= 0 {
				t.task(t.workers[i], owner.end-1-int(left))
				t.unfinished.Add(-1)
			}
		}
	}
}

// spinWhile waits, now and then letting other goroutines run, such as the one that loads the next batch.
func spinWhile(waiting func() bool) {
	for spins := 1; waiting(); spins++ {
		if spins%2048 == 0 {
			runtime.Gosched()
		}
	}
}

// share is part i of n nearly equal parts of the numbers below total.
func share(total, n, i int) (from, to int) { return total * i / n, total * (i + 1) / n }
