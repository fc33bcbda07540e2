package console

import (
	"encoding/json"
	"io"

	"github.com/dcid/dcid/pipeline"
)

// An Event is one line of progress for a program to read. docs/programs.md describes it.
type Event struct {
	// Event is "plan", "progress", "step", "message", "warning" or "error".
	Event   string         `json:"event"`
	Message string         `json:"message,omitempty"`
	Steps   int            `json:"steps,omitempty"`
	Step    string         `json:"step,omitempty"`
	State   pipeline.State `json:"state,omitempty"`
	Seconds float64        `json:"seconds,omitempty"`
	Done    int64          `json:"done,omitempty"`
	Total   int64          `json:"total,omitempty"`
	Unit    string         `json:"unit,omitempty"`
}

// Write writes the event as one line of JSON.
func (e Event) Write(w io.Writer) {
	_ = json.NewEncoder(w).Encode(e) // There is no one left to tell.
}

// NewEventDisplay starts a display that writes an [Event] on each line.
func NewEventDisplay(out io.Writer) *Display { return (&Display{out: out, events: true}).start() }

// Planned tells a program how many steps there are, cached or not.
func (d *Display) Planned(steps int) {
	if d.events {
		d.send(Event{Event: "plan", Steps: steps})
	}
}

func (d *Display) send(e Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e.Write(d.out)
}

func progressEvent(r pipeline.Reading) Event {
	return Event{Event: "progress", Step: r.Label, Message: describe(r), Seconds: r.Elapsed.Seconds(), Done: r.Done, Total: r.Total, Unit: r.Unit}
}
