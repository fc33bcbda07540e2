package volume

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out vector_amd64.s

// mixWide is [mixPortable] in vector instructions. It reports false if it cannot do the work.
func mixWide(dst, rows, weights []float32) bool {
	if !cpu.X86.HasAVX || len(dst) < 8 || len(weights) == 0 {
		return false
	}
	mixAVX(dst, rows, weights)
	return true
}

// transposeWide is [transpose] in squares of eight, of which the last overlap their neighbours.
func transposeWide(dst, src []float32, rows, columns, stride int) bool {
	if !cpu.X86.HasAVX || rows < 8 || columns < 8 {
		return false
	}
	dst, src = dst[:rows*columns], src[:(rows-1)*stride+columns]
	for r := 0; r < rows; r += 8 {
		for c := 0; c < columns; c += 8 {
			r, c := min(r, rows-8), min(c, columns-8)
			transposeAVX(&dst[c*rows+r], &src[r*stride+c], rows, stride)
		}
	}
	return true
}

// sampleWide is [Sampler.portable], for eight voxels at a time.
func sampleWide(values *[BlockVoxels]float32, data *float32, axes *[3]sampledAxis, origin *[3]float32, outside *uint64) bool {
	if cpu.X86.HasAVX2 {
		sampleAVX2(values, data, axes, origin, outside)
	}
	return cpu.X86.HasAVX2
}

//go:noescape
func sampleAVX2(values *[BlockVoxels]float32, data *float32, axes *[3]sampledAxis, origin *[3]float32, outside *uint64)

//go:noescape
func transposeAVX(dst, src *float32, dstStride, srcStride int)

//go:noescape
func mixAVX(dst, rows, weights []float32)
