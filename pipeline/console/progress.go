// Package console shows a run to a person: its progress, its plan and its results.
package console

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/dcid/dcid/pipeline"
)

const (
	// refreshEvery is the pause between redraws. Work that ends sooner gets no bar.
	refreshEvery = 150 * time.Millisecond
	// Off a terminal, the pause between lines about unfinished work grows from the
	// first of these to the second.
	firstReport, slowestReport = 10 * time.Second, 10 * time.Minute
	barSteps                   = 1000
)

// A Display is a [pipeline.Observer] that draws bars on a terminal, and writes
// plain lines elsewhere. The caller must Close it.
type Display struct {
	mu               sync.Mutex
	out              io.Writer
	terminal, events bool
	// bars is made with the first bar.
	bars   *mpb.Progress
	active []*activity

	stop    chan struct{}
	ticking sync.WaitGroup
}

type activity struct {
	progress *pipeline.Progress
	// shown is when it last had a line, or else began.
	began, shown time.Time
	bar          *mpb.Bar
}

// NewDisplay starts a display on out.
func NewDisplay(out io.Writer) *Display {
	f, isFile := out.(*os.File)
	return (&Display{out: out, terminal: isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"}).start()
}

func (d *Display) start() *Display {
	d.stop = make(chan struct{})
	d.ticking.Go(func() {
		for {
			select {
			case <-d.stop:
				return
			case <-time.After(refreshEvery):
				d.refresh()
			}
		}
	})
	return d
}

// Close takes the bars away.
func (d *Display) Close() {
	close(d.stop)
	d.ticking.Wait()
	for len(d.active) > 0 {
		d.End(d.active[0].progress)
	}
	if d.bars != nil {
		d.bars.Wait()
	}
}

// Begin starts to follow a piece of work.
func (d *Display) Begin(p *pipeline.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active = append(d.active, &activity{progress: p, began: time.Now(), shown: time.Now()})
}

// End stops following a piece of work.
func (d *Display) End(p *pipeline.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active = slices.DeleteFunc(d.active, func(a *activity) bool {
		if a.progress == p && a.bar != nil {
			a.bar.Abort(true)
		}
		return a.progress == p
	})
}

// Finished writes a line about a step.
func (d *Display) Finished(step *pipeline.Step) {
	if d.events {
		e := Event{Event: "step", Step: step.String(), State: step.State}
		if step.State == pipeline.Ran {
			e.Seconds = step.Record.Origin.Seconds
		}
		d.send(e)
		return
	}
	line := fmt.Sprintf("%-6s %s", step.State, step)
	if step.State == pipeline.Ran {
		origin := step.Record.Origin
		details := []string{Duration(time.Duration(origin.Seconds * float64(time.Second)))}
		if backend := origin.Notes["backend"]; backend != "" {
			details = append(details, "backend "+backend)
		}
		line += " (" + strings.Join(details, ", ") + ")"
	}
	d.Println(line)
}

// Println writes a line above the bars.
func (d *Display) Println(line string) {
	if d.events {
		d.send(Event{Event: "message", Message: line})
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bars != nil {
		fmt.Fprintln(d.bars, printable(line))
	} else {
		fmt.Fprintln(d.out, printable(line))
	}
}

func (d *Display) refresh() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range d.active {
		switch waited := time.Since(a.shown); {
		case d.events:
			if waited > refreshEvery {
				progressEvent(a.progress.Read()).Write(d.out)
			}
		case d.terminal && waited > refreshEvery:
			d.draw(a)
		case !d.terminal && waited > min(max(time.Since(a.began)/5, firstReport), slowestReport):
			reading := a.progress.Read()
			fmt.Fprintf(d.out, "       %s: %s\n", printable(reading.Label), describe(reading))
			a.shown = time.Now()
		}
	}
}

func (d *Display) draw(a *activity) {
	if d.bars == nil {
		d.bars = mpb.New(mpb.WithOutput(d.out), mpb.WithWidth(22), mpb.WithRefreshRate(refreshEvery), mpb.WithAutoRefresh())
	}
	reading := a.progress.Read()
	if a.bar == nil {
		// One step more than is ever reached keeps the bar until the work ends.
		a.bar = d.bars.AddBar(barSteps+1,
			mpb.PrependDecorators(decor.Name(printable(reading.Label), decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return describe(a.progress.Read()) })))
	}
	if reading.Total > 0 {
		a.bar.SetCurrent(int64(barSteps * min(float64(reading.Done)/float64(reading.Total), 1)))
	}
}

func describe(r pipeline.Reading) string {
	parts := []string{Duration(r.Elapsed)}
	if r.Total > 0 {
		parts[0] = fmt.Sprintf("%.0f%%", 100*min(float64(r.Done)/float64(r.Total), 1))
	}
	if r.Total > 0 && r.Rate > 0 && r.Unit != "" {
		parts = append(parts, rate(r.Rate, r.Unit), Duration(r.Left)+" left")
	}
	if r.Status != "" {
		parts = append(parts, printable(r.Status))
	}
	return strings.Join(parts, ", ")
}

func rate(perSecond float64, unit string) string {
	switch {
	case unit == pipeline.UnitBytes:
		return humanize.Bytes(uint64(perSecond)) + "/s"
	case perSecond < 10:
		return fmt.Sprintf("%.2g %s/s", perSecond, unit)
	}
	return humanize.Comma(int64(perSecond)) + " " + unit + "/s"
}

// Duration writes a time span with two or three digits that matter.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
