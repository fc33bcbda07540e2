package artifact

import "github.com/dcid/dcid/pipeline"

// Maps show where in the images a signal is read.
type Maps struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Maps) Sort() pipeline.Sort { return whole(SortMaps) }

// RegionsFile ranks an atlas's regions by their shares of the mean map.
var RegionsFile = Records[Region]{"regions.parquet"}

// A Region is one label of an atlas.
type Region struct {
	Rank  int     `column:"rank"`
	Label int     `column:"label"`
	Name  string  `column:"region"`
	Share float64 `column:"share"`
	// SD is the share's standard deviation over the pooled fits, or NaN for one fit.
	SD float64 `column:"sd"`
	// Voxels is the region's mean size, in voxels of the images.
	Voxels float64 `column:"voxels"`
	// Density is its share of the map over its share of the image.
	Density float64 `column:"density"`
}

// Regions are in order of rank. There are none without an atlas.
func (m Maps) Regions() ([]Region, error) {
	if !m.Artifact().Has(RegionsFile.Name) {
		return nil, nil
	}
	return RegionsFile.read(m.Input)
}
