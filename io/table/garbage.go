package table

import (
	"runtime"
	"sync/atomic"
)

// A sweeper keeps the garbage of work on a large table's columns to a small part
// of the table. Left alone, Go's heap grows to twice what is in use. A collection
// is quick here, since columns of numbers hold no pointers.
type sweeper struct {
	every int64 // columns, or 0 for never
	done  atomic.Int64
}

func newSweeper(rows, columns int) *sweeper {
	const largeCells, leastCells, sweeps = 1 << 24, 1 << 17, 256
	if rows*columns < largeCells {
		return &sweeper{}
	}
	return &sweeper{every: int64(max(columns/sweeps, leastCells/rows, 1))}
}

// next notes that one more column is done.
func (s *sweeper) next() {
	if s.every > 0 && (s.done.Add(1)-1)%s.every == 0 {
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
