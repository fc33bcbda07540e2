package artifact

import (
	"context"
	"io"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
)

// WriteStack writes images that are computed as they are read, as the npy file of
// [ImageIndex.Array]. It reads a block of them at a time, on the step's cores.
func WriteStack(ctx context.Context, job *pipeline.Job, w io.Writer, stack *images.Stack) error {
	const blockBytes = 8 << 20
	out, err := npy.NewWriter(w, stack.Type, append([]int{stack.Len}, stack.Shape...)...)
	if err != nil {
		return err
	}
	size := stack.Bytes()
	step := min(max(blockBytes/size, min(8*job.Threads(), 8*blockBytes/size), job.Threads()), stack.Len)
	block, last, progress := make([]byte, step*size), make([]byte, 0, step*size), job.Progress(int64(stack.Len), "images")
	for first := 0; len(last) > 0 || first < stack.Len; first += step {
		// One task writes the last block, while the others fill the next.
		count := min(step, max(stack.Len-first, 0))
		err := job.ForEach(ctx, 1+count, func(i int) error {
			if i == 0 {
				_, err := out.Write(last)
				return err
			}
			return stack.Read(first+i-1, block[(i-1)*size:][:size])
		})
		if err != nil {
			return err
		}
		block, last = last[:cap(last)], block[:count*size]
		progress.Add(int64(count))
	}
	return out.Close()
}
