package trainer

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

func TestEveryRowIsInOneBatchAnEpoch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		training := &Training{Rows: seq.From(5, rapid.IntRange(2, 50).Draw(t, "rows")), Batch: rapid.IntRange(2, 20).Draw(t, "batch"), Epochs: 2}
		steps := training.stepsPerEpoch()
		from, to, batchAt := training.batches(steps, rapid.IntRange(1, 8).Draw(t, "burst"))
		var seen []int
		for i := from; i < to; i++ {
			b := batchAt(i)
			if last := len(b.rows) - (len(b.extra)/controls-1)*training.Batch; last < 2 || last > training.Batch+1 {
				t.Fatalf("a batch has %d rows", last)
			}
			seen = append(seen, b.rows...)
		}
		if slices.Sort(seen); !slices.Equal(seen, training.Rows) {
			t.Fatalf("an epoch has the rows %v", seen)
		}
	})
}

func TestAugmentationMovesWholePixels(t *testing.T) {
	// Two rows of three pixels with two channels: moved up by one, and mirrored.
	dst := make([]byte, 12)
	m := move{dims: []int{2, 3}, flip: true, shifts: [3]int{1}}
	m.mirror(dst, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})
	m.shift(dst)
	if want := []byte{11, 12, 9, 10, 7, 8, 11, 12, 9, 10, 7, 8}; !bytes.Equal(dst, want) {
		t.Errorf("got %v, want %v", dst, want)
	}
	r, flips := (&Training{}).random(augmentStream, 0), 0
	for range 100 {
		sources := slices.Collect(slices.Chunk(Augmentation{Shift: 2, Flip: true}.draw(r, []int{9, 9, 9, 1}).appendSources(nil), 9))
		for axis, table := range sources {
			if step := table[5] - table[4]; table[4] < 2 || table[4] > 6 || step != 1 && (axis > 0 || step != -1) {
				t.Fatalf("axis %d has the sources %v", axis, table)
			}
		}
		if sources[0][5] < sources[0][4] {
			flips++
		}
	}
	if flips < 30 || flips > 70 {
		t.Errorf("%d of 100 volumes were mirrored", flips)
	}
}

func TestAnImageMovesInPlaceAsItsSourcesSay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(1, 4), 3, 4).Draw(t, "shape")
		random := (&Training{Seed: rapid.Uint64().Draw(t, "seed")}).random(augmentStream, 0)
		m, image := Augmentation{Shift: rapid.IntRange(0, 5).Draw(t, "shift"), Flip: true}.draw(random, shape), make([]byte, array.Len(shape))
		for i := range image {
			image[i] = byte(i)
		}
		got := slices.Clone(image)
		if m.flip {
			m.mirror(got, image)
		}
		m.shift(got)
		for i, source := range got {
			want, sources := i%shape[len(shape)-1], m.appendSources(nil)
			for axis, stride := range m.strides(len(image)) {
				if stride > 0 {
					want, sources = want+stride*int(sources[i/stride%shape[axis]]), sources[shape[axis]:]
				}
			}
			if int(source) != want {
				t.Fatalf("under %+v, byte %d is from %d, want %d", m, i, source, want)
			}
		}
	})
}
