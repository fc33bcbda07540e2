package jpeg

import (
	"image"
	"math/bits"
	"slices"
)

// zigzag gives the place in a block of each coefficient, in the order in which they are coded.
var zigzag = func() (order [64]uint8) {
	k := 0
	for diagonal := range 15 {
		for i := range diagonal + 1 {
			row, column := i, diagonal-i
			if diagonal%2 == 0 {
				row, column = column, row
			}
			if row < 8 && column < 8 {
				order[k] = uint8(8*row + column)
				k++
			}
		}
	}
	return order
}()

// A scan codes the blocks of some components: whole, or in a progressive file some bits of a band of their coefficients.
type scan struct {
	*bitReader
	members []member
	// The band is from first to last, in zigzag order. The lowest bit that the scan gives is worth scale.
	first, last int
	scale       int16
	// refines is true if an earlier scan gave the higher bits.
	refines bool
	// emptyBlocks counts the coming blocks that have no new coefficient in the band.
	emptyBlocks int
	// whole holds a sequential file's block.
	whole block
}

// A member is a component during a scan.
type member struct {
	*component
	dc, ac *huffman
	blocks image.Point // in a unit of this scan
	lastDC int16
}

const (
	// maxUnitBlocks is the standard's limit on the blocks of an interleaved unit.
	maxUnitBlocks = 10
	// zeroRun is the run of the symbol without a coefficient that stands for 16 zeros. Shorter ones end the block.
	zeroRun = 15
)

func (d *Decoder) decodeScan(header []byte) error {
	s, err := d.newScan(header)
	if err != nil {
		return err
	}
	units := d.units
	if only := &s.members[0]; len(s.members) == 1 {
		units, only.blocks = cover(d.Size, only.Every.Mul(8)), image.Pt(1, 1)
	}
	d.rest = s.load(d.rest)
	restarts, coded := 0, 0
	for y := range units.Y {
		for x := range units.X {
			if coded > 0 && coded == d.restartInterval {
				if marker, _ := d.nextMarker(); marker != firstRestart+byte(restarts%8) {
					return d.damage()
				}
				s.restart()
				d.rest, restarts, coded = s.load(d.rest), restarts+1, 0
			}
			if coded++; !s.unit(x, y) {
				return d.damage()
			}
		}
	}
	return nil
}

// damage is the error for coded data that make no sense.
func (f *file) damage() error {
	if len(f.rest) < 2 {
		return errCutShort
	}
	return invalid("coded data")
}

func (d *Decoder) newScan(header []byte) (*scan, error) {
	bad := invalid("scan header")
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return nil, bad
	}
	s, tail := &scan{bitReader: &d.bits, last: 63, scale: 1}, header[len(header)-3:]
	if d.progressive {
		s.first, s.last, s.refines, s.scale = int(tail[0]), int(tail[1]), tail[2]>>4 != 0, 1<<(tail[2]&15)
		if s.first > s.last || s.last > 63 || s.first == 0 && s.last > 0 || s.first > 0 && header[0] > 1 {
			return nil, bad
		}
	}
	blocks := 0
	for entry := range slices.Chunk(header[1:len(header)-3], 2) {
		m := member{component: d.find(entry[0], s.members), dc: d.table(0, entry[1]>>4), ac: d.table(1, entry[1]&15)}
		if m.component == nil || m.dc == nil && s.first == 0 && !s.refines || m.ac == nil && s.last > 0 {
			return nil, bad
		}
		if m.quantizer == nil {
			m.quantizer = d.quantizers[m.table]
		}
		m.blocks, blocks = m.sampling, blocks+m.sampling.X*m.sampling.Y
		if s.members = append(s.members, m); m.quantizer == nil || len(s.members) > 1 && blocks > maxUnitBlocks {
			return nil, bad
		}
	}
	return s, nil
}

// find is the first component with an id that is not yet a member: some programs give all the same one.
func (f *file) find(id byte, members []member) *component {
	for i := range f.components {
		if c := &f.components[i]; c.id == id && !slices.ContainsFunc(members, func(m member) bool { return m.component == c }) {
			return c
		}
	}
	return nil
}

func (s *scan) restart() {
	s.emptyBlocks = 0
	for i := range s.members {
		s.members[i].lastDC = 0
	}
}

// unit decodes a minimum coded unit. Like the methods below, it reports whether the data were valid.
func (s *scan) unit(x, y int) bool {
	for i := range s.members {
		m := &s.members[i]
		for down := range m.blocks.Y {
			for across := range m.blocks.X {
				if !s.block(m, x*m.blocks.X+across, y*m.blocks.Y+down) || s.overrun() {
					return false
				}
			}
		}
	}
	return true
}

func (s *scan) block(m *member, x, y int) bool {
	if m.coefficients == nil {
		validDC := s.readDC(m, &s.whole)
		_, end := s.readAC(m.ac, &s.whole, 1)
		m.reconstruct(&s.whole, x, y)
		return validDC && end.length != 0
	}
	at := y*m.Stride/8 + x
	b, nonzero := &m.coefficients[at], &m.nonzero[at]
	switch {
	case s.first == 0 && s.refines:
		b[0] |= int16(s.take(1)) * s.scale
	case s.first == 0:
		return s.readDC(m, b)
	case s.refines:
		return s.refineAC(m.ac, b, nonzero)
	case s.emptyBlocks > 0:
		s.emptyBlocks--
	default:
		found, end := s.readAC(m.ac, b, s.first)
		*nonzero |= found
		s.emptyBlocks = s.countEmpty(end) - 1
		return end.length != 0
	}
	return true
}

// countEmpty is how many blocks a symbol ends, the present one among them.
func (s *scan) countEmpty(end symbol) int { return 1<<end.run + s.take(end.run) }

func (s *scan) readDC(m *member, b *block) bool {
	code, difference := s.next(m.dc)
	m.lastDC += difference
	b[0] = m.lastDC * s.scale
	return code.length != 0 && code.run == 0
}

// readAC reads coefficients from the k-th to the end of the band. It returns a bit for each
// that it set, and the symbol that ends the block, which has no length if the data are invalid.
//
// Most of a file's time is spent here. Each symbol is looked up in the bits that were
// loaded for the one before it, so that the look-up does not wait for the load.
func (s *scan) readAC(h *huffman, b *block, k int) (nonzero uint64, end symbol) {
	data, position := s.data, s.position
	index := peek(data, position) >> (64 - quickBits)
	for ; k <= s.last; k++ {
		input, code := peek(data, position), h.quick[index]
		if code.length == 0 {
			code = h.search(input)
		}
		position, index = position+uint(code.total), input<<(code.total&63)>>(64-quickBits)
		if k += int(code.run); code.size == 0 {
			if code.run == zeroRun {
				continue
			}
			s.position = position
			return nonzero, code
		}
		if k > s.last {
			return nonzero, symbol{}
		}
		b[zigzag[k&63]&63], nonzero = code.value(input)*s.scale, nonzero|1<<(k&63)
	}
	s.position = position
	return nonzero, symbol{length: 1}
}

// refineAC reads one more bit of each coefficient in the band. Runs count only those that were 0 so far.
func (s *scan) refineAC(h *huffman, b *block, nonzero *uint64) bool {
	band := ^uint64(0) << s.first & (^uint64(0) >> (63 - s.last))
	for s.emptyBlocks == 0 && band != 0 {
		code, sign := s.next(h)
		if code.length == 0 || code.size > 1 {
			return false
		}
		if code.size == 0 && code.run != zeroRun {
			s.emptyBlocks = s.countEmpty(code)
			break
		}
		zeros := band &^ *nonzero
		for range code.run {
			zeros &= zeros - 1
		}
		passed := zeros ^ (zeros - 1)
		s.correct(b, band&passed&*nonzero)
		if band &^= passed; code.size == 1 {
			if zeros == 0 {
				return false
			}
			b[zigzag[bits.TrailingZeros64(zeros)]] = sign * s.scale
			*nonzero |= zeros & passed
		}
	}
	if s.emptyBlocks > 0 {
		s.correct(b, band&*nonzero)
		s.emptyBlocks--
	}
	return true
}

// correct adds a bit to the magnitude of each of some coefficients.
func (s *scan) correct(b *block, which uint64) {
	data, position := s.data, s.position
	for ; which != 0; which &= which - 1 {
		c := &b[zigzag[bits.TrailingZeros64(which)&63]&63]
		step, negative := int16(int8(data[position/8]<<(position&7))>>7)&s.scale&^*c, *c>>15
		*c += step ^ negative - negative
		position++
	}
	s.position = position
}
