// Package kernel has the CPU backend's two inner loops, a matrix product and an
// interpreter of elementwise chains, for each instruction set.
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
	products  [abi.Forms][]func(*abi.Product) // by the number of vectors, less one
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

// Steps is the number of times that Multiply will fetch from p.Ahead.
func (s *Set) Steps(p *abi.Product) int {
	rows := abi.TileRows(s.vectors(p), s.registers)
	return (p.M + rows - 1) / rows * ((p.K + 1) / 2)
}

func (s *Set) vectors(p *abi.Product) int { return (p.Columns + s.Lanes - 1) / s.Lanes }

// Multiply computes the product. It sets p.Mask, and leaves M, Rows and Outs undefined.
func (s *Set) Multiply(form abi.Form, p *abi.Product) {
	p.Mask = nil
	if rest := p.Columns % s.Lanes; rest > 0 {
		p.Mask = &masks[abi.Block-rest]
	}
	s.products[form][s.vectors(p)-1](p)
}

// Run runs the chain. It sets c.Masks, and leaves the moving cursors undefined.
func (s *Set) Run(c *abi.Chain) {
	c.Masks = &masks[abi.Block]
	s.chain(c)
}
