package inflate

import (
	"encoding/binary"
	"unsafe"
)

// The room that one turn of the fast loop may use: three literals and the
// longest match with a word's overshoot, and three words of input.
const (
	quickOutput = 3 + 258 + 16
	quickInput  = 24
)

// fastSymbols decodes common symbols while both buffers have room to spare, and
// stops before the first that is not common. It calls nothing and checks no index
// that its loop condition has not, so that its state stays in registers.
func (d *decoder) fastSymbols() {
	const mask = 1<<rootBits - 1
	src, dst := unsafe.Pointer(unsafe.SliceData(d.src)), unsafe.Pointer(unsafe.SliceData(d.dst))
	in, out := d.position/8, d.written
	lastIn, lastOut := len(d.src)-quickInput, len(d.dst)-quickOutput
	if in >= lastIn || out >= lastOut {
		return
	}
	// The low count bits of input come before byte in. Only count's low six bits
	// matter, so a whole entry can be taken from it.
	input, count := load(src, in)>>(d.position&7), uint64(56-d.position&7)
	in += 7
	e := d.literals[input&mask]
	for in < lastIn && out < lastOut {
		input, count, in = input|load(src, in)<<(count&63), count|56, in+7-int(count>>3&7)
		if e&literal != 0 {
			*(*byte)(unsafe.Add(dst, out)) = byte(e >> 16)
			input, count, out = input>>(e&63), count-uint64(e), out+1
			if e = d.literals[input&mask]; e&literal != 0 {
				*(*byte)(unsafe.Add(dst, out)) = byte(e >> 16)
				input, count, out = input>>(e&63), count-uint64(e), out+1
				if e = d.literals[input&mask]; e&literal != 0 {
					*(*byte)(unsafe.Add(dst, out)) = byte(e >> 16)
					input, count, out = input>>(e&63), count-uint64(e), out+1
					e = d.literals[input&mask]
					continue
				}
			}
			input, count, in = input|load(src, in)<<(count&63), count|56, in+7-int(count>>3&7)
		}

		rest := input >> (e & 63)
		far := d.distances[rest&mask]
		length, distance := e.value(input), far.value(rest)
		if (e|far)&(link|end|invalid) != 0 || distance > out {
			break
		}
		input, count = rest>>(far&63), count-uint64(e)-uint64(far)
		e = d.literals[input&mask]

		stop := out + length
		if distance >= min(length, 8) {
			store(dst, out, load(dst, out-distance))
			store(dst, out+8, load(dst, out+8-distance))
			for out += 16; out < stop; out += 16 {
				store(dst, out, load(dst, out-distance))
				store(dst, out+8, load(dst, out+8-distance))
			}
		} else {
			// Repeat the pattern through a word, and advance by whole patterns.
			p := &patterns[distance&7]
			word := (load(dst, out-distance) & p.mask) * p.repeat
			for ; out < stop; out += p.step {
				store(dst, out, word)
			}
		}
		out = stop
	}
	d.position, d.written = 8*in-int(count&63), out
}

// A pattern says how the bytes at a distance below 8 repeat through a word.
type pattern struct {
	mask, repeat uint64
	step         int
}

var patterns = func() (all [8]pattern) {
	for n := 1; n < len(all); n++ {
		all[n].mask, all[n].step = 1<<(8*n)-1, 8/n*n
		for at := 0; at < 8; at += n {
			all[n].repeat |= 1 << (8 * at)
		}
	}
	return all
}()

func load(base unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, at))[:])
}

func store(base unsafe.Pointer, at int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(base, at))[:], word)
}
