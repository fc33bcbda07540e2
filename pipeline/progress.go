package pipeline

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// UnitBytes is the unit of work that is counted in bytes.
const UnitBytes = "bytes"

// An Observer is told what the engine is doing, from any goroutine.
type Observer interface {
	// Begin and End bracket a piece of work, whose progress can be read in between.
	Begin(*Progress)
	End(*Progress)
	// Finished tells of a step that was due and has run, has failed, or has turned
	// out to be cached after all.
	Finished(*Step)
}

// Begin starts a piece of work for the observer. The caller must End it.
func (e *Engine) Begin(label string) *Progress {
	p := &Progress{label: label, observer: e.Observer, since: time.Now()}
	if e.Observer != nil {
		e.Observer.Begin(p)
	}
	return p
}

// Finished tells the observer of a step.
func (e *Engine) Finished(step *Step) {
	if e.Observer != nil {
		e.Observer.Finished(step)
	}
}

// Progress counts work, for a bar with its rate and the time left. It is safe
// for concurrent use.
type Progress struct {
	label         string
	observer      Observer
	done, skipped atomic.Int64

	mu           sync.Mutex
	total        int64
	unit, status string
	since        time.Time
}

// A Reading is the state of a [Progress] at one moment.
type Reading struct {
	Label, Unit, Status string
	// Total is 0 when the work is not counted.
	Done, Total int64
	Elapsed     time.Duration
	// Rate, in units a second, and Left are 0 until some work is done.
	Rate float64
	Left time.Duration
}

// Reset starts the count again, towards a total.
func (p *Progress) Reset(total int64, unit string) *Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total, p.unit, p.status, p.since = total, unit, "", time.Now()
	p.done.Store(0)
	p.skipped.Store(0)
	return p
}

// Add counts n more units as done.
func (p *Progress) Add(n int64) { p.done.Add(n) }

// AddShare counts a share of the total as done.
func (p *Progress) AddShare(share float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Add(int64(math.Round(share * float64(p.total))))
}

// Skip counts n units that an earlier attempt did, which say nothing of the rate.
func (p *Progress) Skip(n int64) { p.skipped.Add(n) }

// Statusf sets a few words to show beside the bar, such as the latest loss.
func (p *Progress) Statusf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = fmt.Sprintf(format, args...)
}

// End ends what [Engine.Begin] began. A stage need not call it.
func (p *Progress) End() {
	if p.observer != nil {
		p.observer.End(p)
	}
}

// Read takes a reading.
func (p *Progress) Read() Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	done := p.done.Load()
	r := Reading{Label: p.label, Unit: p.unit, Status: p.status, Done: done + p.skipped.Load(), Total: p.total, Elapsed: time.Since(p.since)}
	if done > 0 && r.Elapsed > 0 {
		r.Rate = float64(done) / r.Elapsed.Seconds()
		r.Left = time.Duration(float64(max(r.Total-r.Done, 0)) / r.Rate * float64(time.Second))
	}
	return r
}
