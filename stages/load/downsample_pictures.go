package load

import (
	"cmp"
	"context"
	"runtime"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// defaultPictureSide is for pictures that cannot be used as they are.
const defaultPictureSide = 64

// decodingMemory is an upper bound for photographs of 12 megapixels.
func decodingMemory() int64 { return min(int64(runtime.GOMAXPROCS(0))<<28, images.DecodingBudget) }

// resizePictures stores the resized pictures as one array. Brightness and colour are part of what a photograph shows, so they are kept by default.
func (s *downsample) resizePictures(ctx context.Context, job *pipeline.Job, source artifact.Pictures) (*artifact.ImageIndex, error) {
	files, err := source.Read()
	if err != nil {
		return nil, err
	}
	normalize := volume.None
	if files.Deep {
		normalize = volume.ZScore
	}
	recipe := &images.Pictures{Format: files.Format, Resizing: s.resizing([]int{defaultPictureSide, defaultPictureSide, files.Channels})}
	recipe.Resizing.Normalize = cmp.Or(recipe.Resizing.Normalize, normalize)
	var stack *images.Stack
	if files.Unusable == "" { // They have been decoded already.
		set, err := s.Data.Images().Open()
		if err != nil {
			return nil, err
		}
		defer set.Close()
		r := recipe.Resizing
		r.From, r.To = set.Shape(), s.resizing(set.Shape()).To
		recipe.Resizing.To, stack = r.To, images.Resized(set, r)
	} else {
		_, paths, err := source.Locate()
		if err != nil {
			return nil, err
		}
		stack = recipe.Stack(ctx, paths)
	}
	job.Summarize("images", stack.Len, "shape", array.FormatShape(storedShape(stack.Shape)))
	return storePictures(ctx, job, recipe, files, stack)
}
