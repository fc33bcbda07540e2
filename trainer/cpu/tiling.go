package cpu

// The sizes by which a convolution is cut up. They are constants, not the
// machine's own, because they fix the order of the sums.
const (
	tileBytes     = 200 << 10 // of x and y together: they and the next tile's sources must stay in the L2 cache
	loneTileBytes = 400 << 10 // the same, where one thread's small batch keeps those sources in its caches
	wideTileBytes = 640 << 10 // where a smaller tile would overlap its neighbours, or have few rows
	heavyWeights  = 1 << 20   // bytes: these come from beyond the L2 cache for each tile, which must have the rows to pay for that
	fewRows       = 192
	panelBytes    = 24 << 10 // of the right operand in one kernel call: it must stay in the L1 cache
	leastRowBytes = 2 << 10
	wantedTiles   = 32
	leastTileWork = 1 << 19 // products
	leastTileRows = 24
	depthwiseCost = 4 // of a depthwise product, in dense ones
)

// A tile is the parts of x and y that a worker holds at once.
type tile struct {
	x, y   box
	result box // the part of x or y that this tile computes
	*layout
}

// A layout is the byte offsets in a tile of x, as the products see it. Tiles of one shape share it.
type layout struct {
	pixels []int32 // of the first tap of each pixel of y
	taps   []int32 // from there: of each tap if depthwise, else of each word of the taps' channels
	phases []phase // in their place, if the scheme is phased
}

// tiles cuts the convolution up.
func (s *scheme) tiles() (tiles []tile) {
	whole := s.result().extent
	size := s.tileSize(whole)
	var counts extent
	for a := range counts {
		counts[a] = ceilDiv(whole[a], size[a])
	}
	layouts := map[[3]extent]*layout{}
	counts.each(func(p extent) {
		for a := range p {
			p[a] *= size[a]
		}
		t := s.tileOf(box{p, size}.inside(whole))
		x, y, origin := t.x.size, t.y.size, s.footprint(t.y).from
		for a := range p {
			origin[a] -= t.x.from[a]
		}
		if s.winograd != nil {
			x, y, origin[s.winograd.axis] = s.pointOf(t, x, s.stride), s.pointOf(t, y, spatial(nil)), 0
		}
		if s.pairsSamples() {
			y[0] = ceilDiv(y[0], 2)
		}
		key := [3]extent{x, y, origin}
		switch {
		case layouts[key] != nil:
		case s.phased():
			layouts[key] = s.phasesOf(t)
		default:
			layouts[key] = s.layoutOf(x, y, origin)
		}
		t.layout = layouts[key]
		tiles = append(tiles, t)
	})
	return tiles
}

func (s *scheme) tileOf(result box) tile {
	if s.direction != toInput {
		y := result
		if f := s.winograd; f != nil {
			y.size[f.axis] = roundUp(y.size[f.axis], f.outputs)
		}
		return tile{x: s.footprint(y), y: y, result: result}
	}
	t := tile{x: result, y: s.reaching(result), result: result}
	if s.phased() {
		return t
	}
	t.y = t.y.inside(s.y.extent)
	if s.winograd != nil {
		t.y.size[s.winograd.axis] = 1
	}
	if t.y.size.pixels() > 0 {
		t.x = t.x.union(s.footprint(t.y))
	}
	if s.winograd != nil {
		s.inInputBlocks(&t)
	}
	return t
}

// tileSize shrinks a tile until it fits the cache and there are enough for the threads.
func (s *scheme) tileSize(whole extent) extent {
	size, parts, unit := whole, spatial(nil), spatial(nil)
	if s.winograd != nil {
		unit[s.winograd.axis] = s.blockLength()
	}
	for {
		a := s.axisToCut(size, unit)
		if a < 0 || s.smallEnough(s.tileOf(box{size: size}), a, parts.pixels()) {
			return size
		}
		units := ceilDiv(size[a], unit[a])
		smaller := min(units-1, units*7/8)
		if s.pairsSamples() && a == 0 && smaller > 1 {
			smaller &^= 1
		}
		all := ceilDiv(whole[a], unit[a])
		parts[a] = ceilDiv(all, smaller)
		even := ceilDiv(all, parts[a])
		if s.pairsSamples() {
			even = roundUp(even, 2)
		}
		size[a] = min(smaller, even) * unit[a]
	}
}

// smallEnough says whether so many tiles like t need not be cut along the axis.
func (s *scheme) smallEnough(t tile, axis, count int) bool {
	rows := t.y.size.pixels()
	bytes := t.x.size.pixels()*s.x.channels*s.xWidth() + rows*s.y.channels*4
	work := rows * s.weightRows() * s.y.channels
	switch {
	case s.depthwise:
		work *= depthwiseCost
	case s.pairsSamples():
		bytes /= 2
	case s.winograd != nil:
		rows /= s.winograd.outputs
		bytes = bytes*s.winograd.points/s.winograd.outputs + bytes/t.x.size[0]
	}
	limit, leastRows := tileBytes, leastTileRows
	if s.alone {
		limit = loneTileBytes
	}
	if axis > 0 || rows < fewRows && s.weightBytes() > tileBytes {
		limit = wideTileBytes
	}
	if s.weightBytes() > heavyWeights {
		leastRows = 2 * leastTileRows
		if rows < 2*leastRows {
			limit = heavyWeights * 2
		}
	}
	if s.direction == toWeights {
		leastRows *= 4 // They are the length of each sum.
	}
	few := !s.alone && count < wantedTiles && work >= 2*leastTileWork && rows >= 2*leastRows
	return bytes <= limit && !few
}

// axisToCut prefers the batch, where tiles do not overlap, and spares the width, along which memory runs.
// It is −1 if no axis is longer than its unit.
func (s *scheme) axisToCut(size, unit extent) int {
	long := 4*size[3]*s.result().channels >= 2*leastRowBytes
	for a := range size {
		if size[a] <= unit[a] {
			size[a] = 1
		}
	}
	switch {
	case size.pixels() == 1:
		return -1
	case size[0] > 2 || size[0] == 2 && (!s.pairsSamples() || size.pixels() == 2):
		return 0
	case long && size[3] > 2*max(size[1], size[2]), size[1]*size[2] == 1:
		return 3
	case size[2] > size[1]:
		return 2
	}
	return 1
}

// layoutOf lays out tiles whose first pixel of y has its first tap at origin.
func (s *scheme) layoutOf(x, y, origin extent) *layout {
	pixelBytes, wordBytes := s.x.channels*s.xWidth(), 4
	if s.form.Narrow() {
		wordBytes *= s.form.Word()
	}
	var pixels, taps []int32
	y.each(func(p extent) {
		for a := range p {
			p[a] = origin[a] + p[a]*s.stride[a]
		}
		pixels = append(pixels, int32(x.index(p)*pixelBytes))
	})
	s.inner.kernel.each(func(t extent) {
		switch {
		case s.depthwise:
			taps = append(taps, int32(x.index(t)*pixelBytes))
		case t[3] == 0:
			for word := range ceilDiv(s.kernel[3]*pixelBytes, wordBytes) {
				taps = append(taps, int32(x.index(t)*pixelBytes+wordBytes*word))
			}
		}
	})
	return &layout{pixels: withSlack(pixels), taps: withSlack(taps)}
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
