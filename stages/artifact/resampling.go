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

// Overlays returns a function that saves values on the grid as a .nii.gz file that overlays
// the scan of an image, in that scan's own units and under its space code.
func (r *Resampling) Overlays() (func(path string, image int, values []float32) error, error) {
	t, err := table.ReadParquet(r.cohort.Artifact().Path(TransformsFile))
	used, usedErr := r.cohort.Table().Read()
	if err := errors.Join(err, usedErr); err != nil {
		return nil, err
	}
	matrix, err := t.Without("channel").Matrix()
	return func(path string, image int, values []float32) error {
		var pose volume.Affine
		for entry, x := range matrix.RawRowView(slices.Index(t.IDs(), used.IDs()[image])) {
			pose[entry/4][entry%4] = x
		}
		frame, err := Scans(r.cohort.Source()).Frame(r.Scans[image])
		if err != nil {
			return err
		}
		return WriteVolume(path, &volume.Volume{Lattice: r.Grid.Lattice().Moved(pose), Data: values}, frame)
	}, err
}
