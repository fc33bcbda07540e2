package artifact

import (
	"context"
	"errors"
	"image"
	"runtime"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/parallel"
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

const volumeRank = 4

// Preview samples the images evenly. It has none of pictures that are yet to be resized.
func (im Images) Preview() (Preview, error) {
	set, err := im.Open()
	if errors.Is(err, ErrNotResized) {
		return Preview{}, nil
	} else if err != nil {
		return Preview{}, err
	}
	defer set.Close()
	count := previewedPictures
	if len(set.Shape()) == volumeRank {
		count = previewedVolumes
	}
	rows := seq.Spread(set.Len(), count)
	views, err := viewsOf(set, rows)
	return Preview{seq.Pick(set.IDs, rows), views, set.Len()}, err
}

// viewsOf shows each image at its own contrast, and a volume in two planes.
func viewsOf(set images.Set, rows []int) ([][]image.Image, error) {
	const sagittal, axial = 0, 2
	stored, all := set.Type().Element(), make([][]image.Image, len(rows))
	// Each worker holds one image.
	held := make([][]float32, min(runtime.GOMAXPROCS(0), images.Holdable(set)))
	return all, parallel.For(context.Background(), len(held), len(rows), func(worker, i int) error {
		if held[worker] == nil {
			held[worker] = make([]float32, array.Len(set.Shape()))
		}
		values := held[worker]
		raw := array.AsBytes(values)
		if stored != array.Float32 {
			raw = make([]byte, len(values))
		}
		if err := set.Read(rows[i], raw); err != nil {
			return err
		}
		view := sheet.View{Shape: set.Shape(), High: images.PixelMax, Across: axial}
		if stored == array.Float32 {
			view.Low, view.High = sheet.Contrast(values)
		} else {
			array.Decode(values, raw, stored)
		}
		all[i] = []image.Image{view.Picture(values)}
		if len(set.Shape()) == volumeRank {
			view.Across = sagittal
			all[i] = append(all[i], view.Picture(values))
		}
		return nil
	})
}
