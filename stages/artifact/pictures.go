package artifact

import (
	"errors"

	"github.com/dcid/dcid/io/picture"
	"github.com/dcid/dcid/pipeline"
)

// Pictures are images that came from picture files. Small ones of one size are stored as an array too.
type Pictures struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Pictures) Sort() pipeline.Sort { return whole(SortPictures) }

// PictureFiles are the part of an [ImageIndex] that names a source file for each row.
type PictureFiles struct {
	// Format is one that all of them can share.
	picture.Format
	Sources []pipeline.Digest `json:"sources"`
	// Unusable says why they are not stored as an array, or is empty.
	Unusable string `json:"unusable,omitempty"`
}

// ErrNotResized is wrapped by the error of opening pictures that need a downsample stage first.
var ErrNotResized = errors.New("read them through a downsample stage")

// Read gives the files.
func (p Pictures) Read() (*PictureFiles, error) {
	var index ImageIndex
	err := p.Artifact().ReadJSON(imageIndexFile, &index, imagesPart)
	return index.Pictures, err
}

// Locate gives the files with each row's path.
func (p Pictures) Locate() (files *PictureFiles, paths []string, err error) {
	if files, err = p.Read(); err != nil {
		return nil, nil, err
	}
	paths = make([]string, len(files.Sources))
	for row, digest := range files.Sources {
		if paths[row], err = p.Artifact().Source(digest); err != nil {
			return nil, nil, err
		}
	}
	return files, paths, nil
}
