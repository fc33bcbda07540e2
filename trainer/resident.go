package trainer

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer/nn"
)

// maxResidentBytes is the bytes of images that one GPU keeps, for all its networks together.
const maxResidentBytes = 2 << 30

// A resident is images that stay on a GPU. Batches are gathered from them, and
// augmented, by a program of its own, so that training runs the same program,
// and gives the same bytes, whether or not there was room.
type resident struct {
	*feed
	images   compute.Buffer
	bytes    int64
	place    map[int]int32 // of each row among them
	programs sync.Map      // from the rows in a batch to a func() (compute.Executable, error)
}

// keepOnDevice copies the rows' images to a GPU, if they fit.
func (f *feed) keepOnDevice(rows []int) (err error) {
	if !f.device.gpu {
		return nil
	}
	r := &resident{feed: f, bytes: int64(len(rows) * images.Bytes(f.Images)), place: map[int]int32{}}
	if f.device.card.resident.Add(r.bytes) > maxResidentBytes {
		r.free()
		return nil
	}
	for i, row := range rows {
		r.place[row] = int32(i)
	}
	if r.images, err = (&loader{feed: f}).send(batch{rows: rows}); err != nil {
		r.free()
		return err
	}
	f.resident = r
	return nil
}

func (r *resident) free() {
	if r == nil {
		return
	}
	r.device.card.resident.Add(-r.bytes)
	if r.images != nil {
		buffers{r.images}.free()
	}
}

// gather makes the batch's images on the device.
func (r *resident) gather(b batch) (compute.Buffer, error) {
	once, _ := r.programs.LoadOrStore(len(b.rows), sync.OnceValues(func() (compute.Executable, error) { return r.compile(len(b.rows)) }))
	program, err := once.(func() (compute.Executable, error))()
	if err != nil {
		return nil, err
	}
	var plan []int32
	for _, row := range b.rows {
		plan = b.augment.draw(b.random, r.Images.Shape()).appendSources(append(plan, r.place[row]))
	}
	shape := shapes.Make(dtypes.Int32, len(b.rows), len(plan)/len(b.rows))
	input, err := r.device.backend.BufferFromFlatData(r.device.number, plan, shape)
	if err != nil {
		return nil, plain(err)
	}
	defer buffers{input}.free()
	outputs, err := program.Execute(buffers{r.images, input}, nil, r.device.number)
	if err != nil {
		return nil, fmt.Errorf("gathering a batch: %w", plain(err))
	}
	return outputs[0], nil
}

// compile builds the program for n rows. Its plan has, for each, the image's place and its axes' tables.
func (r *resident) compile(n int) (compute.Executable, error) {
	return r.device.compile("batch", func(g *graph.Graph) []*nn.Node {
		shape := r.Images.Shape()
		spatial := shape[:len(shape)-1]
		all := graph.Parameter(g, "images", nn.BatchShape(r.dtype(), len(r.place), shape))
		plan := graph.Parameter(g, "plan", shapes.Make(dtypes.Int32, n, 1+len(move{dims: spatial}.appendSources(nil))))
		var coordinates []*nn.Node
		at := 0
		for axis, size := range append([]int{1}, spatial...) {
			dims := append([]int{n}, slices.Repeat([]int{1}, len(spatial))...)
			dims[axis] *= size
			table := graph.Reshape(graph.Slice(plan, graph.AxisRange(), graph.AxisRange(at, at+size)), dims...)
			coordinates = append(coordinates, graph.BroadcastToDims(table, append([]int{n}, spatial...)...))
			at += size
		}
		return []*nn.Node{graph.Gather(all, graph.Stack(coordinates, len(shape)))}
	})
}
