package cpu

import "github.com/dcid/dcid/trainer/cpu/kernel/abi"

// A scheme is how a convolution is computed. It does not depend on the batch's size, so neither do a sample's sums.
type scheme struct {
	*convolution
	form     abi.Form
	winograd *winograd // nil if the taps are multiplied as they are
	// inner is what the products compute: the convolution itself, or that at one of Winograd's points.
	inner *convolution
	alone bool // as in the frame
}

// chooseScheme chooses the scheme of the frame's convolution.
func (fr *frame) chooseScheme() *scheme {
	c := fr.lead.conv
	s := &scheme{convolution: c, form: fr.chooseForm(), inner: c, alone: fr.alone}
	if fr.kernels.Mixes() && s.form != abi.Paired && !c.depthwise && !s.phased() {
		s.winograd = cheapestWinograd(c)
	}
	if s.winograd != nil {
		inner := *c
		inner.kernel[s.winograd.axis] = c.stride[s.winograd.axis]
		s.inner = &inner
	}
	return s
}

// chooseForm is how the kernels see the convolution's operands. A result of few channels would leave a plain kernel one
// vector wide, where it waits for its loads, and that vector partly empty.
func (fr *frame) chooseForm() abi.Form {
	c := fr.lead.conv
	run, columns := c.kernel[3]*c.x.channels, c.y.channels
	two, four := abi.Fold2, abi.Fold4
	switch c.direction {
	case toInput:
		run, columns = c.y.channels, c.x.channels
	case toWeights:
		two, four = abi.Spread2, abi.Spread4
	case toOutput:
	}
	switch {
	case c.depthwise:
		return abi.Depthwise
	case run > 1 && fr.kernels.Takes(four, columns):
		return four
	case width(fr.lead.inputs[0].dtype) == 2:
		return abi.Paired
	case run > 1 && fr.kernels.Takes(two, columns):
		return two
	}
	return abi.Dense
}

// rowBytes is the length of a kernel's row of so many columns.
func (fr *frame) rowBytes(form abi.Form, columns int) int {
	return 4 * fr.kernels.Lanes * fr.kernels.Vectors(form, columns)
}

// result is the tensor that is cut into tiles, and operand is the other.
func (c *convolution) result() grid {
	if c.direction == toInput {
		return c.x
	}
	return c.y
}

func (c *convolution) operand() grid {
	if c.direction == toInput {
		return c.y
	}
	return c.x
}

// sides gives the tile's boxes of the operand and of the result.
func (c *convolution) sides(t *tile) (operand, result box) {
	if c.direction == toInput {
		return t.y, t.x
	}
	return t.x, t.y
}

// phased says whether x is gathered in phases, and not scattered to.
func (s *scheme) phased() bool { return s.direction == toInput && (s.depthwise || s.form.Narrow()) }

// pairsSamples says whether a word of a tile holds a value from each half of the tile's samples.
func (s *scheme) pairsSamples() bool { return s.form == abi.Paired && s.direction == toWeights }

// operandWidth is the bytes of a staged value.
func (s *scheme) operandWidth() int {
	if s.form == abi.Paired && !s.pairsSamples() {
		return 2
	}
	return 4
}

// xWidth is the bytes that a value of x takes in a tile.
func (s *scheme) xWidth() int {
	if s.direction == toInput {
		return 4
	}
	return s.operandWidth()
}

// points is the number of inner convolutions.
func (s *scheme) points() int {
	if s.winograd == nil {
		return 1
	}
	return s.winograd.points
}

// weightBytes is about the size of the packed weights.
func (s *scheme) weightBytes() int {
	return s.points() * s.inner.weightRows() * s.y.channels * s.operandWidth()
}
