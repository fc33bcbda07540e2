package artifact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

// ImagesExport is all images in one array, in the order of the table's rows. See [ExportsImages].
const ImagesExport = "images.npy"

const (
	imageIndexFile = "images.json"
	imagesPart     = "images"
)

// Images are pictures or volumes of one shape, with their ids. The step depends
// on those alone, and on the columns that it uses through [Images.Table].
type Images struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Images) Sort() pipeline.Sort {
	return pipeline.Sort{Accepts: []string{SortImages}, Reads: []string{idsPart, imagesPart}}
}

type imagesDescription struct{ shape []int }

// DescribeImages gives one image's spatial axes, then its channels. An axis of 0
// is not known yet. The kind describes its table too.
func DescribeImages(c *pipeline.Check, shape []int) { pipeline.Describe(c, imagesDescription{shape}) }

type zScoredUnasked bool

// DescribeZScoredUnasked says that each image is z-scored, because the manifest does not say otherwise.
func DescribeZScoredUnasked(c *pipeline.Check) { pipeline.Describe(c, zScoredUnasked(true)) }

// Table has a row for each image.
func (im Images) Table() Table { return Table(im) }

// Shape is what [DescribeImages] gave, or nil for scans that are not yet on one grid.
func (im Images) Shape() []int { return pipeline.Described[imagesDescription](im.Input).shape }

// CheckGrid blames a setting for scans that are not yet on one grid.
func (im Images) CheckGrid(setting string) error {
	if im.Is(SortScans) {
		return pipeline.Errorf(setting, "the scans are not yet on one grid; read them through a downsample stage")
	}
	return nil
}

// Digest is the hash of the images, whatever their ids and columns.
func (im Images) Digest() pipeline.Digest {
	digest, _ := im.Artifact().Part(imagesPart)
	return digest
}

// An ImageIndex says where an artifact's images are: in one array, in a file
// each, or else nowhere, because they are the built-in scenes. The digests are
// those of [pipeline.Job.Item].
type ImageIndex struct {
	images.Layout
	Array *pipeline.Digest  `json:"array,omitempty"`
	Files []pipeline.Digest `json:"files,omitempty"`
	// Pictures is set by the step that loads picture files, which may have no array.
	Pictures *PictureFiles `json:"pictures,omitempty"`
	// Rows picks from the array or the scenes. It is nil for all of them in order.
	Rows []int `json:"rows,omitempty"`
}

// Pick keeps some rows of that many images.
func (index *ImageIndex) Pick(rows []int, of int) {
	if len(rows) < of || !slices.IsSorted(rows) {
		index.Rows = rows
	}
}

// Write stores an artifact of [SortImages] and [SortTable]. The table has a row for each image.
func (index *ImageIndex) Write(job *pipeline.Job, t *table.Table) error {
	text, err := json.Marshal(index)
	if err != nil {
		return err
	}
	job.SetPart(imagesPart, store.Sum(text))
	return errors.Join(os.WriteFile(job.Path(imageIndexFile), text, 0o666), WriteTable(job, t))
}

func (im Images) openStack() (stack *images.Stack, index ImageIndex, err error) {
	a := im.Artifact()
	if err := a.ReadJSON(imageIndexFile, &index, imagesPart); err != nil {
		return nil, index, err
	}
	switch {
	case index.Array != nil:
		stack, err = images.OpenStack(a.Item(*index.Array))
	case index.Files != nil:
		stack, err = images.StackFiles(itemPaths(a, index.Files))
		index.Finite = true // They are resampled scans.
	case index.Pictures != nil:
		err = fmt.Errorf("%s; %w", index.Pictures.Unusable, ErrNotResized)
	default:
		all := scenes.Set(seq.UpTo(scenes.Total))
		stack = &images.Stack{Len: all.Len(), Shape: all.Shape(), Type: array.Uint8, Read: all.Read}
	}
	if err == nil && index.Rows != nil {
		stack = stack.Take(index.Rows)
	}
	return stack, index, err
}

func itemPaths(a *pipeline.Artifact, items []pipeline.Digest) []string {
	paths := make([]string, len(items))
	for i, digest := range items {
		paths[i] = a.Item(digest)
	}
	return paths
}

// An ImageSet is an artifact's images, open for reading.
type ImageSet struct {
	images.Set
	io.Closer
	// IDs has each image's id.
	IDs []string
	// Layout says how the images are stored.
	Layout images.Layout

	index ImageIndex
	// identity is the digests of the images and of their ids.
	identity string
}

// Open opens the images, and finds among them those that the step's networks
// have learned from, for its lineage. Close the result.
func (im Images) Open() (*ImageSet, error) {
	set, err := im.open()
	if job := im.Artifact().Job(); err == nil && job != nil {
		if err := set.adoptLineage(job); err != nil {
			return nil, errors.Join(err, set.Close())
		}
	}
	return set, err
}

// Pass is [Images.Open] for a step that reads every image, and needs no lineage meanwhile.
// The learned ones are found afterwards, from what was read.
func (im Images) Pass(job *pipeline.Job, read func(set *ImageSet) error) error {
	set, err := im.open()
	if err != nil {
		return err
	}
	defer set.Close()
	if err := set.hashIfForeign(job); err != nil {
		return err
	}
	if err := read(set); err != nil {
		return err
	}
	return set.adoptLineage(job)
}

func (im Images) open() (*ImageSet, error) {
	rows, err := im.Table().Read()
	if err != nil {
		return nil, err
	}
	stack, index, err := im.openStack()
	if err != nil {
		return nil, err
	}
	set, err := index.Set(stack)
	if err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	ids, _ := im.Artifact().Part(idsPart)
	return &ImageSet{set, stack, rows.IDs(), index.Layout, index, im.Digest().String() + ids.String()}, nil
}

// Find gives the rows of the images that a setting names by id.
func (set *ImageSet) Find(setting string, ids []string) ([]int, error) {
	rows := table.Lookup(ids, set.IDs)
	if i := slices.Index(rows, -1); i >= 0 {
		return nil, pipeline.Errorf(setting, "no image has the id %q; the ids are like %q", ids[i], set.IDs[0])
	}
	return rows, nil
}

// ExportsImages is embedded in a kind's settings to export its images as [ImagesExport].
type ExportsImages struct{}

// Export implements [pipeline.Exporter].
func (ExportsImages) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	stack, _, err := Images{a.Input()}.openStack()
	if errors.Is(err, ErrNotResized) {
		return nil
	} else if err != nil {
		return err
	}
	defer stack.Close()
	file, err := os.Create(filepath.Join(dir, ImagesExport))
	if err != nil {
		return err
	}
	return errors.Join(stack.WriteNpy(ctx, file), file.Close())
}

// Locate gives the stored array, if it holds just the artifact's images, in their order.
func (ExportsImages) Locate(a *pipeline.Artifact, file string) string {
	var index ImageIndex
	if file != ImagesExport || a.ReadJSON(imageIndexFile, &index) != nil || index.Array == nil || index.Rows != nil {
		return ""
	}
	return a.Item(*index.Array)
}

// AreScans reports whether the images were resampled from scans.
func (set *ImageSet) AreScans() bool { return set.index.Files != nil }
