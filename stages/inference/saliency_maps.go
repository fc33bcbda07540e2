package inference

import (
	"errors"
	"net/url"
	"slices"

	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/gallery"
)

const (
	saliencyPicture = "saliency.png"
	// mapsFile has the id of each row that has a map, and the file that it is in.
	mapsFile = "maps.parquet"
	// mapsArray has the maps of pictures and arrays, in the order of mapsFile.
	mapsArray = "maps.npy"
)

// saliencyMaps are the results of a saliency stage.
type saliencyMaps struct {
	set   *artifact.ImageSet
	plain bool
	// maps has a value for each pixel of each of the rows.
	rows []int
	maps [][]float32
	// mean is over the averaged rows.
	averaged []int
	mean     []float32
}

// heat is what a picture shows of a map: a plain gradient's magnitude, or else
// what moves the signal in the direction that it has gone.
func (m *saliencyMaps) heat(pixels []float32) []float32 {
	var sum float32
	for _, v := range pixels {
		sum += v
	}
	heat := slices.Clone(pixels)
	for i, v := range heat {
		if m.plain && v < 0 || !m.plain && sum < 0 {
			heat[i] = -v
		}
	}
	return heat
}

// shape is a map's: an image's without its channels.
func (m *saliencyMaps) shape() []int { return m.set.Shape()[:len(m.set.Shape())-1] }

func (m *saliencyMaps) isVolume() bool { return len(m.shape()) == len(volume.Planes) }

// smooth blurs a volume's map, since one slice of it would show mostly the pattern of the network's strides.
func (m *saliencyMaps) smooth(values []float32) []float32 {
	if m.isVolume() {
		return sheet.Blur(values, m.shape())
	}
	return values
}

// draw shows the first maps and the mean; for volumes, in all three planes.
func (m *saliencyMaps) draw(job *pipeline.Job) error {
	g, err := gallery.New(m.set, m.rows[:min(len(m.rows), gallery.Size)])
	if err != nil {
		return err
	}
	var maps [][]float32
	for i := range g.Len() {
		maps = append(maps, m.smooth(m.heat(m.maps[i])))
	}
	// The rows' maps have one scale, so that a row with little of the signal shows little.
	peaks := slices.Repeat([]float32{sheet.Peak(slices.Concat(maps...))}, len(maps))
	if err := g.AddMean(m.set, m.averaged); err != nil {
		return err
	}
	mean := m.smooth(m.mean)
	maps, peaks = append(maps, mean), append(peaks, sheet.Peak(mean))
	page := sheet.Sheet{Columns: g.Headings}
	views := []string{"image"}
	if m.isVolume() {
		views = volume.Planes[:]
	}
	for g.Across = range len(views) {
		page.Rows = append(page.Rows, g.Row(views[g.Across], g.Floats), g.Overlays("map", maps, peaks))
	}
	return page.Write(job.Path(saliencyPicture))
}

func (m *saliencyMaps) writeIndex(job *pipeline.Job, files []string) error {
	return table.New(table.Text(table.ID, seq.Pick(m.set.IDs, m.rows)), table.Text("file", files)).WriteParquet(job.Path(mapsFile))
}

func (m *saliencyMaps) writeArrays(job *pipeline.Job) error {
	shape := m.shape()
	return errors.Join(artifact.WriteFloats(job.Path("mean.npy"), shape, m.mean),
		artifact.WriteFloats(job.Path(mapsArray), append([]int{len(m.rows)}, shape...), slices.Concat(m.maps...)),
		m.writeIndex(job, slices.Repeat([]string{mapsArray}, len(m.rows))))
}

// writeScans puts each map where its scan's image was taken from.
func (m *saliencyMaps) writeScans(job *pipeline.Job, scans *artifact.Resampling) error {
	overlay, err := scans.Overlays()
	if err != nil {
		return err
	}
	files := make([]string, len(m.rows))
	for i, row := range m.rows {
		files[i] = "map_" + url.QueryEscape(m.set.IDs[row]) + ".nii.gz"
		if err := overlay(job.Path(files[i]), row, m.maps[i]); err != nil {
			return err
		}
	}
	return errors.Join(scans.WriteOnGrid(job.Path("mean.nii.gz"), m.mean), m.writeIndex(job, files))
}
