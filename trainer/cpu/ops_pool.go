package cpu

import (
	"math"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapeinference"
)

// poolGeometry ties a channels-last tensor to its pooled form. The arguments are for all axes.
func poolGeometry(x, y, window, strides []int, pads [][2]int) (geometry, error) {
	last := len(x) - 1
	if last < 2 || last > 4 || len(strides) != len(x) || window[0]*window[last] > 1 || x[0] != y[0] || x[last] != y[last] {
		return geometry{}, lacks("pooling other than over the pixels of images with their channels last")
	}
	g := geometry{x: gridOf(x), y: gridOf(y), kernel: spatial(window[1:last]), stride: spatial(strides[1:last])}
	if len(pads) > 0 {
		g.pad = convArgs{paddings: pads[1:last]}.lowPadding()
	}
	return g, nil
}

// windows visits each pixel of y, with the pixels of x in its window. Each is told by the index of its first channel.
func (g *geometry) windows(visit func(pooled int, window []int)) {
	var window []int
	g.y.each(func(p extent) {
		b := g.footprint(box{p, spatial(nil)}).inside(g.x.extent)
		window = window[:0]
		b.size.each(func(q extent) { window = append(window, (g.x.index(b.from)+g.x.index(q))*g.x.channels) })
		visit(g.y.index(p)*g.y.channels, window)
	})
}

// ReduceWindow takes max pooling. Average pooling is a depthwise convolution.
func (f *function) ReduceWindow(operand compute.Value, by compute.ReduceOpType, window, strides, inputDilations, dilations []int, pads [][2]int) (compute.Value, error) {
	x := valueOf(operand)
	shape, err := shapeinference.ReduceWindow(x.shape, window, strides, inputDilations, dilations, pads)
	if err != nil {
		return nil, err
	}
	if by != compute.ReduceOpMax || !ones(slices.Concat(inputDilations, dilations)) {
		return nil, lacks("the op ReduceWindow, but for max pooling without dilation")
	}
	g, err := poolGeometry(x.dims(), shape.Dimensions, window, strides, pads)
	if err != nil {
		return nil, err
	}
	return f.routine(shape, func(n *node) {
		out, in := n.floats(), n.inputs[0].floats()
		fillWith(out, []float32{float32(math.Inf(-1))})
		g.windows(func(pooled int, window []int) {
			highest := out[pooled:][:g.y.channels]
			for _, at := range window {
				for c, v := range in[at:][:len(highest)] {
					highest[c] = max(highest[c], v)
				}
			}
		})
	}, x), nil
}

// SelectAndScatterMax is max pooling's gradient. Of equal values the first gets it, as in PyTorch.
func (f *function) SelectAndScatterMax(operand, source compute.Value, window, strides []int, pads [][2]int) (compute.Value, error) {
	x, dy := valueOf(operand), valueOf(source)
	shape, err := shapeinference.SelectAndScatter(x.shape, dy.shape, window, strides, pads)
	if err != nil {
		return nil, err
	}
	g, err := poolGeometry(x.dims(), dy.dims(), window, strides, pads)
	if err != nil {
		return nil, err
	}
	return f.routine(shape, func(n *node) {
		dx, in, gradient := n.floats(), n.inputs[0].floats(), n.inputs[1].floats()
		clear(dx)
		g.windows(func(pooled int, window []int) {
			if len(window) == 0 {
				return
			}
			for c, d := range gradient[pooled:][:g.y.channels] {
				best := window[0]
				for _, at := range window[1:] {
					if in[at+c] > in[best+c] {
						best = at
					}
				}
				dx[best+c] += d
			}
		})
	}, x, dy), nil
}
