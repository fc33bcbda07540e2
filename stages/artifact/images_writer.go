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
	const blockBytes = 32 << 20
	out, err := npy.NewWriter(w, stack.Type, append([]int{stack.Len}, stack.Shape...)...)
	if err != nil {
		return err
	}
	size := stack.Bytes()
	step := min(max(blockBytes/size, job.Threads()), stack.Len)
	buffer, progress := make([]byte, step*size), job.Progress(int64(stack.Len), "images")
	for first := 0; first < stack.Len; first += step {
		count := min(step, stack.Len-first)
		err := job.ForEach(ctx, count, func(i int) error { return stack.Read(first+i, buffer[i*size:][:size]) })
		if err != nil {
			return err
		}
		if _, err := out.Write(buffer[:count*size]); err != nil {
			return err
		}
		progress.Add(int64(count))
	}
	return out.Close()
}
