package cpu

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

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
	present   atomic.Bool // whether a helper looks after them
	_         [cacheLine]byte
}

// A task does part i of a step.
type task func(w *worker, i int)

// A team runs a backend's tasks. Steps last microseconds, and so does the time between two executions, which is less
// than a thread takes to wake. So a helper spins, and ends only when it has had no task for a while.
type team struct {
	workers   []*worker
	helpers   sync.WaitGroup
	dismissed atomic.Bool

	task       task
	owners     atomic.Int64 // the workers that were given tasks: the first so many
	unfinished atomic.Int64
}

const longestIdle = time.Millisecond

// start gives each of so many threads so much scratch memory.
func (t *team) start(threads, scratch int) {
	if threads != len(t.workers) {
		t.stop()
		for len(t.workers) < threads {
			t.workers = append(t.workers, new(worker))
		}
		t.workers = t.workers[:threads]
	}
	for i, w := range t.workers {
		w.scratch = i * scratch
	}
}

// stop ends the helpers.
func (t *team) stop() {
	t.dismissed.Store(true)
	t.helpers.Wait()
	t.dismissed.Store(false)
}

// leader is the worker of the thread that runs the steps.
func (t *team) leader() *worker { return t.workers[0] }

// run does tasks 0 to n−1 and waits for them.
func (t *team) run(n int, do task) {
	if n == 1 || len(t.workers) == 1 {
		for i := range n {
			do(t.leader(), i)
		}
		return
	}
	t.task = do
	t.unfinished.Store(int64(n))
	owners := min(n, len(t.workers))
	t.owners.Store(int64(owners))
	for i, w := range t.workers[:owners] {
		from, to := share(n, owners, i)
		w.end = to
		w.unclaimed.Store(int64(to - from))
		if i > 0 && !w.present.Swap(true) {
			t.helpers.Go(func() { t.help(i) })
		}
	}
	t.work(0)
	spinWhile(func() bool { return t.unfinished.Load() > 0 }, math.MaxInt64)
}

// help does a worker's tasks. Any that come just as it leaves are done by the others.
func (t *team) help(i int) {
	w := t.workers[i]
	defer w.present.Store(false)
	for spinWhile(func() bool { return w.unclaimed.Load() <= 0 && !t.dismissed.Load() }, longestIdle) && !t.dismissed.Load() {
		t.work(i)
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

// spinWhile waits, now and then letting other goroutines run. It is false if it gave up after the limit.
func spinWhile(waiting func() bool, limit time.Duration) bool {
	var since time.Time
	for spins := 1; waiting(); spins++ {
		if spins%2048 != 0 {
			continue
		}
		if since.IsZero() {
			since = time.Now()
		} else if time.Since(since) > limit {
			return false
		}
		runtime.Gosched()
	}
	return true
}

// share is part i of n nearly equal parts of the numbers below total.
func share(total, n, i int) (from, to int) { return total * i / n, total * (i + 1) / n }
