package volume

import (
	"slices"
	"sync"

	"github.com/dcid/dcid/internal/seq"
)

// slabValues is how much of a source is asked for at once: little enough to stay in the processor's cache.
const slabValues = 1 << 19

// scratch keeps the large buffers of [separable], which need no clearing.
var scratch = sync.Pool{New: func() any { return new([]float32) }}

// A planeReader gives count planes of a volume, from the one whose last index is first.
type planeReader func(first, count int) []float32

func (v *Volume) planes(first, count int) []float32 {
	size := v.Shape[0] * v.Shape[1]
	return v.Data[first*size:][:count*size]
}

// separable filters each index of a volume with its own taps. The output for taps
// (i, j, k) goes to dst[i·stride[0] + j·stride[1] + k·stride[2]].
func separable(dst []float32, stride, shape [3]int, planes planeReader, taps [3][]tap) {
	ni, nj := shape[0], shape[1]
	mj, mk := len(taps[1]), len(taps[2])
	inner, outer, rowStride := 1, 2, [3]int{1: ni, 2: ni * mj}
	if stride[2] < stride[1] {
		inner, outer = 2, 1
	}
	n := len(taps[inner])

	buffer := scratch.Get().(*[]float32)
	defer scratch.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], ni*(nj+mj*mk+n)+n)
	rest := (*buffer)[:cap(*buffer)]
	take := func(size int) (part []float32) {
		part, rest = rest[:size], rest[size:]
		return part
	}
	plane, rows, sheet, line := take(ni*nj), take(ni*mj*mk), take(ni*n), take(n)

	// The slow indices first, where a tap mixes whole planes and rows.
	var slab []float32
	var slabStart, slabEnd int
	for _, k := range inSourceOrder(taps[2]) {
		tk := taps[2][k]
		if tk.first+len(tk.weights) > slabEnd {
			slabStart, slabEnd = tk.first, min(tk.first+max(slabValues/len(plane), len(tk.weights)), shape[2])
			slab = planes(slabStart, slabEnd-slabStart)
		}
		mixed := plane
		if len(tk.weights) == 1 && tk.weights[0] == 1 { // as in every picture
			mixed = slab[(tk.first-slabStart)*len(plane):]
		} else {
			tap{tk.first - slabStart, tk.weights}.mix(plane, slab)
		}
		for j, tj := range taps[1] {
			tj.mix(rows[(k*mj+j)*ni:][:ni], mixed)
		}
	}

	// Then the fast index, on sheets that are turned so that it is the slow one.
	for o := range taps[outer] {
		transpose(sheet, rows[o*rowStride[outer]:], n, ni, rowStride[inner])
		for i, ti := range taps[0] {
			out := dst[i*stride[0]+o*stride[outer]:]
			if stride[inner] == 1 {
				ti.mix(out[:n], sheet)
				continue
			}
			ti.mix(line, sheet)
			for x, v := range line {
				out[x*stride[inner]] = v
			}
		}
	}
}

// inSourceOrder lists the taps by their first input.
func inSourceOrder(taps []tap) []int {
	order := seq.UpTo(len(taps))
	slices.SortFunc(order, func(a, b int) int { return taps[a].first - taps[b].first })
	return order
}

// transpose turns rows × columns values, whose rows are stride apart, into columns × rows.
func transpose(dst, src []float32, rows, columns, stride int) {
	if transposeWide(dst, src, rows, columns, stride) {
		return
	}
	for r := range rows {
		for c, v := range src[r*stride:][:columns] {
			dst[c*rows+r] = v
		}
	}
}
