package cpu

// The gradient of x has too few products for scatter to pay if it is depthwise or
// has few channels. It is gathered instead. With a stride, the pixels of x fall into phases by their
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
func (s *scheme) phasesOf(t tile) *layout {
	xBytes, yBytes, words := 4*s.x.channels, 4*s.y.channels, ceilDiv(s.y.channels, s.form.Word())
	if s.depthwise {
		words = 1
	}
	l := &layout{phases: make([]phase, s.stride.pixels())}
	t.x.size.each(func(p extent) {
		var remainder, q extent
		for a := range p {
			place := t.x.from[a] + p[a] + s.pad[a]
			q[a] = floorDiv(place, s.stride[a])
			remainder[a] = place - q[a]*s.stride[a]
			q[a] -= t.y.from[a]
		}
		ph := &l.phases[s.stride.index(remainder)]
		ph.pixels = append(ph.pixels, int32(t.x.size.index(p)*xBytes))
		ph.lasts = append(ph.lasts, int32(t.y.size.index(q)*yBytes))
	})
	s.stride.each(func(remainder extent) {
		ph := &l.phases[s.stride.index(remainder)]
		s.tapsOf(remainder, func(_, back extent) {
			for word := range words {
				ph.taps = append(ph.taps, int32(4*word*s.form.Word()-t.y.size.index(back)*yBytes))
			}
		})
		ph.pixels, ph.lasts = withSlack(ph.pixels), withSlack(ph.lasts)
	})
	return l
}
