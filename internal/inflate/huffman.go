package inflate

import "math/bits"

// An entry of a decoding table holds, from the lowest bit up: the number of bits
// to consume (8 bits), how many of those are the code and not its extra bits (4),
// flags (4), and a value (16).
type entry uint32

const (
	literal entry = 1 << 15 // the value is a byte of output
	link    entry = 1 << 14 // the value is where a second table starts, for a code longer than rootBits
	end     entry = 1 << 13 // of the block
	invalid entry = 1 << 12

	maxCodeBits = 15
	rootBits    = 11
	linkBits    = maxCodeBits - rootBits
)

// A table has room for the root and a second table for each of 288 symbols.
type table [1 << 13]entry

// What each symbol of the three alphabets means, as an entry without its code.
var literalSymbols, distanceSymbols, lengthSymbols = alphabets()

func alphabets() (literals [288]entry, distances [32]entry, lengths [19]entry) {
	for i := range entry(256) {
		literals[i] = i<<16 | literal
	}
	base := entry(3)
	for i := range entry(28) {
		extra := max(i/4, 1) - 1
		literals[257+i] = base<<16 | extra
		base += 1 << extra
	}
	literals[256], literals[285], literals[286], literals[287] = end, 258<<16, invalid, invalid
	base = 1
	for i := range entry(30) {
		extra := max(i/2, 1) - 1
		distances[i] = base<<16 | extra
		base += 1 << extra
	}
	distances[30], distances[31] = invalid, invalid
	for i := range lengths {
		lengths[i] = entry(i) << 16
	}
	return literals, distances, lengths
}

// build fills the table for the canonical code with these lengths. It reports
// false if there are more codes than their lengths allow. Bit patterns that no
// code has are marked invalid.
func (t *table) build(lengths []byte, symbols []entry) bool {
	// Sort the symbols by length.
	var starts [maxCodeBits + 2]int
	for _, n := range lengths {
		starts[n+1]++
	}
	for n := range maxCodeBits + 1 {
		starts[n+1] += starts[n]
	}
	var sorted [len(literalSymbols)]uint16
	next := starts
	for symbol, n := range lengths {
		sorted[next[n]] = uint16(symbol)
		next[n]++
	}

	t[0] = invalid
	code, free := 0, 1<<rootBits
	for n := 1; n <= maxCodeBits; n++ {
		if n <= rootBits {
			// Shorter codes do not care about the new bit.
			copy(t[1<<(n-1):1<<n], t[:1<<(n-1)])
		}
		if code <<= 1; code+starts[n+1]-starts[n] > 1<<n {
			return false
		}
		for _, symbol := range sorted[starts[n]:starts[n+1]] {
			// Codes are packed from their highest bit, into bytes that are read from their lowest.
			pattern := int(bits.Reverse16(uint16(code)) >> (16 - n))
			if n <= rootBits {
				t[pattern] = symbols[symbol] + entry(n)<<8 + entry(n)
			} else {
				free = t.addLong(pattern, n-rootBits, symbols[symbol], free)
			}
			code++
		}
	}
	return true
}

// addLong enters a code of rootBits+n bits, and returns where the table's free room now starts.
func (t *table) addLong(pattern, n int, symbol entry, free int) int {
	root := &t[pattern&(1<<rootBits-1)]
	if *root&link == 0 {
		*root = entry(free)<<16 | link
		for range 1 << linkBits {
			t[free] = invalid
			free++
		}
	}
	for i := pattern >> rootBits; i < 1<<linkBits; i += 1 << n {
		t[int(*root>>16)+i] = symbol + entry(n)<<8 + entry(n)
	}
	return free
}

// value is the entry's value plus its extra bits, given the input from its code on.
func (e entry) value(input uint64) int {
	return int(e>>16) + int(input&(1<<(e&63)-1)>>(e>>8&15))
}
