package images

import (
	"testing"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

func TestHashingAgreesWithFingerprintsAndReadsOnce(t *testing.T) {
	for _, stored := range []array.Type{array.Uint8, array.Float32} {
		reads := 0
		set, err := Layout{Channels: NoChannels}.Set(&Stack{Len: 4, Shape: []int{3, 5}, Type: stored, Read: func(row int, dst []byte) error {
			reads++
			for i := range dst {
				dst[i] = byte(row + i)
			}
			return nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		hashing := NewHashing(set)
		if _, err := Load(hashing, []int{2, 0}); err != nil {
			t.Fatal(err)
		}
		contents, err := hashing.Contents(t.Context(), 1)
		if err != nil || reads != set.Len() {
			t.Fatalf("%d reads, with the error %v", reads, err)
		}
		prints, err := Fingerprints(t.Context(), set, seq.UpTo(set.Len()), 1)
		for row, p := range prints {
			if err != nil || p.Content != contents[row] {
				t.Errorf("image %d of %v has the hash %d, want %d (%v)", row, stored, contents[row], p.Content, err)
			}
		}
	}
}
