package jpeg

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"sync"
)

const (
	maxCodeBits = 16
	// quickBits is the longest code that one look-up decodes.
	quickBits = 10
	// padding holds the longest block: 64 codes of 16 bits, each with 15 more.
	padding = 64*4 + 16
)

// A symbol says that a run of zeros is followed by a coefficient of some size in bits, which come after its code.
type symbol struct {
	// length is the code's, and 0 if there is no such code. total adds the size.
	length, total uint8
	run, size     uint8
}

// value is the coefficient, given the input from the code on. A first bit of 0 makes it negative.
func (s symbol) value(input uint64) int16 {
	input <<= s.length & 63
	negative := ^(int64(input) >> 63)
	magnitude := int64((input ^ uint64(negative)) >> 1 >> (^s.size & 63))
	return int16(magnitude ^ negative - negative)
}

// A huffman decodes one table's codes.
type huffman struct {
	quick [1 << quickBits]symbol
	// definition has the number of codes of each length, and then their symbols.
	definition []byte
}

func (f *file) readCodes(segment []byte) error {
	for len(segment) > maxCodeBits {
		class, table, end, free := int(segment[0]>>4), int(segment[0]&15), 1+maxCodeBits, 1
		for _, count := range segment[1:end] {
			end, free = end+int(count), 2*free-int(count)
		}
		if class >= len(f.codes) || table >= len(f.codes[0]) || end > len(segment) || free < 0 {
			return invalid("Huffman table")
		}
		f.codes[class][table], segment = segment[1:end], segment[end:]
	}
	return nil
}

// standardCodes has the tables of the standard's Annex K, which frames of video leave out. Go's encoder writes them.
var standardCodes = sync.OnceValue(func() [2][4][]byte {
	var encoded bytes.Buffer
	var f file
	_ = jpeg.Encode(&encoded, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // Writing to memory cannot fail,
	_, _ = f.start(encoded.Bytes())                                       // and the file is valid.
	return f.codes
})

// table is ready to decode with, or nil if the file does not define it.
func (d *Decoder) table(class int, id byte) *huffman {
	if int(id) >= len(d.codes[class]) {
		return nil
	}
	h, definition := &d.tables[class][id], d.codes[class][id]
	if definition == nil {
		definition = standardCodes()[class][id]
	}
	if definition == nil {
		return nil
	}
	if !bytes.Equal(h.definition, definition) {
		h.build(definition)
	}
	return h
}

func (h *huffman) build(definition []byte) {
	h.definition = append(h.definition[:0], definition...)
	free, symbols := h.quick[:], definition[maxCodeBits:]
	for length := 1; length <= quickBits; length++ {
		for _, meaning := range symbols[:definition[length-1]] {
			s, span := newSymbol(length, meaning), 1<<(quickBits-length)
			for i := range span {
				free[i] = s
			}
			free = free[span:]
		}
		symbols = symbols[definition[length-1]:]
	}
	clear(free)
}

func newSymbol(length int, meaning byte) symbol {
	return symbol{uint8(length), uint8(length) + meaning&15, meaning >> 4, meaning & 15}
}

// search finds a code of any length: those of one length count up from twice the end of the shorter ones.
func (h *huffman) search(input uint64) symbol {
	first, symbols := 0, h.definition[maxCodeBits:]
	for i, count := range h.definition[:maxCodeBits] {
		if at := int(input>>((63-i)&63)) - first; at < int(count) {
			return newSymbol(i+1, symbols[at])
		}
		first, symbols = 2*(first+int(count)), symbols[count:]
	}
	return symbol{}
}

// A bitReader reads the coded data between two markers.
type bitReader struct {
	data     []byte // without stuffed bytes, and with padding
	position uint   // in bits
}

// load takes the data up to the next marker, and returns the rest.
func (r *bitReader) load(rest []byte) []byte {
	r.data, r.position = r.data[:0], 0
	for {
		before, after, _ := bytes.Cut(rest, []byte{0xff})
		if r.data = append(r.data, before...); len(after) == 0 || after[0] != 0 && after[0] != 0xff {
			r.data = append(r.data, make([]byte, padding)...)
			return rest[len(before):]
		}
		if rest = after; after[0] == 0 {
			r.data, rest = append(r.data, 0xff), after[1:]
		}
	}
}

// overrun reports whether the padding was read. It must be asked after every block.
func (r *bitReader) overrun() bool { return r.position > 8*uint(len(r.data)-padding) }

// peek has at least 57 bits from a position on, the first of them highest.
func peek(data []byte, position uint) uint64 {
	at := position / 8
	return binary.BigEndian.Uint64(data[at:at+8:at+8]) << (position & 7)
}

func (r *bitReader) take(bits uint8) int {
	value := peek(r.data, r.position) >> 1 >> (^bits & 63)
	r.position += uint(bits)
	return int(value)
}

// next reads a symbol and its coefficient.
func (r *bitReader) next(h *huffman) (symbol, int16) {
	input := peek(r.data, r.position)
	s := h.quick[input>>(64-quickBits)]
	if s.length == 0 {
		s = h.search(input)
	}
	r.position += uint(s.total)
	return s, s.value(input)
}
