package hdf5

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dcid/dcid/internal/parallel"

	"github.com/dcid/dcid/io/array"
)

const (
	// maxChunkBytes limits one chunk, inflated.
	maxChunkBytes = 256 << 20
	// maxColumns limits the chunks that one row is spread over.
	maxColumns = 1 << 20
	// A window holds whole chunks if they fit in the most, and several rows of small ones.
	leastWindowBytes, mostWindowBytes = 16 << 20, 512 << 20
)

// chunks reads a chunked dataset. The chunks that differ only along the first
// axis are a column, and each row of the array has a piece in every column.
//
// It inflates a window of rows at a time, each column apart, and then assembles the
// rows together a few at a time. Going straight from a chunk to its rows would
// miss the cache on every piece.
type chunks struct {
	*dataset
	grid       []int // the number of chunks along each axis
	columns    int
	pieceBytes int
	rowBytes   int
	windowRows int
}

// A location is where a chunk is stored.
type location struct {
	address int64
	size    int
	skipped int // a bit for each filter that was not applied
}

func newChunks(d *dataset) (*chunks, error) {
	if len(d.chunk) != len(d.Shape) || len(d.chunk) == 0 || slices.Min(d.chunk) < 1 {
		return nil, corrupt("chunks of %s do not fit the shape %s", array.FormatShape(d.chunk), array.FormatShape(d.Shape))
	}
	c := &chunks{dataset: d, rowBytes: d.RowLen() * d.Type.Size}
	size := float64(d.Type.Size)
	for i, n := range d.chunk {
		c.grid = append(c.grid, (d.Shape[i]+n-1)/n)
		size *= float64(n)
	}
	c.columns, c.pieceBytes = array.Len(c.grid[1:]), array.Len(d.chunk[1:])*d.Type.Size
	if size > maxChunkBytes || c.columns > maxColumns || c.columns*c.pieceBytes > min(array.MaxRowBytes, 16*c.rowBytes+1<<20) {
		return nil, unsupported("chunks of %s, too large or too small for the shape %s", array.FormatShape(d.chunk), array.FormatShape(d.Shape))
	}
	padded := c.columns * c.pieceBytes
	slabs := max(leastWindowBytes/(padded*d.chunk[0]), 1)
	c.windowRows = min(slabs*d.chunk[0], max(mostWindowBytes/padded, 1), d.Rows())
	return c, nil
}

// index finds every stored chunk, by its row-major position in the grid.
func (c *chunks) index() (map[int]location, error) {
	index := map[int]location{}
	if c.address == undefined {
		return index, nil
	}
	err := c.file.newWalk().leaves(c.address, 8+8*(len(c.Shape)+1), anyLevel, func(key *cursor, address int64) error {
		at, position := location{address, key.int(4), key.int(4)}, 0
		for i, n := range c.chunk {
			offset := key.int(8)
			if offset < 0 || offset%n != 0 || offset >= c.Shape[i] {
				return corrupt("a chunk lies outside the array or between others")
			}
			position = position*c.grid[i] + offset/n
		}
		if _, twice := index[position]; twice || at.size > 2*maxChunkBytes {
			return corrupt("a chunk is listed twice, or is too large")
		}
		index[position] = at
		return c.file.holds(address, int64(at.size))
	})
	return index, err
}

// blocks inflates and assembles rows ahead, while use is busy with the block before.
func (c *chunks) blocks(ctx context.Context, threads int, use func([]byte) error) error {
	index, err := c.index()
	if err == nil {
		err = c.checkWritten(len(index) * c.chunk[0] * c.pieceBytes)
	}
	if err != nil {
		return c.named(err)
	}
	const ahead = 2
	assembled := make(chan []byte, ahead)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(assembled)
		return c.named(c.produce(ctx, index, threads, assembled))
	})
	group.Go(func() error {
		for block := range assembled {
			if err := use(block); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (c *chunks) produce(ctx context.Context, index map[int]location, threads int, assembled chan<- []byte) error {
	window := make([]byte, c.columns*c.windowRows*c.pieceBytes)
	unpackers := make([]unpacker, max(threads, 1))
	pieces := c.pieces()
	// Besides the buffers in the channel, one is being filled and one is in use.
	buffers, turn := make([][]byte, cap(assembled)+2), 0
	step := max(blockBytes/c.rowBytes, 1)
	for first := 0; first < c.Rows(); first += c.windowRows {
		rows := min(c.windowRows, c.Rows()-first)
		if err := c.fillWindow(ctx, window, first, rows, index, unpackers); err != nil {
			return err
		}
		for row := 0; row < rows; row, turn = row+step, (turn+1)%len(buffers) {
			size := min(step, rows-row) * c.rowBytes
			buffers[turn] = slices.Grow(buffers[turn][:0], size)[:size]
			for column, p := range pieces {
				p.scatter(buffers[turn], c.rowBytes, window[(column*c.windowRows+row)*c.pieceBytes:], c.pieceBytes)
			}
			select {
			case assembled <- buffers[turn]:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// fillWindow puts the pieces of some rows into the window, as [column][row][piece].
func (c *chunks) fillWindow(ctx context.Context, window []byte, first, rows int, index map[int]location, unpackers []unpacker) error {
	depth := c.chunk[0]
	start, end := first/depth*c.columns, ((first+rows-1)/depth+1)*c.columns
	return parallel.For(ctx, len(unpackers), end-start, func(worker, i int) error {
		position := start + i
		top, column := position/c.columns*depth, position%c.columns
		from, to := max(top, first), min(top+depth, first+rows)
		dst := window[(column*c.windowRows+from-first)*c.pieceBytes:][:(to-from)*c.pieceBytes]
		at, stored := index[position]
		if !stored {
			c.setUnwritten(dst)
			return nil
		}
		u := &unpackers[worker]
		u.dataset = c.dataset
		chunk, err := u.unpack(at, depth*c.pieceBytes)
		if err == nil {
			copy(dst, chunk[(from-top)*c.pieceBytes:])
		}
		return err
	})
}
