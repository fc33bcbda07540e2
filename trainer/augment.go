package trainer

import "math/rand/v2"

// Augmentation is the random changes made to each training image.
type Augmentation struct {
	// Shift is the most pixels by which an image moves along each axis. Its edge fills the gap.
	Shift int
	// Flip mirrors half of the images left to right: a volume's first axis, a picture's second.
	Flip bool
}

func (a Augmentation) any() bool { return a.Shift > 0 || a.Flip }

// newSources makes a table for each spatial axis of an image.
func newSources(shape []int) (sources [][]int32) {
	for _, dim := range shape[:len(shape)-1] {
		sources = append(sources, make([]int32, dim))
	}
	return sources
}

// draw fills each spatial axis's table with the source index of each index.
func (a Augmentation) draw(r *rand.Rand, sources [][]int32) {
	leftToRight := 3 - len(sources)
	for axis, table := range sources {
		shift, flip := r.IntN(2*a.Shift+1)-a.Shift, a.Flip && axis == leftToRight && r.IntN(2) == 1
		last := len(table) - 1
		for i := range table {
			from := min(max(i+shift, 0), last)
			if flip {
				from = last - from
			}
			table[i] = int32(from)
		}
	}
}

// rearrange copies an image through the tables of its axes.
func rearrange(dst, src []byte, sources [][]int32) {
	table := sources[0]
	size := len(src) / len(table)
	for i := 0; i < len(table); {
		to, from, run := dst[i*size:], src[int(table[i])*size:], 1
		if len(sources) > 1 {
			rearrange(to[:size], from[:size], sources[1:])
		} else {
			for i+run < len(table) && table[i+run] == table[i]+int32(run) {
				run++
			}
			copy(to[:run*size], from)
		}
		i += run
	}
}
