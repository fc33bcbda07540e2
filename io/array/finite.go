package array

import "encoding/binary"

// AllFinite reports whether bytes hold no float32 that is NaN or infinite.
func AllFinite(floats []byte) bool {
	if finite, ok := allFiniteInVectors(floats); ok {
		return finite
	}
	// Adding 1 to an exponent of all ones carries into the sign. Looking for that needs no branch.
	const exponents, ones, signs = 0xff<<55 | 0xff<<23, 1<<55 | 1<<23, 1<<63 | 1<<31
	var carries uint64
	for ; len(floats) >= 16; floats = floats[16:] {
		carries |= (binary.NativeEndian.Uint64(floats)&exponents + ones) | (binary.NativeEndian.Uint64(floats[8:])&exponents + ones)
	}
	for ; len(floats) >= 4; floats = floats[4:] {
		carries |= uint64(binary.NativeEndian.Uint32(floats))&exponents + ones
	}
	return carries&signs == 0
}
