package inference

import (
	"errors"
	"fmt"
	"math"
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
	// scans is nil for arrays, and atlas without one.
	scans *artifact.Resampling
	atlas *atlasOverlay
	fits  []*mappedFit
	// maps has a value for each pixel of each of the rows.
	rows []int
	maps [][]float32
	// mean pools the fits' means.
	mean []float32
}

// heat is what a picture shows of a map: a plain gradient's magnitude, or else
// what moves the signal in the direction that it has gone.
func (m *saliencyMaps) heat(pixels []float32) []float32 {
	total := sum(pixels)
	heat := slices.Clone(pixels)
	for i, v := range heat {
		if m.plain && v < 0 || !m.plain && total < 0 {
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

// draw shows the first maps and the mean; for volumes, in the three planes through the mean's peak.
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
	if err := g.AddMean(m.set, m.averaged()); err != nil {
		return err
	}
	mean := m.smooth(m.mean)
	maps, peaks = append(maps, mean), append(peaks, sheet.Peak(mean))
	page := sheet.Sheet{Columns: g.Headings}
	addRows := func(label string) {
		page.Rows = append(page.Rows, g.Row(label, g.Floats), g.Overlays("map", maps, peaks))
	}
	if m.isVolume() {
		for axis, slice := range m.peakOf(mean) {
			g.Across, g.Offset = axis, slice-m.shape()[axis]/2
			addRows(m.sliceName(axis, slice))
		}
	} else {
		addRows("image")
	}
	return page.Write(job.Path(saliencyPicture))
}

// peakOf is the index of the middle of a volume's strongest patch, which one stray voxel is not.
func (m *saliencyMaps) peakOf(values []float32) [3]int {
	values, shape := m.smooth(m.smooth(values)), m.shape()
	at := max(slices.Index(values, slices.Max(values)), 0)
	return [3]int{at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2]}
}

// sliceName gives a scan's slice by its world coordinate, and an array's by its index.
func (m *saliencyMaps) sliceName(axis, slice int) string {
	if m.scans == nil {
		return fmt.Sprintf("%s %d", volume.Planes[axis], slice)
	}
	g := &m.scans.Grid
	return fmt.Sprintf("%c = %.4g mm", "xyz"[axis], math.Round(10*(g.Center[axis]+g.Voxel[axis]*(float64(slice)-float64(g.Shape[axis]-1)/2)))/10)
}

func (m *saliencyMaps) write(job *pipeline.Job) error {
	if m.scans != nil {
		return m.writeScans(job)
	}
	return m.writeArrays(job)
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
func (m *saliencyMaps) writeScans(job *pipeline.Job) error {
	overlay, err := m.scans.Overlays()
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
	return errors.Join(m.scans.WriteOnGrid(job.Path("mean.nii.gz"), m.mean), m.writeIndex(job, files))
}
