package cpu

import "github.com/dcid/dcid/trainer/cpu/kernel/abi"

// The sizes by which a convolution is cut up. They are constants, not the
// machine's own, because they fix the order of the sums.
const (
	tileBytes     = 200 << 10 // of x and y together: they and the next tile's sources must stay in the L2 cache
	wideTileBytes = 640 << 10 // where a smaller tile would overlap its neighbours, or have few rows
	fewRows       = 192
	panelBytes    = 16 << 10 // of the right operand in one kernel call: it must stay in the L1 cache
	wantedTiles   = 32
	leastTileWork = 1 << 19 // products
	leastTileRows = 24
)

// A tile is the parts of x and y that a worker holds at once.
type tile struct {
	x, y   box
	result box // the part of x or y that this tile computes
	*layout
}

// A layout is the byte offsets in a tile of x. Tiles of one shape share it.
type layout struct {
	pixels []int32 // of the first tap of each pixel of y
	taps   []int32 // from there: of each tap if depthwise, else of each word of the taps' channels
	phases []phase // in their place, for the depthwise gradient of x
}

// tiles cuts the convolution up. A value of x takes xWidth bytes in a tile. If
// paired, that room holds a value from each half of the tile's samples.
func (c *convolution) tiles(xWidth int, paired bool) (tiles []tile) {
	whole := c.y.extent
	if c.direction == toInput {
		whole = c.x.extent
	}
	size := c.tileSize(whole, xWidth, paired)
	var counts extent
	for a := range counts {
		counts[a] = ceilDiv(whole[a], size[a])
	}
	layouts := map[[3]extent]*layout{}
	counts.each(func(p extent) {
		for a := range p {
			p[a] *= size[a]
		}
		t := c.tileOf(box{p, size}.inside(whole))
		key := [3]extent{t.x.size, t.y.size, c.footprint(t.y).from}
		for a := range p {
			key[2][a] -= t.x.from[a]
		}
		if paired {
			key[1][0] = ceilDiv(key[1][0], 2)
		}
		switch {
		case layouts[key] != nil:
		case c.depthwise && c.direction == toInput:
			layouts[key] = c.phasesOf(t)
		default:
			layouts[key] = c.layoutOf(key[0], key[1], key[2], xWidth)
		}
		t.layout = layouts[key]
		tiles = append(tiles, t)
	})
	return tiles
}

func (c *convolution) tileOf(result box) tile {
	if c.direction != toInput {
		return tile{x: c.footprint(result), y: result, result: result}
	}
	t := tile{x: result, y: c.reaching(result), result: result}
	if c.depthwise {
		return t
	}
	if t.y = t.y.inside(c.y.extent); t.y.size.pixels() > 0 {
		t.x = t.x.union(c.footprint(t.y))
	}
	return t
}

// tileSize shrinks a tile until it fits the cache and there are enough for the threads.
func (c *convolution) tileSize(whole extent, xWidth int, paired bool) extent {
	size, parts := whole, spatial(nil)
	for size.pixels() > 1 {
		t := c.tileOf(box{size: size})
		rows := t.y.size.pixels()
		bytes := t.x.size.pixels()*c.x.channels*xWidth + rows*c.y.channels*4
		work := rows * c.weightRows() * c.y.channels
		if c.depthwise {
			work *= 4
		}
		few := parts.pixels() < wantedTiles && work >= 2*leastTileWork && rows >= 2*leastTileRows && c.direction != toWeights
		a, limit := axisToCut(size, paired), tileBytes
		if a > 0 || rows < fewRows && c.weightRows()*c.y.channels*4 > tileBytes {
			limit = wideTileBytes
		}
		if paired {
			bytes /= 2
		}
		if bytes <= limit && !few {
			break
		}
		smaller := min(size[a]-1, size[a]*7/8)
		if paired && a == 0 && smaller > 1 {
			smaller &^= 1
		}
		parts[a] = ceilDiv(whole[a], smaller)
		size[a] = min(smaller, roundUp(ceilDiv(whole[a], parts[a]), 2))
	}
	return size
}

// axisToCut prefers the batch, where tiles do not overlap, and spares the width, along which memory runs.
func axisToCut(size extent, paired bool) int {
	if size[0] > 2 || size[0] == 2 && (!paired || size.pixels() == 2) {
		return 0
	}
	switch {
	case size[3] > 1 && size[3] > 2*max(size[1], size[2]), size[1]*size[2] == 1:
		return 3
	case size[2] > size[1]:
		return 2
	}
	return 1
}

// layoutOf lays out tiles whose first pixel of y has its first tap at origin.
func (c *convolution) layoutOf(x, y, origin extent, xWidth int) *layout {
	pixelBytes := c.x.channels * xWidth
	var pixels, taps []int32
	y.each(func(p extent) {
		for a := range p {
			p[a] = origin[a] + p[a]*c.stride[a]
		}
		pixels = append(pixels, int32(x.index(p)*pixelBytes))
	})
	c.kernel.each(func(t extent) {
		switch {
		case c.depthwise:
			taps = append(taps, int32(x.index(t)*pixelBytes))
		case t[3] == 0:
			for word := range ceilDiv(c.kernel[3]*pixelBytes, 4) {
				taps = append(taps, int32(x.index(t)*pixelBytes+4*word))
			}
		}
	})
	return &layout{pixels: withSlack(pixels), taps: withSlack(taps)}
}

// largest gives the most pixels that a tile has of x and of y.
func largest(tiles []tile) (x, y int) {
	for _, t := range tiles {
		x, y = max(x, t.x.size.pixels()), max(y, t.y.size.pixels())
	}
	return x, y
}

// A span is some consecutive columns.
type span struct{ from, n int }

// columnSpans cuts n columns into nearly equal spans that the kernels take at once.
func (fr *frame) columnSpans(n int) (spans []span) {
	lanes, count := fr.kernels.Lanes, ceilDiv(n, fr.kernels.Columns())
	for i := range count {
		from, to := share(ceilDiv(n, lanes), count, i)
		spans = append(spans, span{from * lanes, min(to*lanes, n) - from*lanes})
	}
	return spans
}

// form is how the kernels see the convolution's operands.
func (fr *frame) form() abi.Form {
	switch {
	case fr.lead.conv.depthwise:
		return abi.Depthwise
	case width(fr.lead.inputs[0].dtype) == 2:
		return abi.Paired
	}
	return abi.Dense
}
