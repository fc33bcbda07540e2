package table

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// isLarge reports whether a table's memory is worth some time to save.
func isLarge(rows, columns int) bool { return rows*columns >= 1<<24 }

// A sweeper keeps the garbage of work on a large table's columns to a small part
// of the table. Left alone, Go's heap grows to twice what is in use. A collection
// costs as much as there is text, since columns of numbers hold no pointers, and waits for that much more garbage.
type sweeper struct {
	budget uint64        // bytes to allocate between collections, or 0 for any
	last   atomic.Uint64 // the bytes allocated by the last
}

func newSweeper(rows, columns int) *sweeper {
	const cellsPerByte = 4
	if !isLarge(rows, columns) {
		return &sweeper{}
	}
	s := &sweeper{budget: uint64(rows * columns / cellsPerByte)}
	allocated, _ := heapBytes()
	s.last.Store(allocated)
	return s
}

// heapBytes gives all that was ever allocated, and what a collection has to search for pointers.
func heapBytes() (allocated, scanned uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}

// next is called after each column or batch.
func (s *sweeper) next() {
	if s.budget == 0 {
		return
	}
	now, scanned := heapBytes()
	if last := s.last.Load(); now >= last+s.budget+scanned && s.last.CompareAndSwap(last, now) {
		runtime.GC()
	}
}

// Replace puts what change makes of each column in its place, and lets the old one
// go at once, so that a large table is never in memory twice. It is for a table
// that no one else has yet. The new columns keep their names, and have one length.
func (t *Table) Replace(change func(Column) Column) {
	sweeper := newSweeper(t.Len(), len(t.columns))
	for i, c := range t.columns {
		t.columns[i] = change(c)
		sweeper.next()
	}
}

// Keep is [Table.Take] in place, on the terms of [Table.Replace].
func (t *Table) Keep(rows []int) {
	same := len(rows) == t.Len()
	for i := 0; same && i < len(rows); i++ {
		same = rows[i] == i
	}
	if !same {
		t.Replace(func(c Column) Column { return c.Take(rows) })
	}
}

// Visit calls see for each column in turn, without letting its garbage pile up.
func (t *Table) Visit(see func(Column)) {
	sweeper := newSweeper(t.Len(), len(t.columns))
	for _, c := range t.columns {
		see(c)
		sweeper.next()
	}
}
