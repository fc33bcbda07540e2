package jpeg

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

// The package picture compares whole files of every sort with Pillow.

// byDefinition is the sample that the standard's formula gives, unrounded.
func byDefinition(b *block, q *quantizer, x, y int) float64 {
	basis := func(frequency, at int) float64 {
		if frequency == 0 {
			return math.Sqrt(1.0 / 8)
		}
		return math.Cos(float64((2*at+1)*frequency)*math.Pi/16) / 2
	}
	sum := 128.0
	for i, c := range b {
		sum += float64(c) * float64(q[i]) * basis(i%8, x) * basis(i/8, y)
	}
	return min(max(sum, 0), 255)
}

func TestTheTransformIsAccurateAndTheSameOnEveryProcessor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for try := range 200 {
		var b block
		var q quantizer
		// A damaged file has coefficients that overflow the sums.
		most, damaged := 20, try%2 == 1
		if damaged {
			most = math.MaxInt16
		}
		for range 1 + random.IntN(64) {
			i := random.IntN(64)
			b[i], q[i] = int16(random.IntN(2*most)-most), 1+random.Int32N(int32(most))
		}
		c, portable, first, second := component{Pix: make([]uint8, 64), Stride: 8, quantizer: &q}, make([]uint8, 64), b, b
		c.reconstruct(&first, 0, 0)
		if inverseDCT(portable, 8, &second, &q); !slices.Equal(c.Pix, portable) || first != (block{}) || second != (block{}) {
			t.Fatalf("block %d is %v, and %v in portable code, or was not emptied", try, c.Pix, portable)
		}
		for i, got := range portable {
			if want := byDefinition(&b, &q, i%8, i/8); !damaged && math.Abs(float64(got)-want) > 1 {
				t.Fatalf("sample %d of block %d is %d; want %.2f", i, try, got, want)
			}
		}
	}
}

func TestAFileThatIsCutAnywhereIsRefused(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 24, 17))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	if err := jpeg.Encode(&file, noise, nil); err != nil {
		t.Fatal(err)
	}
	var d Decoder
	whole := file.Bytes()[:file.Len()-2] // The marker at the end adds nothing.
	if h, planes, err := d.Decode(whole); err != nil || h.Size != noise.Rect.Max || len(planes) != 3 {
		t.Fatalf("got %v and %d planes, error %v", h, len(planes), err)
	}
	for end := range whole {
		_, _, err := d.Decode(whole[:end:end])
		testenv.WantError(t, err, "ends before its last pixel")
	}
}
