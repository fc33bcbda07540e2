package report

import (
	"fmt"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

// labeller names the cells of a sweep, by the axes on which they differ.
func labeller(o pipeline.Output) func(pipeline.Cell) string {
	var axes []int
	for i := range o.Axes {
		if varies(o, i) {
			axes = append(axes, i)
		}
	}
	return func(cell pipeline.Cell) string {
		words := make([]string, len(axes))
		for i, axis := range axes {
			words[i] = fmt.Sprintf("%s=%v", o.Axes[axis], cell.Values[axis].Value)
		}
		return strings.Join(words, ", ")
	}
}

func cellLabel(o pipeline.Output, cell pipeline.Cell) string { return labeller(o)(cell) }

func varies(o pipeline.Output, axis int) bool {
	for _, cell := range o.Cells {
		if cell.Values[axis].Value != o.Cells[0].Values[axis].Value {
			return true
		}
	}
	return false
}

// captioned puts a cell's label, if it has one, before a caption.
func captioned(label, caption string) string {
	if label == "" {
		return caption
	}
	return label + ". " + caption
}

// sampled says how many of some things are shown, if not all.
func sampled(shown, total int, things string) string {
	if shown == total {
		return ""
	}
	return fmt.Sprintf(" Shown: %d of %d %s.", shown, total, things)
}
