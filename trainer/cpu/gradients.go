package cpu

import (
	"slices"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// Without a stride, the gradient of x is a convolution of y's gradient by the mirrored kernel. The sums of that
// convolution's weights, with x in the place of its result, are the mirrored gradient of the kernel. So one pass can take
// both from the same staged tiles, and read x while it is still in the cache.

// Each group of that pass has a copy of the sums, which must be small beside its work.
const (
	leastJointPixels = 1 << 13
	mostJointWeights = 1 << 16
)

// takesSums says whether n is the weights' gradient of the layer whose gradient of x the step computes.
func (s *step) takesSums(n *node) bool {
	if n.kind != product || n.conv.direction != toWeights || s.lead == nil || s.lead.kind != product || s.sums != nil {
		return false
	}
	lead, mirror := s.lead.conv, n.conv.geometry
	mirror.x, mirror.y = mirror.y, mirror.x
	for a := range mirror.pad {
		mirror.pad[a] = mirror.kernel[a] - 1 - mirror.pad[a]
	}
	madeHere := func(n *node) bool { return n.owner().step == s }
	return lead.direction == toOutput && lead.geometry == mirror && lead.stride == spatial(nil) && s.lead.inputs[0] == n.inputs[1] &&
		(lead.depthwise || width(n.inputs[1].dtype) == 4) && lead.y.pixels() >= leastJointPixels && n.size <= mostJointWeights &&
		s.fixed == n.fixed() && !slices.ContainsFunc(expressionOf(n).reads(), madeHere)
}

// jointSums prepares the step's sums on the convolver's tiles.
func (c *convolver) jointSums() *weightSums {
	sums := *c.scheme
	mirrored := *c.convolution
	mirrored.direction, sums.convolution = toWeights, &mirrored
	if sums.form.Folds() {
		sums.form += abi.Spread2 - abi.Fold2
	}
	s := &weightSums{frame: c.frame, scheme: &sums, node: c.sums, tiles: c.tiles, mirrored: true}
	s.plan(c.sums.inputs[0])
	return s
}
