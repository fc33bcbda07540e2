//go:build !amd64

package volume

func mixWide(_, _, _ []float32) bool { return false }

func transposeWide(_, _ []float32, _, _, _ int) bool { return false }

func sampleWide(*[BlockVoxels]float32, *float32, *[3]sampledAxis, *[3]float32, *uint64) bool {
	return false
}
