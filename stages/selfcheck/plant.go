// Package selfcheck holds the kinds that try a study on a user's own images, with factors that are known.
package selfcheck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/plant"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Plant is the kind plant.
var Plant = pipeline.Kind{
	Name: "plant", Version: 1, Settings: &planting{},
	Help: "Changes images by known factors, which it adds to their table as z1, z2, …, with noise1 and noise2, which change nothing. " +
		"All are independent and standard normal.",
	Makes:   []string{artifact.SortTable, artifact.SortImages},
	Exports: []string{artifact.TableFile, artifact.ImagesExport, placesFile.Name},
}

const (
	mostFactors = 32
	// meanImages is how many images the foreground is found from.
	meanImages = 256
)

var noiseColumns = []string{"noise1", "noise2"}

var placesFile = artifact.Records[place]{Name: "places.parquet"}

// A place is where a factor acts, in voxels from 0 along the images' axes.
type place struct {
	Factor string  `column:"factor"`
	Change string  `column:"change"`
	X      float64 `column:"x"`
	Y      float64 `column:"y"`
	Z      float64 `column:"z"`
	Radius float64 `column:"radius"`
}

type planting struct {
	Data     artifact.Cohort `yaml:"data" help:"the images, on one grid"`
	Factors  []string        `yaml:"factors" default:"3" length:"1-32" help:"a number of local swellings, or a list of changes: swelling and brightness are local, and stretch, turn and gain global"`
	Strength float64         `yaml:"strength" default:"1" min:"0" max:"3" help:"scales every change; at 1, a factor of 1 swells or brightens its place by 20%, stretches by 4%, turns by 6° or gains 10%"`
	Seed     int64           `yaml:"seed" default:"1" help:"the seed of the places and of the factors' values"`
	artifact.ExportsImages

	changes []plant.Change
}

func (s *planting) Check(c *pipeline.Check) error {
	if err := s.Data.Images().CheckGrid("data"); err != nil {
		return err
	}
	if err := s.checkFactors(); err != nil {
		return err
	}
	columns := s.Data.Table().Columns()
	for _, name := range s.columns() {
		if slices.Contains(columns, name) {
			return pipeline.Errorf("data", "the table has a column %s already, which a planted factor would hide; load the images without it", name)
		}
	}
	artifact.DescribeTable(c, slices.Concat(columns, s.columns()), s.Data.Table().Rows())
	artifact.DescribeImages(c, s.Data.Images().Shape())
	return nil
}

func (s *planting) checkFactors() error {
	if count, err := strconv.Atoi(s.Factors[0]); err == nil && len(s.Factors) == 1 {
		if count < 1 || count > mostFactors {
			return pipeline.Errorf("factors", "must be from 1 to %d, not %d", mostFactors, count)
		}
		s.Factors = slices.Repeat([]string{string(plant.Swelling)}, count)
	}
	var names []string
	for _, change := range plant.Changes {
		names = append(names, string(change))
	}
	counts, axes := map[plant.Change]int{}, len(s.Data.Images().Shape())-1
	for i, name := range s.Factors {
		s.Factors[i] = strings.ToLower(name)
		change := plant.Change(s.Factors[i])
		if !slices.Contains(plant.Changes, change) {
			return pipeline.Unknown("factors", "change", name, names)
		}
		if counts[change]++; counts[change] > change.Most(axes) {
			return pipeline.Errorf("factors", "at most %d can be %s, since more could not be told apart in %dD images", change.Most(axes), change, axes)
		}
		s.changes = append(s.changes, change)
	}
	return nil
}

// columns names the noise first, so that a further factor leaves the other values as they are.
func (s *planting) columns() []string {
	names := slices.Clone(noiseColumns)
	for i := range s.changes {
		names = append(names, fmt.Sprint("z", i+1))
	}
	return names
}

func (s *planting) Run(ctx context.Context, job *pipeline.Job) error {
	t, err := s.Data.Table().ReadAll()
	if err != nil {
		return err
	}
	set, err := s.Data.Images().Open()
	if err != nil {
		return err
	}
	defer set.Close()
	mean, err := meanImage(set)
	if err != nil {
		return err
	}
	planter, names := plant.New(mean, set.Shape(), s.changes, s.Strength, uint64(s.Seed)), s.columns()
	values := make([][]float64, set.Len())
	for row, id := range set.IDs {
		values[row] = plant.Draw(uint64(s.Seed), id, len(names))
	}
	for i, c := range table.FromRows(slices.Concat(values...), len(names), "", table.Float64) {
		t = t.With(c.Renamed(names[i]))
	}
	index := &artifact.ImageIndex{Channels: images.ChannelsLast}
	key := fmt.Sprint(s.Data.Artifact().Digest(), s.changes, s.Strength, s.Seed)
	item, err := job.Item(key, func(w io.Writer) error { return artifact.WriteStack(ctx, job, w, planted(set, planter, values)) })
	if err != nil {
		return err
	}
	index.Array = &item.Digest
	job.Summarize("images", set.Len(), "factors", strings.Join(s.Factors, ", "))
	return errors.Join(index.Write(job, t), placesFile.Write(job, places(planter, len(set.Shape())-1)...))
}

// meanImage averages a sample that does not depend on the order of the rows.
func meanImage(set *artifact.ImageSet) ([]float32, error) {
	rows := seq.UpTo(set.Len())
	slices.SortFunc(rows, func(a, b int) int { return strings.Compare(set.IDs[a], set.IDs[b]) })
	mean := images.NewRunningMean(array.Len(set.Shape()))
	for _, row := range seq.Thin(rows, meanImages) {
		image, err := images.Load(set, []int{row})
		if err != nil {
			return nil, err
		}
		mean.Add(image.Values)
	}
	return mean.Values(), nil
}

// planted changes the images as they are read. Pixels stay pixels.
func planted(set images.Set, planter *plant.Planter, values [][]float64) *images.Stack {
	return &images.Stack{Len: set.Len(), Shape: set.Shape(), Type: set.Type().Element(), Read: func(row int, dst []byte) error {
		image, err := images.Load(set, []int{row})
		if err != nil {
			return err
		}
		changed := make([]float32, len(image.Values))
		planter.Apply(changed, image.Values, values[row][len(noiseColumns):])
		if set.Type() == images.Float32 {
			copy(dst, array.AsBytes(changed))
			return nil
		}
		for i, v := range changed {
			dst[i] = uint8(max(0, min(images.PixelMax, images.ToPixel(v))) + 0.5)
		}
		return nil
	}}
}

func places(planter *plant.Planter, axes int) (all []place) {
	for i, f := range planter.Factors {
		volume := 1.0
		for _, radius := range f.Radius[:axes] {
			volume *= radius
		}
		all = append(all, place{fmt.Sprint("z", i+1), string(f.Change), f.Center[0], f.Center[1], f.Center[2], math.Pow(volume, 1/float64(axes))})
	}
	return all
}
