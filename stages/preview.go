package stages

import (
	"image"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/report"
)

// A report shows every scan of a small cohort, and a sample of pictures or of a large cohort.
const (
	previewedVolumes  = 210
	previewedPictures = 42
)

// Preview shows each image at its own contrast, and a volume in two planes.
func (exportsImages) Preview(a *pipeline.Artifact) (report.Preview, error) {
	const sagittal, volumeRank = 0, 4
	set, err := openImages(a)
	if err != nil {
		return report.Preview{}, err
	}
	defer set.Close()
	preview, isVolume := report.Preview{Total: set.Len()}, len(set.Shape()) == volumeRank
	count := previewedPictures
	if isVolume {
		count = previewedVolumes
	}
	for _, row := range thin(allRows(set.Len()), count) {
		g, err := newGallery(set, []int{row})
		if err != nil {
			return report.Preview{}, err
		}
		views := []image.Image{g.Picture(g.Image(0))}
		if isVolume {
			g.Across = sagittal
			views = append(views, g.Picture(g.Image(0)))
		}
		preview.IDs, preview.Views = append(preview.IDs, set.IDs[row]), append(preview.Views, views)
	}
	return preview, nil
}
