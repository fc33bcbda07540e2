package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/console"
)

var progressFormats = []string{"text", "json"}

// A progressFormat is how progress, warnings and errors go to standard error.
type progressFormat string

// messages is the value of --progress, which every verb has.
var messages = progressFormat(progressFormats[0])

func (f *progressFormat) String() string { return string(*f) }
func (f *progressFormat) Type() string   { return "format" }

func (f *progressFormat) Set(value string) error {
	if !slices.Contains(progressFormats, value) {
		return fmt.Errorf("choose from %s", strings.Join(progressFormats, ", "))
	}
	*f = progressFormat(value)
	return nil
}

func (f progressFormat) isJSON() bool { return f == "json" }

func (f progressFormat) display() *console.Display {
	if f.isJSON() {
		return console.NewEventDisplay(os.Stderr)
	}
	return console.NewDisplay(os.Stderr)
}

func (f progressFormat) tell(event, prefix string, texts ...string) {
	for _, text := range texts {
		if f.isJSON() {
			console.Event{Event: event, Message: text}.Write(os.Stderr)
		} else {
			console.Lines(os.Stderr, prefix+text)
		}
	}
}

func (f progressFormat) note(texts ...string) { f.tell("message", "", texts...) }
func (f progressFormat) warn(texts ...string) { f.tell("warning", "warning: ", texts...) }
