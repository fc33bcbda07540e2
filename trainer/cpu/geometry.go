package cpu

import (
	"slices"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// An extent has a number for each of batch, depth, height and width.
type extent [4]int

func (e extent) pixels() int { return e[0] * e[1] * e[2] * e[3] }

// index is the row-major position of the pixel p.
func (e extent) index(p extent) int { return ((p[0]*e[1]+p[1])*e[2]+p[2])*e[3] + p[3] }

// each visits the pixels in row-major order.
func (e extent) each(visit func(p extent)) {
	for n := range e[0] {
		for d := range e[1] {
			for h := range e[2] {
				for w := range e[3] {
					visit(extent{n, d, h, w})
				}
			}
		}
	}
}

// spatial puts up to three numbers on the last axes, and 1 on the others.
func spatial(numbers []int) extent {
	e := extent{1, 1, 1, 1}
	copy(e[len(e)-len(numbers):], numbers)
	return e
}

// A grid is the shape of a channels-last tensor.
type grid struct {
	extent
	channels int
}

func gridOf(dims []int) grid {
	g := grid{spatial(dims[1 : len(dims)-1]), dims[len(dims)-1]}
	g.extent[0] = dims[0]
	return g
}

// A geometry ties the pixel p of y to the pixels p·stride − pad + t of x, for each tap t of the kernel.
type geometry struct {
	x, y                grid
	kernel, stride, pad extent
	depthwise           bool
}

func matrixGeometry(rows, xChannels, yChannels int) geometry {
	pixels, one := extent{rows, 1, 1, 1}, spatial(nil)
	return geometry{x: grid{pixels, xChannels}, y: grid{pixels, yChannels}, kernel: one, stride: one}
}

// flatten makes each pixel a sample where pixels do not mix, so that tiles are plain runs of memory.
func (g *geometry) flatten() {
	if one := spatial(nil); g.kernel == one && g.stride == one && g.pad == (extent{}) && g.x.extent == g.y.extent {
		g.x.extent = extent{g.x.pixels(), 1, 1, 1}
		g.y.extent = g.x.extent
	}
}

// weightRows is the number of weights that one channel of y has.
func (g *geometry) weightRows() int {
	if g.depthwise {
		return g.kernel.pixels()
	}
	return g.kernel.pixels() * g.x.channels
}

// products is the number of multiply-adds by the definition.
func (g *geometry) products() int { return g.y.pixels() * g.weightRows() * g.y.channels }

// values is the size of x and y together.
func (g *geometry) values() int { return g.x.pixels()*g.x.channels + g.y.pixels()*g.y.channels }

// A box is a block of pixels. It may reach outside its tensor, into the padding.
type box struct{ from, size extent }

// footprint is the box of x that the box of y is tied to.
func (g *geometry) footprint(y box) (x box) {
	for a := range x.from {
		x.from[a] = y.from[a]*g.stride[a] - g.pad[a]
		x.size[a] = (y.size[a]-1)*g.stride[a] + g.kernel[a]
	}
	return x
}

// reaching is the box of y that is tied to any of the box of x, were y endless.
func (g *geometry) reaching(x box) (y box) {
	for a := range y.from {
		y.from[a] = floorDiv(x.from[a]+g.pad[a]-g.kernel[a], g.stride[a]) + 1
		y.size[a] = floorDiv(x.from[a]+x.size[a]-1+g.pad[a], g.stride[a]) + 1 - y.from[a]
	}
	return y
}

// sample is the box's part in one of its samples.
func (b box) sample(i int) box {
	b.from[0], b.size[0] = b.from[0]+i, 1
	return b
}

func (b box) union(other box) (u box) {
	for a := range u.from {
		u.from[a] = min(b.from[a], other.from[a])
		u.size[a] = max(b.from[a]+b.size[a], other.from[a]+other.size[a]) - u.from[a]
	}
	return u
}

// inside is the part of the box that is in a tensor.
func (b box) inside(tensor extent) (in box) {
	for a := range in.from {
		in.from[a] = max(b.from[a], 0)
		in.size[a] = max(0, min(b.from[a]+b.size[a], tensor[a])-in.from[a])
	}
	return in
}

// A plane is rows of n values that are evenly spaced both in a tensor and in a tile. It has the first one's index in each.
type plane struct{ at, inTile, n, rows, stride, tileStride int }

// planes visits the box's values in the longest rows that are consecutive both in the tensor and in a tile.
func (b box) planes(tensor grid, tile box, visit func(plane)) {
	outer, n := b.size, tensor.channels
	for a := len(outer) - 1; a >= 0; a-- {
		n *= outer[a]
		outer[a] = 1
		if b.size[a] != tensor.extent[a] || b.size[a] != tile.size[a] {
			break
		}
	}
	if b.size.pixels() == 0 {
		return
	}
	corner := b.from
	for a := range corner {
		corner[a] -= tile.from[a]
	}
	from, to, c := tensor.index(b.from), tile.size.index(corner), tensor.channels
	for i := range outer[0] {
		for d := range outer[1] {
			at := from + (i*tensor.extent[1]+d)*tensor.extent[2]*tensor.extent[3]
			inTile := to + (i*tile.size[1]+d)*tile.size[2]*tile.size[3]
			visit(plane{at * c, inTile * c, n, outer[2], tensor.extent[3] * c, tile.size[3] * c})
		}
	}
}

// runs visits each of those rows.
func (b box) runs(tensor grid, tile box, visit func(at, inTile, n int)) {
	b.planes(tensor, tile, func(p plane) {
		for row := range p.rows {
			visit(p.at+row*p.stride, p.inTile+row*p.tileStride, p.n)
		}
	})
}

// table makes a kernel's table of n offsets, stride bytes apart.
func table(n, stride int) []int32 {
	t := make([]int32, n)
	for i := range t {
		t[i] = int32(i * stride)
	}
	return withSlack(t)
}

// withSlack repeats a table's last entry past its end, where kernels read.
func withSlack(t []int32) []int32 {
	if len(t) == 0 {
		return nil
	}
	return append(t, slices.Repeat(t[len(t)-1:], abi.RowSlack)...)[:len(t)]
}
