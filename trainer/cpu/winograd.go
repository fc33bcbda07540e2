package cpu

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/trainer/cpu/kernel"
	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A winograd is the minimal filtering algorithm F(outputs, taps) along a convolution's outermost spatial axis (Lavin
// and Gray, 2016). For a block of inputs d and a filter g, the block of outputs is
//
//	Aᵀ [(G g) ⊙ (Bᵀ d)]
//
// which takes a product at each of outputs + taps − 1 points, where the definition takes outputs × taps. An entry of d
// is a slab: all that lies within one index of the axis, or within as many as the stride. So the transforms mix long
// runs of memory, whatever the number of channels, and each product is a convolution along the other axes.
type winograd struct {
	axis                  int
	outputs, taps, points int
	a, at, bt, g, gt      matrix
}

// A matrix is in row-major order.
type matrix struct {
	rows, columns int
	values        []float32
}

// finitePoints are followed by infinity. With these the rounding error is 2 to 2.5 times that of the plain sums.
var finitePoints = [abi.MostMixed - 1]float64{0, 1, -1, 2, -0.5}

func newWinograd(axis, outputs, taps int) *winograd {
	points := outputs + taps - 1
	vandermonde := func(terms int) *mat.Dense {
		v := mat.NewDense(points, terms, nil)
		for k, p := range finitePoints[:points-1] {
			for i := range terms {
				v.Set(k, i, math.Pow(p, float64(i)))
			}
		}
		v.Set(points-1, terms-1, 1)
		return v
	}
	var b mat.Dense
	_ = b.Inverse(vandermonde(points)) // The points are distinct.
	a, g := vandermonde(outputs), vandermonde(taps)
	return &winograd{axis, outputs, taps, points, matrixOf(a), matrixOf(a.T()), matrixOf(b.T()), matrixOf(g), matrixOf(g.T())}
}

func matrixOf(source mat.Matrix) (m matrix) {
	m.rows, m.columns = source.Dims()
	for _, v := range mat.DenseCopyOf(source).RawMatrix().Data {
		m.values = append(m.values, float32(v))
	}
	return m
}

// What the work around the products costs, in multiply-adds of a product kernel.
const (
	mixCost     = 8   // for each value at a point
	weightCost  = 2   // for each transformed weight and each sample
	leastSaving = 0.1 // of the plain convolution's
)

// cheapestWinograd gives the algorithm that saves the most on one sample, or nil if none is worth it.
func cheapestWinograd(c *convolution) *winograd {
	axis := 1
	if c.x.extent[1] == 1 && c.y.extent[1] == 1 && c.kernel[1] == 1 {
		axis = 2
	}
	taps, length := c.kernel[axis]/c.stride[axis], c.y.extent[axis]
	if taps < 2 || c.kernel[axis]%c.stride[axis] != 0 {
		return nil
	}
	weights, pixels := c.weightRows()/taps*c.y.channels, c.y.pixels()/c.y.extent[0]/length
	operand, result := pixels*c.stride.pixels()*c.x.channels, pixels*c.y.channels
	best, least := 0, int((1-leastSaving)*float64(length*taps*pixels*weights))
	if c.direction == toInput {
		operand, result, length = result, operand, ceilDiv(c.x.extent[axis]+c.pad[axis], c.stride[axis])
	}
	for outputs := 2; outputs+taps-1 <= abi.MostMixed; outputs++ {
		points := outputs + taps - 1
		block := pixels*weights + mixCost*(operand+result)
		if cost := points * (ceilDiv(length, outputs)*block + weightCost*weights); cost < least {
			best, least = outputs, cost
		}
	}
	if best == 0 {
		return nil
	}
	return newWinograd(axis, best, taps)
}

// blockLength is the length of a block of the result.
func (s *scheme) blockLength() int {
	if s.direction == toInput {
		return s.winograd.outputs * s.stride[s.winograd.axis]
	}
	return s.winograd.outputs
}

// blocks is the number of blocks in each sample of a tile.
func (s *scheme) blocks(t *tile) int {
	_, result := s.sides(t)
	return result.size[s.winograd.axis] / s.blockLength()
}

// inInputBlocks makes a tile of x whole blocks long. Slab q of the padded x is a sum over the slabs of y up to q.
func (s *scheme) inInputBlocks(t *tile) {
	f, a := s.winograd, s.winograd.axis
	from := floorDiv(t.result.from[a]+s.pad[a], s.blockLength())
	blocks := floorDiv(t.result.from[a]+t.result.size[a]-1+s.pad[a], s.blockLength()) + 1 - from
	t.x.from[a], t.x.size[a] = from*s.blockLength()-s.pad[a], blocks*s.blockLength()
	t.y.from[a], t.y.size[a] = from*f.outputs-(f.taps-1), blocks*f.outputs+f.taps-1
}

// pointOf is the size of one side of a tile at one point, where each block is a sample of one slab.
func (s *scheme) pointOf(t tile, size, slab extent) extent {
	size[0] *= s.blocks(&t)
	size[s.winograd.axis] = slab[s.winograd.axis]
	return size
}

// A transformed is one side of a tile at Winograd's points, one point after another.
type transformed struct {
	samples, blocks int
	slab            int // values
	step            int // slabs from one block to the next, before the transform
}

// transformed describes the tile's sides, as operand and result.
func (s *scheme) transformed(t *tile) (operand, result transformed) {
	side := func(size extent, channels int, slab extent) transformed {
		one := s.pointOf(*t, size, slab)
		one[0] = 1
		return transformed{size[0], s.blocks(t), one.pixels() * channels, s.winograd.outputs}
	}
	x, y := side(t.x.size, s.x.channels, s.stride), side(t.y.size, s.y.channels, spatial(nil))
	if s.direction == toInput {
		return y, x
	}
	return x, y
}

func (h transformed) pointBytes() int { return 4 * h.samples * h.blocks * h.slab }

// from transforms one sample into the points.
func (h transformed) from(w *worker, kernels *kernel.Set, m matrix, points, plain unsafe.Pointer, sample int) {
	for block := range h.blocks {
		out := unsafe.Add(points, 4*(sample*h.blocks+block)*h.slab)
		w.combine(kernels, m, out, h.pointBytes(), unsafe.Add(plain, 4*block*h.step*h.slab), 4*h.slab, h.slab)
	}
}

// to transforms one sample back from the points.
func (h transformed) to(w *worker, kernels *kernel.Set, m matrix, plain, points unsafe.Pointer, sample int) {
	for block := range h.blocks {
		in := unsafe.Add(points, 4*(sample*h.blocks+block)*h.slab)
		w.combine(kernels, m, unsafe.Add(plain, 4*block*h.step*h.slab), 4*h.slab, in, h.pointBytes(), h.slab)
	}
}

// combine multiplies runs of n values by a matrix. The strides between the runs are in bytes.
func (w *worker) combine(kernels *kernel.Set, m matrix, out unsafe.Pointer, strideOut int, in unsafe.Pointer, strideIn, n int) {
	args := &w.mix
	args.Factors, args.M, args.K, args.N = &m.values[0], m.rows, m.columns, n
	args.Out, args.StrideOut, args.In, args.StrideIn = out, strideOut, in, strideIn
	kernels.Mix(args)
}
