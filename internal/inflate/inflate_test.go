package inflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
)

// sample mixes noise of skewed frequencies, which gives long codes, with repeats at every distance.
func sample(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	data := []byte{0}
	for len(data) < size {
		for range random.IntN(40) {
			data = append(data, byte(random.ExpFloat64()*float64(1+seed%50)))
		}
		distance := 1 + random.IntN(min(len(data), 1<<random.IntN(16)))
		for range random.IntN(1 << random.IntN(10)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data[:size]
}

func gzipped(data []byte, level int) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, level)
	w.Header = gzip.Header{Name: "scan.nii", Comment: "a note", Extra: []byte("BC\x02\x00ab")}
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

func TestInflatesWhatTheStandardLibraryDeflates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := sample(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 300_000).Draw(t, "size"))
		level, split := rapid.IntRange(-2, 9).Draw(t, "level"), rapid.IntRange(0, len(data)).Draw(t, "split")
		members := bytes.Join([][]byte{gzipped(data[:split], level), gzipped(data[split:], level), make([]byte, split%3)}, nil)
		var stream bytes.Buffer
		w, _ := zlib.NewWriterLevel(&stream, level)
		_, _ = w.Write(data)
		w.Close()

		for _, c := range []struct {
			inflate func(dst, src []byte) (int, error)
			src     []byte
		}{{Gzip, members}, {Zlib, stream.Bytes()}} {
			got := make([]byte, len(data))
			if n, err := c.inflate(got, c.src); err != nil || n != len(data) || !bytes.Equal(got, data) {
				t.Fatalf("inflated %d of %d bytes: %v", n, len(data), err)
			}
			if _, err := c.inflate(got[:len(got)/2], c.src); len(data) > 0 && !errors.Is(err, ErrTooLong) {
				t.Fatalf("into half the room: %v", err)
			}
		}
	})
}

func TestEveryCutAndFlipIsFound(t *testing.T) {
	data := sample(7, 5000)
	packed, dst := gzipped(data, 6), make([]byte, len(data))
	for n := range packed {
		if _, err := Gzip(dst, bytes.Clone(packed[:n])); !errors.Is(err, ErrCutShort) {
			t.Fatalf("cut to %d bytes: %v", n, err)
		}
		flipped := bytes.Clone(packed)
		flipped[n] ^= 1 << (n % 8)
		if _, err := Gzip(dst, flipped); err == nil && !bytes.Equal(dst, data) {
			t.Fatalf("a flip in byte %d gave other data and no error", n)
		}
	}
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for seed := range uint64(8) {
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, int(seed))
		_, _ = w.Write(sample(seed, 30<<seed))
		w.Close()
		f.Add(packed.Bytes())
	}
	const room = 1 << 13
	f.Fuzz(func(t *testing.T, src []byte) {
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(src)), room+1))
		got := make([]byte, room+64)
		n, _, err := new(decoder).inflate(got[:room], pad(bytes.Clone(src)))
		if wantErr == nil && len(want) <= room && (err != nil || !bytes.Equal(got[:n], want)) {
			t.Fatalf("inflated %d bytes, %v; want %d", n, err, len(want))
		}
		if !bytes.Equal(got[room:], make([]byte, 64)) {
			t.Fatal("wrote past the buffer")
		}
	})
}
