package artifact

import (
	"context"
	"slices"

	"github.com/dcid/dcid/analysis/duplicates"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// Copies labels each row with an id, which rows share if their images are the
// same or nearly so. Files that are not yet of one shape must have the same bytes.
func (c Cohort) Copies(ctx context.Context, job *pipeline.Job) ([]string, error) {
	digests, err := c.unresized()
	if err != nil {
		return nil, err
	}
	if digests == nil {
		set, err := c.Images().Open()
		if err != nil {
			return nil, err
		}
		defer set.Close()
		return set.copies(ctx, job)
	}
	rows, err := c.Table().Read()
	if err != nil {
		return nil, err
	}
	return labelCopies(rows.IDs(), duplicates.Equal(digests)), nil
}

// unresized has the digest of each row's file, or is nil if the images can be opened.
func (c Cohort) unresized() (digests []string, err error) {
	if scans, ok := As[Scans](c.Input); ok {
		all, err := scans.Read()
		for _, scan := range all {
			digests = append(digests, scan.Voxels.String())
		}
		return digests, err
	}
	if pictures, ok := As[Pictures](c.Input); ok {
		files, err := pictures.Read()
		if err != nil || files.Unusable == "" {
			return nil, err
		}
		for _, digest := range files.Sources {
			digests = append(digests, digest.String())
		}
	}
	return digests, nil
}

// copiesVersion is that of the search for copies, whose result a split leaves for the trainings.
const copiesVersion = 1

func (set *ImageSet) copies(ctx context.Context, job *pipeline.Job) ([]string, error) {
	if set.index.Array == nil && set.index.Files == nil {
		return set.IDs, nil // Each built-in scene has factors of its own.
	}
	item, err := job.CommonItem("copies of images", copiesVersion, set.identity, asParquet(func() (*table.Table, error) {
		sketches, err := images.Sketches(ctx, set, job.Threads())
		if err != nil {
			return nil, err
		}
		sets, err := duplicates.Near(ctx, sketches, job.Threads())
		return table.New(table.Text(table.ID, labelCopies(set.IDs, sets))), err
	}))
	if err != nil {
		return nil, err
	}
	t, err := table.ReadParquet(item.Path)
	if err != nil {
		return nil, err
	}
	return t.IDs(), nil
}

// labelCopies gives the rows of each set the least of their ids, and any other row its own.
func labelCopies(ids []string, sets [][]int) []string {
	labels := slices.Clone(ids)
	for _, rows := range sets {
		least := slices.Min(seq.Pick(ids, rows))
		for _, row := range rows {
			labels[row] = least
		}
	}
	return labels
}
