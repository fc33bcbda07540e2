package artifact

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

const (
	// TransformsFile has a row for each scan and channel. The columns m11 to m34
	// are the matrix that maps the grid's world to the scan's, in mm.
	TransformsFile = "transforms.parquet"
	// TemplateFiles are the cohort's means.
	TemplateFiles = prepare.MeanName + "*" + volumeExtension

	volumeExtension = ".nii.gz"
	// frameFile holds the [nifti.Frame] of the grid's world.
	frameFile = "frame.json"
)

// A Resampling says how a cohort's images were made from its scans.
type Resampling struct {
	*prepare.Recipe
	// Scans has the scan of each image.
	Scans []Scan

	cohort Cohort
}

// WriteResampling stores the recipe, the frame of its world, and each id's poses beside the step's images.
func WriteResampling(job *pipeline.Job, recipe *prepare.Recipe, frame nifti.Frame, ids []string, poses [][]volume.Affine) error {
	for _, part := range recipe.Parts() {
		if err := WriteVolume(job.Path(part.Name+volumeExtension), &volume.Volume{Lattice: part.Lattice, Data: *part.Values}, frame); err != nil {
			return err
		}
	}
	var rows, channels []int
	for row, own := range poses {
		rows, channels = append(rows, slices.Repeat([]int{row}, len(own))...), append(channels, seq.From(1, len(own))...)
	}
	t := table.New(table.Text(table.ID, seq.Pick(ids, rows)), table.Int("channel", channels))
	for entry := range poseEntries {
		values := make([]float64, len(rows))
		for i, row := range rows {
			values[i] = poses[row][channels[i]-1][entry/4][entry%4]
		}
		t = t.With(table.Float64(poseColumn(entry), values))
	}
	return errors.Join(t.WriteParquet(job.Path(TransformsFile)), job.WriteJSON(frameFile, frame), Preprocessing{Scans: recipe}.Write(job))
}

const poseEntries = 12

func poseColumn(entry int) string { return fmt.Sprintf("m%d%d", entry/4+1, entry%4+1) }

// Resampling is how the images were made from scans, or nil if they were not.
func (c Cohort) Resampling() (*Resampling, error) {
	stored, err := c.Preprocessing()
	if err != nil || stored.Scans == nil {
		return nil, err
	}
	for _, part := range stored.Scans.Parts() {
		v, err := nifti.ReadVolume(c.Artifact().Path(part.Name + volumeExtension))
		if err != nil {
			return nil, err
		}
		*part.Values = v.Data
	}
	scans, scansErr := Scans(c.Source()).Read()
	all, allErr := c.Source().Table().Read()
	used, usedErr := c.Table().Read()
	if err := errors.Join(scansErr, allErr, usedErr); err != nil {
		return nil, err
	}
	return &Resampling{stored.Scans, seq.Pick(scans, table.Lookup(used.IDs(), all.IDs())), c}, nil
}

// WriteOnGrid saves values on the grid as a .nii.gz file that overlays the template, or the scans' common space.
func (r *Resampling) WriteOnGrid(path string, values []float32) error {
	var frame nifti.Frame
	if err := r.cohort.Artifact().ReadJSON(frameFile, &frame); err != nil {
		return err
	}
	return WriteVolume(path, &volume.Volume{Lattice: r.Grid.Lattice(), Data: values}, frame)
}

// HasWorldOf reports whether a volume that is not any one scan's can be laid on the grid: the grid
// is in a common space or a template's, or the volume was drawn on the grid or on the cohort's mean.
func (r *Resampling) HasWorldOf(l volume.Lattice) bool {
	return r.Grid.Space != nil || volume.SameBox(l, r.Grid.Lattice()) || len(r.Means) > 0 && volume.SameBox(l, r.Means[0].Lattice)
}

// Poses has, for each image, the map from the grid's world to that of its first scan.
func (r *Resampling) Poses() ([]volume.Affine, error) {
	t, err := table.ReadParquet(r.cohort.Artifact().Path(TransformsFile))
	used, usedErr := r.cohort.Table().Read()
	if err := errors.Join(err, usedErr); err != nil {
		return nil, err
	}
	firsts := make([]int, t.Len()/r.Channels())
	for i := range firsts {
		firsts[i] = i * r.Channels()
	}
	t = t.Take(firsts)
	matrix, err := t.Without("channel").Matrix()
	if err != nil {
		return nil, err
	}
	poses := make([]volume.Affine, used.Len())
	for image, row := range table.Lookup(used.IDs(), t.IDs()) {
		for entry, x := range matrix.RawRowView(row) {
			poses[image][entry/4][entry%4] = x
		}
	}
	return poses, nil
}

// Overlays returns a function that saves values on the grid as a .nii.gz file that overlays
// the scan of an image, in that scan's own units and under its space code.
func (r *Resampling) Overlays() (func(path string, image int, values []float32) error, error) {
	poses, err := r.Poses()
	return func(path string, image int, values []float32) error {
		frame, err := Scans(r.cohort.Source()).Frame(r.Scans[image])
		if err != nil {
			return err
		}
		return WriteVolume(path, &volume.Volume{Lattice: r.Grid.Lattice().Moved(poses[image]), Data: values}, frame)
	}, err
}
