package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/picture"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Pictures is the kind load_images.
var Pictures = pipeline.Kind{
	Name: "load_images", Version: 2, Settings: &loadImages{},
	Help: "Finds PNG, JPEG, TIFF and WebP pictures and matches them to their tables. " +
		"Small pictures of one size can be used as they are, and others through downsample.",
	Makes:   []string{artifact.SortTable, artifact.SortImages, artifact.SortPictures},
	Exports: []string{artifact.TableFile, artifact.LeftOutFile.Name, artifact.ImagesExport},
}

type loadImages struct {
	Images   pipeline.Pattern `yaml:"images" optional:"true" help:"the pictures, as a path such as photos/{label}/{name}.jpg, in which * stands for any text; a {field} that no table has becomes a column"`
	Paths    pipeline.File    `yaml:"paths" optional:"true" help:"in place of images, a table with a row for each picture: its path, its id and any other columns"`
	Channels string           `yaml:"channels" default:"auto" enum:"auto,grey,rgb" help:"what all pictures are converted to; auto is grey only if all are"`
	fileRows
	artifact.ExportsImages
}

// mostStoredPixels is the largest picture that is stored as it is.
const mostStoredPixels = 512 * 512

var channelCounts = map[string]int{"grey": 1, "rgb": 3}

func (s *loadImages) Check(c *pipeline.Check) error {
	var patterns []pipeline.Pattern
	if s.Images.Text != "" {
		patterns = append(patterns, s.Images)
	}
	s.noun, s.example, s.inFolders = "picture", "photos/{label}/{name}.jpg", true
	// The size is in the files' headers, which would take long to read at every plan.
	artifact.DescribeImages(c, []int{0, 0, channelCounts[s.Channels]})
	if err := s.checkRows(c, patterns, s.Paths); err != nil {
		return err
	}
	if len(s.patterns) > 1 {
		return pipeline.Errorf("paths", "a row has one picture; remove the column %s", pathColumn(1))
	}
	return nil
}

func (*loadImages) Memory() int64 { return decodingMemory() }

func (s *loadImages) Run(ctx context.Context, job *pipeline.Job) error {
	t, matches, err := s.scanRows(job)
	if err != nil {
		return err
	}
	files, paths := &artifact.PictureFiles{}, make([]string, len(matches))
	for row, m := range matches {
		file := s.first().Matches[m].File
		files.Sources, paths[row] = append(files.Sources, file.Digest), file.Path
	}
	headers, err := readPictureHeaders(ctx, job, paths)
	if err != nil {
		return err
	}
	files.Format, files.Unusable = s.survey(headers, t.IDs())
	index, size := &artifact.ImageIndex{}, "mixed"
	to := []int{headers[0].Height, headers[0].Width, files.Channels}
	if !slices.ContainsFunc(headers, func(h picture.Header) bool { return !sameSize(h, headers[0]) }) {
		size = array.FormatShape(to[:2])
	}
	if files.Unusable == "" {
		recipe := &images.Pictures{Format: files.Format, Resizing: volume.Resizing{To: to, Normalize: volume.None}, Exact: true}
		if index, err = storePictures(ctx, job, recipe, files, recipe.Stack(ctx, paths)); err != nil {
			return err
		}
	}
	index.Pictures = files
	job.Summarize("images", t.Len(), "shape", size, "channels", files.Channels)
	return index.Write(job, t)
}

func sameSize(a, b picture.Header) bool { return a.Width == b.Width && a.Height == b.Height }

// survey gives the format that all pictures are read in, and why they cannot be used as they are, if so.
func (s *loadImages) survey(headers []picture.Header, ids []string) (format picture.Format, unusable string) {
	first := headers[0]
	format = first.Format
	for row, h := range headers {
		if format = format.With(h.Format); unusable == "" && !sameSize(h, first) {
			unusable = fmt.Sprintf("the pictures differ in size: %s has %d × %d pixels, and %s has %d × %d", ids[0], first.Width, first.Height, ids[row], h.Width, h.Height)
		}
	}
	switch format.Channels = cmp.Or(channelCounts[s.Channels], format.Channels); {
	case unusable != "":
	case format.Deep:
		unusable = "the pictures have 16 bits, so their brightness must be set"
	case first.Width*first.Height > mostStoredPixels:
		unusable = fmt.Sprintf("the pictures have %d × %d pixels, and only up to 512 × 512 are used as they are", first.Width, first.Height)
	}
	return format, unusable
}

func readPictureHeaders(ctx context.Context, job *pipeline.Job, paths []string) ([]picture.Header, error) {
	headers := make([]picture.Header, len(paths))
	err := forEachFile(ctx, job, len(paths), "pictures", func(row int) error {
		file, err := picture.Open(paths[row])
		if err != nil {
			return unreadableError{err}
		}
		headers[row] = file.Header
		return nil
	})
	if !isUnreadable(err) {
		return headers, err
	}
	// Damaged pixels would show only later. Find them now, so that one list has all.
	dot := &images.Pictures{Channels: 1, Resizing: volume.Resizing{To: []int{1, 1, 1}, Labels: true, Normalize: volume.None}}
	return nil, cmp.Or(listUnreadable(ctx, job, dot.Stack(ctx, paths)), err)
}

// listUnreadable fails with all of a stack's pictures that cannot be read.
func listUnreadable(ctx context.Context, job *pipeline.Job, stack *images.Stack) error {
	return forEachFile(ctx, job, stack.Len, "pictures", func(row int) error {
		if err := stack.Read(row, make([]byte, stack.Bytes())); err != nil {
			return cmp.Or[error](ctx.Err(), unreadableError{err})
		}
		return nil
	})
}

// storePictures stores a stack that the recipe makes of the files, and writes the recipe beside it.
func storePictures(ctx context.Context, job *pipeline.Job, recipe *images.Pictures, files *artifact.PictureFiles, stack *images.Stack) (*artifact.ImageIndex, error) {
	index, err := storeStack(ctx, job, fmt.Sprint("pictures ", *recipe, files.Sources), *stack)
	if err != nil {
		return nil, cmp.Or(listUnreadable(ctx, job, stack), err)
	}
	return index, artifact.Preprocessing{Pictures: recipe}.Write(job)
}
