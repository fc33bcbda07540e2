package trainer

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/seq"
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
	rearrange(dst, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, [][]int32{{1, 1}, {2, 1, 0}})
	if want := []byte{11, 12, 9, 10, 7, 8, 11, 12, 9, 10, 7, 8}; !bytes.Equal(dst, want) {
		t.Errorf("got %v, want %v", dst, want)
	}
	r, flips := (&Training{}).random(augmentStream, 0), 0
	for range 100 {
		sources := [][]int32{make([]int32, 9), make([]int32, 9), make([]int32, 9)}
		Augmentation{Shift: 2, Flip: true}.draw(r, sources)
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
