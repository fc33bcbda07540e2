// Package kernel has the CPU backend's inner loops for each instruction set: a matrix
// product, an interpreter of elementwise chains, and the mix of Winograd's transforms.
package kernel

//go:generate go run ./gen -out kernel_amd64.s
//go:generate go run ./genneon

import "github.com/dcid/dcid/trainer/cpu/kernel/abi"

// A Set is the kernels for one instruction set.
type Set struct {
	// Name is avx512, avx2, neon or portable.
	Name string
	// BF16 says whether the set has abi.Paired and the instructions on bfloat16 values.
	BF16 bool
	// Lanes is the number of float32 values in a vector.
	Lanes int

	registers int
	chain     func(*abi.Chain)
	products  [abi.Forms][]func(*abi.Product) // by the number of vectors, less one; a narrow form has one kernel
	mixes     []func(*abi.Mix)                // by the number of inputs, less two
}

// Available lists the sets that this processor runs, the fastest first.
func Available() []*Set { return append(vectorSets(), portable) }

// masks is a block of true words, then a block of false ones.
var masks = func() (m [2 * abi.Block]int32) {
	for i := range abi.Block {
		m[i] = -1
	}
	return m
}()

// Columns is the most columns that one call of Multiply takes.
func (s *Set) Columns() int { return s.Lanes * len(s.products[abi.Dense]) }

// Takes says whether the set has a kernel of a narrow form for so many columns.
func (s *Set) Takes(form abi.Form, columns int) bool {
	return s.products[form] != nil && columns*form.Word() <= 2*s.Lanes
}

// Vectors is the width of the kernel for so many columns.
func (s *Set) Vectors(form abi.Form, columns int) int {
	if form.Narrow() {
		return 2
	}
	return (columns + s.Lanes - 1) / s.Lanes
}

// Steps is the number of times that Multiply will fetch from p.Ahead.
func (s *Set) Steps(form abi.Form, p *abi.Product) int {
	rows := form.TileRows(s.Vectors(form, p.Columns), s.registers)
	return (p.M + rows - 1) / rows * ((p.K + 1) / 2)
}

// Multiply computes the product. It sets p.Mask, and leaves M, Rows and Outs undefined.
func (s *Set) Multiply(form abi.Form, p *abi.Product) {
	p.Mask = nil
	if rest := p.Columns % s.Lanes; rest > 0 && !form.Spreads() {
		p.Mask = &masks[abi.Block-rest]
	}
	kernels := s.products[form]
	kernels[min(s.Vectors(form, p.Columns), len(kernels))-1](p)
}

// Mixes says whether the set has Mix.
func (s *Set) Mixes() bool { return s.mixes != nil }

// Mix computes the combinations. It sets m.Masks.
func (s *Set) Mix(m *abi.Mix) {
	m.Masks = &masks[abi.Block]
	s.mixes[m.K-2](m)
}

// Run runs the chain. It sets c.Masks, and leaves the moving cursors undefined.
func (s *Set) Run(c *abi.Chain) {
	c.Masks = &masks[abi.Block]
	s.chain(c)
}
