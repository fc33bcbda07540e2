package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"pgregory.net/rapid"
)

// The values have many ties, of which the first gets the gradient.
func TestMaxPoolingAgreesWithPlainLoops(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		channels := channelCounts.Draw(rt, "channels")
		c, r := drawConv(rt, channels, 1, 1), rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		window, dims := c.kernel[:len(c.strides)], slices.Clone(c.x)
		for axis, pad := range c.pads {
			dims[axis+1] = (c.x[axis+1]+pad[0]+pad[1]-window[axis])/c.strides[axis] + 1
		}
		xs, dys := randomTensor(r, c.x), randomTensor(r, dims)
		x, dy := tensors.MustCopyFlatData[float32](xs), tensors.MustCopyFlatData[float32](dys)
		want := make([]float32, len(dy)+len(x))
		from, to, stride, pad := gridOf(c.x), gridOf(dims), spatial(c.strides), convArgs{paddings: c.pads}.lowPadding()
		for channel := range channels {
			to.each(func(p extent) {
				at, best := to.index(p)*channels+channel, 0
				want[at] = float32(math.Inf(-1))
				spatial(window).each(func(q extent) {
					for a := range q {
						if q[a] += p[a]*stride[a] - pad[a]; q[a] < 0 || q[a] >= from.extent[a] {
							return
						}
					}
					if i := from.index(q)*channels + channel; x[i] > want[at] {
						want[at], best = x[i], i
					}
				})
				want[len(dy)+best] += dy[at]
			})
		}
		for _, set := range InstructionSets() {
			got := runOn(t, set, func(in []*gnode) *gnode {
				y := graph.MaxPool(in[0]).WindowPerAxis(window...).StridePerAxis(c.strides...).PaddingPerDim(c.pads).Done()
				dx := autodiff.Gradient(graph.ReduceAllSum(graph.Mul(y, in[1])), in[0])[0]
				return graph.Concatenate([]*gnode{graph.Reshape(y, -1), graph.Reshape(dx, -1)}, 0)
			}, tensors.FromFlatDataAndDimensions(x, c.x...), tensors.FromFlatDataAndDimensions(dy, dims...))
			if at := mismatch(got, want, 0); at >= 0 {
				rt.Fatalf("%s: value %d is %v, want %v; y has %d", set, at, got[at], want[at], len(dy))
			}
		}
	})
}
