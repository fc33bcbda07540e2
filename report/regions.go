package report

import (
	"math"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// regions draws the regions that hold most of a map, for a few cells.
func (b *builder) regions(o pipeline.Output) (figures []figure) {
	const mostRegions = 15
	for _, cell := range seq.Thin(o.Cells, mostPanels) {
		all, err := view[artifact.Maps](cell).Regions()
		if !b.ok(err) || all == nil {
			continue
		}
		bars := &series{color: blue}
		var names []string
		for _, r := range all[:min(len(all), mostRegions)] {
			names, bars.estimates = append(names, r.Name), append(bars.estimates, estimate{r.Share, r.Share - r.SD, r.Share + r.SD})
		}
		caption := "Each region's share of the mean map."
		if !math.IsNaN(all[0].SD) {
			caption += " The lines are standard deviations over the fits."
		}
		caption = captioned(cellLabel(o, cell), caption) + sampled(len(names), len(all), "regions")
		figures = append(figures, b.intervalFigure(o.Stage+"-regions", caption, "share", names, true, bars))
	}
	return figures
}
