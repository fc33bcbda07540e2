package cpu

// The depthwise gradient of x has too few products for scatter to pay. It is
// gathered instead. With a stride, the pixels of x fall into phases by their
// remainder, and each phase is a plain convolution of y with some of the taps.

// A phase is one remainder's part of a tile.
type phase struct {
	pixels []int32 // the offsets in the tile of x
	lasts  []int32 // of the last pixel of y that reaches each
	taps   []int32 // from there
}

// tapsOf visits the taps t that reach the pixels whose place, with the padding, has the remainder.
// They count from the one with the last pixel of y, so back is how far each one's pixel is before that.
func (g *geometry) tapsOf(remainder extent, visit func(t, back extent)) {
	g.tapCounts(remainder).each(func(back extent) {
		var t extent
		for a := range t {
			t[a] = remainder[a] + back[a]*g.stride[a]
		}
		visit(t, back)
	})
}

func (g *geometry) tapCounts(remainder extent) (counts extent) {
	for a := range counts {
		counts[a] = ceilDiv(max(0, g.kernel[a]-remainder[a]), g.stride[a])
	}
	return counts
}

func floorDiv(a, b int) int { return (a - (a%b+b)%b) / b }

// phasesOf lays out a tile, with a phase for each remainder in row-major order.
func (g *geometry) phasesOf(t tile) *layout {
	pixelBytes := 4 * g.x.channels
	l := &layout{phases: make([]phase, g.stride.pixels())}
	t.x.size.each(func(p extent) {
		var remainder, q extent
		for a := range p {
			place := t.x.from[a] + p[a] + g.pad[a]
			q[a] = floorDiv(place, g.stride[a])
			remainder[a] = place - q[a]*g.stride[a]
			q[a] -= t.y.from[a]
		}
		ph := &l.phases[g.stride.index(remainder)]
		ph.pixels = append(ph.pixels, int32(t.x.size.index(p)*pixelBytes))
		ph.lasts = append(ph.lasts, int32(t.y.size.index(q)*pixelBytes))
	})
	g.stride.each(func(remainder extent) {
		ph := &l.phases[g.stride.index(remainder)]
		g.tapsOf(remainder, func(_, back extent) { ph.taps = append(ph.taps, int32(-t.y.size.index(back)*pixelBytes)) })
		ph.pixels, ph.lasts = withSlack(ph.pixels), withSlack(ph.lasts)
	})
	return l
}
