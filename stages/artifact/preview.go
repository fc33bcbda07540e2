package artifact

import (
	"image"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// A preview has every scan of a small cohort, and a sample of pictures or of a large cohort.
const (
	previewedVolumes  = 210
	previewedPictures = 42
)

// A Preview is a few of an artifact's images.
type Preview struct {
	IDs []string
	// Views has one picture of a flat image, or some slices of a volume, for each id.
	Views [][]image.Image
	// Total is the number of images that there are.
	Total int
}

// Preview shows each image at its own contrast, and a volume in two planes.
func (im Images) Preview() (Preview, error) {
	const sagittal, axial, volumeRank = 0, 2, 4
	set, err := im.Open()
	if err != nil {
		return Preview{}, err
	}
	defer set.Close()
	preview, isVolume := Preview{Total: set.Len()}, len(set.Shape()) == volumeRank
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
			return Preview{}, err
		}
		view := sheet.View{Shape: set.Shape(), High: images.PixelMax, Across: axial}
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
