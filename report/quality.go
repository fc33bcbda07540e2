package report

import (
	"fmt"
	"html/template"
	"math"

	"github.com/dcid/dcid/stages/artifact"
)

// The most flagged scans that are listed, and that are also shown.
const (
	mostFlagged = 500
	mostViewed  = 60
)

// flaggedScans are the scans that failed their check, in any stage.
type flaggedScans struct {
	Heading, Note string
	Items         []flaggedScan
}

type flaggedScan struct {
	ID, Reason, Detail string
	Source             template.URL
}

// flagged pools the stages and the cells of a sweep, which mostly flag the same scans.
func (b *builder) flagged() *flaggedScans {
	var all []artifact.Flagged
	seen, read := map[[2]string]bool{}, map[string]bool{}
	for _, o := range b.outputs {
		for _, cell := range o.Cells {
			cohort, ok := artifact.As[artifact.Cohort](cell.Artifact.Input())
			if !ok || read[cell.Artifact.Path("")] {
				continue
			}
			read[cell.Artifact.Path("")] = true
			scans, err := cohort.Flagged(mostViewed)
			b.ok(err)
			for _, scan := range scans {
				if key := [2]string{scan.ID, scan.Reason}; !seen[key] {
					seen[key], all = true, append(all, scan)
				}
			}
		}
	}
	if all == nil {
		return nil
	}
	f := &flaggedScans{
		Heading: fmt.Sprint("Flagged scans: ", len(all)),
		Note:    "Each is shown as a network would have seen it. To use one all the same, name it in downsample's keep." + sampled(min(len(all), mostFlagged), len(all), "scans"),
	}
	for i, scan := range all[:min(len(all), mostFlagged)] {
		item := flaggedScan{ID: scan.ID, Reason: scan.Reason, Detail: "left out"}
		if scan.Kept {
			item.Detail = "kept"
		}
		if !math.IsNaN(scan.Score) {
			item.Detail += fmt.Sprintf("; score %.2f", scan.Score)
		}
		if scan.Views != nil && i < mostViewed {
			source, err := thumbnailURL(scan.Views)
			b.ok(err)
			item.Source = source
		}
		f.Items = append(f.Items, item)
	}
	return f
}
