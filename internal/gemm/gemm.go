// Package gemm gives gonum a float64 matrix product that is many times as
// fast as its own, on processors with AVX2 or AVX-512. Its sums are in an order that
// depends on the shapes alone.
package gemm

import (
	"context"
	"runtime"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/internal/parallel"
)

const (
	// A patch of the result stays in AVX-512's registers, and a quarter of it in those of AVX2.
	patchRows, patchColumns = 12, 16
	// A block of the result is one goroutine's. Its two factors, so deep, stay in the L2 cache.
	blockRows, blockColumns, blockDepth = 16 * patchRows, 16 * patchColumns, 192
	// smallest is the least extent of a product that is worth packing its factors for, unless its result is tall.
	smallest = 8
)

// BLAS is gonum's, with this package's products.
type BLAS struct{ gonum.Implementation }

// Dgemm sets the m×n matrix c to alpha·a·b + beta·c, where a is m×k and b is k×n after any transposing.
func (impl BLAS) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !available || min(m, k) < smallest || n < smallest && m < blockRows {
		impl.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	p := product{a: factor{a, lda, tA != blas.NoTrans}, b: factor{b, ldb, tB == blas.NoTrans}, c: c, stride: ldc, depth: k, alpha: alpha, beta: beta}
	down, across := (m+blockRows-1)/blockRows, (n+blockColumns-1)/blockColumns
	_ = parallel.For(context.Background(), runtime.GOMAXPROCS(0), down*across, func(_, i int) error { // no block fails
		top, left := i/across*blockRows, i%across*blockColumns
		p.block(top, min(blockRows, m-top), left, min(blockColumns, n-left))
		return nil
	})
}

type product struct {
	a, b          factor
	c             []float64
	stride, depth int
	alpha, beta   float64
}

// A scratch holds a block's packed factors and its sums so far.
type scratch struct {
	a    [blockRows * blockDepth]float64
	b    [blockColumns * blockDepth]float64
	sums [blockRows][blockColumns]float64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (p *product) block(top, rows, left, columns int) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for i := range rows {
		clear(s.sums[i][:columns])
	}
	for from := 0; from < p.depth; from += blockDepth {
		depth := min(blockDepth, p.depth-from)
		p.a.pack(s.a[:], patchRows, top, rows, from, depth)
		p.b.pack(s.b[:], patchColumns, left, columns, from, depth)
		for j := 0; j < columns; j += patchColumns {
			for i := 0; i < rows; i += patchRows {
				addPatch(&s.sums[i][j], &s.a[i*depth], &s.b[j*depth], depth)
			}
		}
	}
	for i := range rows {
		row := p.c[(top+i)*p.stride+left:][:columns]
		if p.beta == 0 {
			floats.ScaleTo(row, p.alpha, s.sums[i][:columns]) // c may hold NaN
			continue
		}
		floats.Scale(p.beta, row)
		floats.AddScaled(row, p.alpha, s.sums[i][:columns])
	}
}

// A factor has a line for each row of the result, or for each column.
type factor struct {
	values []float64
	stride int
	// across is whether its lines are the columns of values, and not the rows.
	across bool
}

// pack copies part of some lines into panels, in which so many lines' values
// alternate. The rest of the last panel is left as it was: its sums are not read.
func (f factor) pack(panels []float64, width, first, lines, from, depth int) {
	if f.across {
		for k := range depth {
			values := f.values[(from+k)*f.stride+first:][:lines]
			for line := 0; line < lines; line += width {
				copy(panels[line*depth+k*width:][:width], values[line:])
			}
		}
		return
	}
	for line := range lines {
		panel, values, done := panels[line/width*width*depth+line%width:], f.values[(first+line)*f.stride+from:], 0
		if line|3 < lines && depth >= 4 {
			if done = depth &^ 3; line%4 == 0 {
				_ = values[3*f.stride+done-1]
				packFour(&panel[0], &values[0], width, f.stride, depth/4)
			}
		}
		for k := done; k < depth; k++ {
			panel[k*width] = values[k]
		}
	}
}
