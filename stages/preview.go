package stages

import (
	"image"

	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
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
	const sagittal, axial, volumeRank = 0, 2, 4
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
	stored, values := set.Type().Element(), make([]float32, array.Len(set.Shape()))
	raw := array.AsBytes(values)
	if stored != array.Float32 {
		raw = make([]byte, len(values))
	}
	for _, row := range seq.Spread(set.Len(), count) {
		if err := set.Read(row, raw); err != nil {
			return report.Preview{}, err
		}
		view := sheet.View{Shape: set.Shape(), High: 255, Across: axial}
		if stored == array.Float32 {
			view.Low, view.High = sheet.Contrast(values)
		} else {
			array.Decode(values, raw, stored)
		}
		views := []image.Image{view.Picture(values)}
		if isVolume {
			view.Across = sagittal
			views = append(views, view.Picture(values))
		}
		preview.IDs, preview.Views = append(preview.IDs, set.IDs[row]), append(preview.Views, views)
	}
	return preview, nil
}
