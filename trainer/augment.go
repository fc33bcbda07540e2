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

// A stretch is bytes that stay together in each row of a rearranged image.
type stretch struct{ to, from, n int }

// rearrange copies an image through the tables of its axes.
func rearrange(dst, src []byte, sources [][]int32) {
	last := len(sources) - 1
	pixel := len(src)
	for _, table := range sources {
		pixel /= len(table)
	}
	stretches := make([]stretch, 0, 16)
	for i, from := range sources[last] {
		if i == 0 || from != sources[last][i-1]+1 {
			stretches = append(stretches, stretch{to: i * pixel, from: int(from) * pixel})
		}
		stretches[len(stretches)-1].n += pixel
	}
	longest := 0
	for i, s := range stretches {
		if s.n > stretches[longest].n {
			longest = i
		}
	}
	stretches[0], stretches[longest] = stretches[longest], stretches[0]
	rearrangeRows(dst, src, sources[:last], stretches)
}

// rearrangeRows takes the longest stretch first.
func rearrangeRows(dst, src []byte, sources [][]int32, stretches []stretch) {
	table, size := sources[0], len(src)/len(sources[0])
	if len(sources) > 1 {
		for i, source := range table {
			rearrangeRows(dst[i*size:][:size], src[int(source)*size:][:size], sources[1:], stretches)
		}
		return
	}
	// One copy moves the longest stretch of all rows that stay together. The other stretches overwrite what lies between.
	first, longest := 0, stretches[0]
	for i := range table {
		if i+1 == len(table) || table[i+1] != table[i]+1 {
			copy(dst[first*size+longest.to:i*size+longest.to+longest.n], src[int(table[first])*size+longest.from:])
			first = i + 1
		}
	}
	for _, s := range stretches[1:] {
		for i, source := range table {
			to, from := dst[i*size+s.to:][:s.n], src[int(source)*size+s.from:]
			if s.n == 4 { // One float32 is not worth a call.
				*(*[4]byte)(to) = [4]byte(from)
			} else {
				copy(to, from)
			}
		}
	}
}
