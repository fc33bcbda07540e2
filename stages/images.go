package stages

import (
	"bytes"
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
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

const (
	// imageIndexFile is where an artifact of the sort "images" keeps its [imageIndex].
	imageIndexFile = "images.json"
	// imagesPart is the part of an artifact that its images are.
	imagesPart = "images"
	// imagesExport is all images in one array, in the order of the table's rows.
	imagesExport = "images.npy"
)

// An imageIndex says where an artifact's images are: in one array, in a file
// each, or else nowhere, because they are the built-in scenes.
type imageIndex struct {
	images.Layout
	Array *pipeline.Digest  `json:"array,omitempty"`
	Files []pipeline.Digest `json:"files,omitempty"`
	// Rows picks from the array or the scenes. It is nil for all of them in order.
	Rows []int `json:"rows,omitempty"`
}

// pick keeps the rows of that many images.
func (index *imageIndex) pick(rows []int, of int) {
	if len(rows) < of || !slices.IsSorted(rows) {
		index.Rows = rows
	}
}

func (index *imageIndex) write(job *pipeline.Job) error {
	text, err := json.Marshal(index)
	if err != nil {
		return err
	}
	job.SetPart(imagesPart, store.Sum(text))
	return os.WriteFile(job.Path(imageIndexFile), text, 0o666)
}

func openStack(a *pipeline.Artifact) (stack *images.Stack, index imageIndex, err error) {
	if err := a.ReadJSON(imageIndexFile, &index); err != nil {
		return nil, index, err
	}
	switch {
	case index.Array != nil:
		stack, err = images.OpenStack(a.Item(*index.Array))
	case index.Files != nil:
		paths := make([]string, len(index.Files))
		for i, digest := range index.Files {
			paths[i] = a.Item(digest)
		}
		stack, err = images.StackFiles(paths)
		index.Finite = true // They are resampled scans.
	default:
		all := scenes.Set(seq.UpTo(scenes.Total))
		stack = &images.Stack{Len: all.Len(), Shape: all.Shape(), Type: array.Uint8, Read: all.Read}
	}
	if err == nil && index.Rows != nil {
		stack = stack.Take(index.Rows)
	}
	return stack, index, err
}

// An imageSet is an artifact's images, open for reading.
type imageSet struct {
	images.Set
	io.Closer
	// IDs has each image's id.
	IDs []string
}

// openImages opens any artifact of the sort "images". It reads the parts "ids" and "images".
func openImages(a *pipeline.Artifact) (*imageSet, error) {
	rows, err := readRows(a)
	if err != nil {
		return nil, err
	}
	stack, index, err := openStack(a)
	if err != nil {
		return nil, err
	}
	set, err := index.Set(stack)
	if err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	return &imageSet{set, stack, rows.IDs()}, nil
}

// imageShape is the [images.Set.Shape] that an input will have, with 0 for an axis that is not yet known.
func imageShape(setting string, in *pipeline.Input) ([]int, error) {
	if in.Is(scansSort) {
		return nil, pipeline.Errorf(setting, "the scans are not yet on one grid; read them through a downsample stage")
	}
	return in.Description().Shape, nil
}

// exportsImages makes a stage's settings a [pipeline.Exporter] of its images.
type exportsImages struct{}

func (exportsImages) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	stack, _, err := openStack(a)
	if err != nil {
		return err
	}
	defer stack.Close()
	file, err := os.Create(filepath.Join(dir, imagesExport))
	if err != nil {
		return err
	}
	return errors.Join(stack.WriteNpy(ctx, file), file.Close())
}

// storeArray inflates a source's array into the store, once whatever tables or
// rows go with it, so that training can read it in any order.
func storeArray(ctx context.Context, job *pipeline.Job, source pipeline.File, a *array.Array, channels string) (*imageIndex, error) {
	item, err := job.Item(fmt.Sprint("array ", source.Digest, " ", a.Key), func(w io.Writer) error {
		out, err := npy.NewWriter(w, a.Type, a.Shape...)
		if err != nil {
			return err
		}
		progress, rowBytes := job.Progress(int64(a.Rows()), "images"), a.RowLen()*a.Type.Size
		err = a.Blocks(ctx, job.Threads(), func(block []byte) error {
			progress.Add(int64(len(block) / rowBytes))
			_, err := out.Write(block)
			return err
		})
		if err != nil {
			return err
		}
		return out.Close()
	})
	if err != nil {
		return nil, err
	}
	index := &imageIndex{Channels: channels, Array: &item.Digest}
	if a.Type.Size == 1 && a.Type.Kind != array.Int {
		index.Binary, err = isBinary(ctx, item.Path)
	}
	return index, err
}

// isBinary reports whether a stored array of bytes holds only 0 and 1.
func isBinary(ctx context.Context, path string) (bool, error) {
	stack, err := images.OpenStack(path)
	if err != nil {
		return false, err
	}
	defer stack.Close()
	grey := errors.New("a value above 1")
	err = stack.Each(ctx, func(image []byte) error {
		if bytes.Count(image, []byte{0})+bytes.Count(image, []byte{1}) < len(image) {
			return grey
		}
		return nil
	})
	if errors.Is(err, grey) {
		return false, nil
	}
	return true, err
}
