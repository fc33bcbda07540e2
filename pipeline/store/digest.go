package store

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"lukechampine.com/blake3"
)

// A Digest is the BLAKE3 hash of what came out: a file, or a part of an artifact.
type Digest [32]byte

// A Key is the hash of what was asked for. Artifacts are stored under their keys.
type Key [32]byte

// Sum is the digest of data.
func Sum(data []byte) Digest { return blake3.Sum256(data) }

// ParseDigest reads what [Digest.String] wrote.
func ParseDigest(text string) (Digest, error) {
	var d Digest
	err := d.UnmarshalText([]byte(text))
	return d, err
}

// String is the digest in hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText writes the digest in hexadecimal.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText reads a digest in hexadecimal.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != 2*len(d) {
		return fmt.Errorf("%q is not a hash of %d hexadecimal digits", text, 2*len(d))
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// String is the key in hexadecimal.
func (k Key) String() string { return Digest(k).String() }

// MarshalText writes the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return Digest(k).MarshalText() }

// UnmarshalText reads a key in hexadecimal.
func (k *Key) UnmarshalText(text []byte) error { return (*Digest)(k).UnmarshalText(text) }

// A Hash computes a digest from a stream of bytes or a sequence of fields.
type Hash struct{ state *blake3.Hasher }

// NewHash returns an empty hash.
func NewHash() *Hash { return &Hash{blake3.New(len(Digest{}), nil)} }

// Write adds bytes. It never fails.
func (h *Hash) Write(p []byte) (int, error) { return h.state.Write(p) }

// Add adds fields, each with its length, so that "ab", "c" differs from "a", "bc".
func (h *Hash) Add(fields ...string) *Hash {
	var size [8]byte
	for _, field := range fields {
		binary.LittleEndian.PutUint64(size[:], uint64(len(field)))
		_, _ = h.state.Write(size[:])
		_, _ = io.WriteString(h.state, field)
	}
	return h
}

// Digest is the digest of all that was added.
func (h *Hash) Digest() Digest {
	var d Digest
	h.state.Sum(d[:0])
	return d
}
