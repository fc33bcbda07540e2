package inference

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/atlas"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/io/lut"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/load"
)

// checkAtlas reads the names and one atlas, so that a wrong file is found before any training.
func (s *saliency) checkAtlas(c *pipeline.Check) (err error) {
	if s.atlases, err = load.CheckRowFiles(c, "atlas", s.Atlas, s.Data.Table().Columns()); err != nil {
		return err
	}
	if s.atlases == nil {
		if s.Names.Path != "" {
			return pipeline.Errorf("names", "are those of an atlas's regions; give `atlas` too")
		}
		return nil
	}
	if s.Names.Path != "" {
		if s.names, err = lut.Read(s.Names.Path); err != nil {
			return pipeline.Errorf("names", "%w", err)
		}
	}
	if _, err := readAtlas(context.Background(), s.atlases.First(), s.plannedShapes()); err != nil {
		return pipeline.Errorf("atlas", "%w", err)
	}
	return nil
}

// plannedShapes lists the images' spatial shape and those that they were resized from. It is nil for scans.
func (s *saliency) plannedShapes() (shapes [][]int) {
	for data := s.Data; data.Given(); data = data.Source() {
		shape := data.Images().Shape()
		if data.Is(artifact.SortScans) {
			return nil
		}
		shapes = append(shapes, shape[:len(shape)-1])
	}
	return shapes
}

// stretchedShapes lists the images' spatial shape, and those that they were stretched from whole.
func (s *saliency) stretchedShapes(own []int) ([][]int, error) {
	shapes := [][]int{own}
	for data := s.Data; ; data = data.Source() {
		p, err := data.Preprocessing()
		if err != nil || p.Arrays == nil || p.Arrays.Aspect != "" {
			return shapes, err
		}
		shapes = append(shapes, p.Arrays.From[:len(own)])
	}
}

// readAtlas gives the labels in the scans' world. An array's must have one of the shapes, and lie on the unit cube.
func readAtlas(ctx context.Context, files nifti.Files, shapes [][]int) (labels *volume.Volume, err error) {
	if shapes != nil {
		labels, err = readLabelArray(ctx, files, shapes)
	} else if labels, err = new(nifti.Reader).Volume(files); err == nil {
		labels.Lattice = labels.Flattened()
	}
	if err != nil {
		return nil, err
	}
	if err := atlas.CheckLabels(labels.Data); err != nil {
		return nil, fmt.Errorf("%s: %w", files.Voxels, err)
	}
	return labels, nil
}

// readLabelArray takes a NIfTI file's voxels by their indices, as nibabel gives them.
func readLabelArray(ctx context.Context, files nifti.Files, shapes [][]int) (*volume.Volume, error) {
	fits := func(shape []int) bool {
		return slices.ContainsFunc(shapes, func(s []int) bool { return slices.Equal(s, shape) || len(s) == len(shape) && s[0] == 0 })
	}
	misfit := func(shape []int) error {
		return fmt.Errorf("%s has the shape %s, and the images %s; give a label for each of their pixels", files.Voxels, array.FormatShape(shape), array.FormatShape(shapes[0]))
	}
	if h, err := nifti.ReadHeader(files); err == nil {
		if !fits(h.Shape) {
			return nil, misfit(h.Shape)
		}
		v, err := new(nifti.Reader).Volume(files)
		if err != nil {
			return nil, err
		}
		return &volume.Volume{Lattice: atlas.UnitCube(h.Shape).Transposed(), Data: v.Data}, nil
	}
	file, err := arrayfile.Open(files.Voxels)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored, err := arrayfile.Pick(file, "", func(a *array.Array) bool { return a.Type.Numeric() && len(a.Shape) > 1 }, "atlas", "labels")
	if err != nil {
		return nil, arrayfile.InFile(files.Voxels, err)
	}
	if !fits(stored.Shape) {
		return nil, misfit(stored.Shape)
	}
	values, err := array.Values[float32](ctx, stored)
	return &volume.Volume{Lattice: atlas.UnitCube(stored.Shape), Data: values}, err
}

// An atlasOverlay lays maps over the atlas.
type atlasOverlay struct {
	// grid is where a map's values lie, in the common atlas's world.
	grid   volume.Lattice
	common *volume.Volume

	// With an atlas for each row, poses maps the grid's world to each one's, or is nil for arrays.
	files []nifti.Files
	poses []volume.Affine
	read  func(nifti.Files) (*volume.Volume, error)
}

// openAtlas gives nil without an atlas. It lists the rows that lack their own.
func (s *saliency) openAtlas(ctx context.Context, m *saliencyMaps) (o *atlasOverlay, lacking []int, err error) {
	if s.atlases == nil {
		return nil, nil, nil
	}
	var shapes [][]int
	o = &atlasOverlay{grid: atlas.UnitCube(m.shape()), read: func(files nifti.Files) (*volume.Volume, error) { return readAtlas(ctx, files, shapes) }}
	if m.scans != nil {
		o.grid = m.scans.Grid.Lattice()
	} else if shapes, err = s.stretchedShapes(m.shape()); err != nil {
		return nil, nil, err
	}
	t, err := s.Data.Table().ReadAll()
	if err != nil {
		return nil, nil, err
	}
	if o.files, lacking, err = s.atlases.Match(t); err != nil {
		return nil, nil, err
	}
	if !s.atlases.Own() {
		return o, nil, o.setCommon(m.scans)
	}
	if m.scans != nil {
		o.poses, err = m.scans.Poses()
	}
	return o, lacking, err
}

// setCommon refuses an atlas that is in another world than the images.
func (o *atlasOverlay) setCommon(scans *artifact.Resampling) (err error) {
	if o.common, err = o.read(o.files[0]); err != nil {
		return pipeline.Errorf("atlas", "%w", err)
	}
	if scans != nil && !scans.HasWorldOf(o.common.Lattice) {
		return pipeline.Errorf("atlas", "the scans share no standard space, so one atlas has no place among them; "+
			"give downsample the atlas's `template`, or give each scan its own atlas by a pattern with {id}")
	}
	if _, err := o.sum(0, make([]float32, o.grid.Len())); err != nil {
		return pipeline.Errorf("atlas", "%w; it must be in their space", err)
	}
	return nil
}

// sum totals a map over a row's atlas.
func (o *atlasOverlay) sum(row int, values []float32) (_ atlas.Totals, err error) {
	labels, grid := o.common, o.grid
	if labels == nil {
		if labels, err = o.read(o.files[row]); err != nil {
			return nil, err
		}
	}
	if o.poses != nil {
		grid = grid.Moved(o.poses[row])
	}
	totals, err := atlas.Sum(&volume.Volume{Lattice: grid, Data: values}, labels)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.files[row].Voxels, err)
	}
	return totals, nil
}

// nameRegions gives each region its name, or else its number.
func (s *saliency) nameRegions(job *pipeline.Job, regions []artifact.Region) {
	var unnamed []string
	for i := range regions {
		r := &regions[i]
		if r.Name = s.names[r.Label]; r.Name == "" {
			r.Name = fmt.Sprint(r.Label)
			unnamed = append(unnamed, r.Name)
		}
	}
	if s.names != nil && unnamed != nil {
		job.Warnf("%d of the atlas's %d labels have no name: %s", len(unnamed), len(regions), artifact.SomeOf(unnamed))
	}
}
