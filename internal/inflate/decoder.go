package inflate

import (
	"bytes"
	"encoding/binary"
)

// A decoder inflates one DEFLATE stream.
type decoder struct {
	src      []byte // with its padding
	position int    // in src, in bits
	dst      []byte
	written  int

	literals, distances table
}

// inflate returns the number of bytes that the stream gave, and what follows it in src.
func (d *decoder) inflate(dst, src []byte) (n int, rest []byte, err error) {
	d.src, d.position, d.dst, d.written = src[:len(src)+Padding], 0, dst, 0
	for last := false; !last; {
		last = d.take(1) == 1
		err := d.block()
		// Whatever else went wrong may have come from decoding the padding.
		if d.position > 8*len(src) {
			return 0, nil, ErrCutShort
		}
		if err != nil {
			return 0, nil, err
		}
	}
	return d.written, src[(d.position+7)/8:], nil
}

// peek is at least the next 57 bits, or zeros past the padding.
func (d *decoder) peek() uint64 {
	if at := d.position / 8; at+8 <= len(d.src) {
		return binary.LittleEndian.Uint64(d.src[at:]) >> (d.position & 7)
	}
	return 0
}

func (d *decoder) take(bits int) int {
	v := d.peek() & (1<<bits - 1)
	d.position += bits
	return int(v)
}

var (
	fixedLiteralLengths = bytes.Join([][]byte{
		bytes.Repeat([]byte{8}, 144), bytes.Repeat([]byte{9}, 112), bytes.Repeat([]byte{7}, 24), bytes.Repeat([]byte{8}, 8),
	}, nil)
	fixedDistanceLengths = bytes.Repeat([]byte{5}, 32)
)

func (d *decoder) block() error {
	const stored, fixed, dynamic = 0, 1, 2
	literals, distances := fixedLiteralLengths, fixedDistanceLengths
	switch d.take(2) {
	case stored:
		return d.storedBlock()
	case fixed:
	case dynamic:
		split := 257 + d.take(5)
		var buffer [len(literalSymbols) + len(distanceSymbols)]byte
		lengths := buffer[:split+1+d.take(5)]
		if !d.codeLengths(lengths) {
			return ErrCorrupt
		}
		literals, distances = lengths[:split], lengths[split:]
	default:
		return ErrCorrupt
	}
	if !d.literals.build(literals, literalSymbols[:]) || !d.distances.build(distances, distanceSymbols[:]) {
		return ErrCorrupt
	}
	return d.symbols()
}

func (d *decoder) storedBlock() error {
	d.position = (d.position + 7) &^ 7
	n := d.take(16)
	if d.take(16) != n^0xffff {
		return ErrCorrupt
	}
	start := d.position / 8
	d.position += 8 * n
	switch {
	case start+n > len(d.src):
		return ErrCutShort
	case d.written+n > len(d.dst):
		return ErrTooLong
	}
	d.written += copy(d.dst[d.written:], d.src[start:start+n])
	return nil
}

// codeLengths reads the lengths of a dynamic block's codes, which are themselves in a Huffman code.
func (d *decoder) codeLengths(lengths []byte) bool {
	order := [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var own [len(order)]byte
	for _, symbol := range order[:4+d.take(4)] {
		own[symbol] = byte(d.take(3))
	}
	if !d.distances.build(own[:], lengthSymbols[:]) {
		return false
	}
	for i := 0; i < len(lengths); {
		e := d.distances[d.peek()&(1<<rootBits-1)]
		d.position += int(e & 63)
		length, repeat := byte(e>>16), 1
		switch {
		case e&invalid != 0, length == 16 && i == 0:
			return false
		case length == 16:
			length, repeat = lengths[i-1], 3+d.take(2)
		case length == 17:
			length, repeat = 0, 3+d.take(3)
		case length == 18:
			length, repeat = 0, 11+d.take(7)
		}
		if i+repeat > len(lengths) {
			return false
		}
		for range repeat {
			lengths[i] = length
			i++
		}
	}
	return true
}

// symbols decodes up to the end of the block. The fast loop leaves to the
// checked one whatever is rare: long codes, errors and the buffers' ends.
func (d *decoder) symbols() error {
	for {
		d.fastSymbols()
		if done, err := d.symbol(); done || err != nil {
			return err
		}
	}
}

// next decodes one code of the table with its extra bits.
func (d *decoder) next(t *table) (entry, int) {
	input := d.peek()
	e := t[input&(1<<rootBits-1)]
	if e&link != 0 {
		input >>= rootBits
		d.position += rootBits
		e = t[uint64(e>>16)+input&(1<<linkBits-1)]
	}
	d.position += int(e & 63)
	return e, e.value(input)
}

// symbol decodes one literal or match, with every check.
func (d *decoder) symbol() (done bool, err error) {
	e, value := d.next(&d.literals)
	switch {
	case e&invalid != 0, d.position > 8*(len(d.src)-Padding):
		return true, ErrCorrupt
	case e&end != 0:
		return true, nil
	case d.written == len(d.dst):
		return true, ErrTooLong
	case e&literal != 0:
		d.dst[d.written] = byte(value)
		d.written++
		return false, nil
	}
	e, distance := d.next(&d.distances)
	from, stop := d.written-distance, d.written+value
	switch {
	case e&invalid != 0, from < 0:
		return true, ErrCorrupt
	case stop > len(d.dst):
		return true, ErrTooLong
	}
	for d.written < stop {
		d.written += copy(d.dst[d.written:stop], d.dst[from:d.written])
	}
	return false, nil
}
