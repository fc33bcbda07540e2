package abi

import "unsafe"

// RowMultiple is a number of rows that every product kernel takes without waste.
const RowMultiple = 72

// RowSlack is the room that Product.Rows and Outs need after their last entry.
// Kernels read that far, and leave the pointers there.
const RowSlack = 8

// A Product is a matrix product whose left operand is addressed through two
// tables, so that one kernel serves convolutions and their gradients:
//
//	C[Outs[i]][j] = Σ_k A[Rows[i]+Steps[k]] · B[k·StrideB][j]    i < M, k < K, j < Columns
//
// Table entries and strides are in bytes. K is at least 1.
type Product struct {
	A, B, C           unsafe.Pointer
	Rows, Steps, Outs *int32
	M, K, Columns     int
	StrideB           int
	// Add adds to C, one row after another, so that rows of C may overlap.
	Add bool
	// Mask is the lanes of the last vector that hold columns, or nil for all.
	Mask *int32
	// Ahead lists addresses to bring into the cache meanwhile. For every two k of each
	// tile the kernel fetches Ahead[AheadAt/AheadUnit], and adds AheadPace to its copy of AheadAt.
	Ahead              *uintptr
	AheadAt, AheadPace int
}

// A Form says what the operands of a Product hold.
type Form int

const (
	// Dense is the product as written, in float32.
	Dense Form = iota
	// Depthwise reads column j's left factor at A[Rows[i]+Steps[k]][j].
	Depthwise
	// Paired has two bfloat16 values in each word of A and B, and adds both products.
	Paired
	// Fold2 fills two vectors where there are few columns. A word of A is 2 consecutive float32 values.
	// A row of B has a factor for each of them in each column, placed by [Form.Lane], and their products are added.
	Fold2
	// Fold4 has words of 4.
	Fold4
	// Spread2 has such words too, and a plain B. Each value of a word has sums of its own: a row of C is
	// two whole vectors, placed by [Form.Lane].
	Spread2
	// Spread4 has words of 4.
	Spread4
	// Forms is the number of forms.
	Forms
)

// Folds says whether the form is Fold2 or Fold4.
func (f Form) Folds() bool { return f == Fold2 || f == Fold4 }

// Spreads says whether the form is Spread2 or Spread4.
func (f Form) Spreads() bool { return f == Spread2 || f == Spread4 }

// Narrow says whether the form folds or spreads.
func (f Form) Narrow() bool { return f >= Fold2 }

// Word is the number of values in a word of A.
func (f Form) Word() int {
	return [Forms]int{Dense: 1, Depthwise: 1, Paired: 2, Fold2: 2, Fold4: 4, Spread2: 2, Spread4: 4}[f]
}

// Lane is where, in two vectors of so many lanes, a narrow form has a column's part for the first value of a word.
// The other values follow it. Every four lanes hold neighbouring columns, since shuffles within them are cheapest.
func (f Form) Lane(column, lanes int) int {
	perFour := 4 / f.Word()
	four, vector := column/perFour/2, column/perFour%2
	return vector*lanes + 4*four + column%perFour*f.Word()
}

// AheadShift is the number of fractional bits in Product.AheadAt, and AheadUnit is 1 in that form.
const (
	AheadShift = 16
	AheadUnit  = 1 << AheadShift
)

// AheadLines is the number of cache lines that are fetched at each address of Product.Ahead.
func (f Form) AheadLines() int {
	if f == Depthwise {
		return 12
	}
	return 3
}

// TileRows is the number of rows of C that a product kernel, so many vectors
// wide, holds at once beside a row of B and two spare registers.
func (f Form) TileRows(vectors, registers int) int {
	most := 8
	if f.Spreads() {
		most = 9 // There a row is a word of a kernel, and kernels of side 3 have a multiple of 9.
	}
	return min(most, (registers-vectors-2)/vectors)
}

// A Mix forms linear combinations of runs of N values:
//
//	Out[i·StrideOut][j] = Σ_k Factors[i·K+k] · In[k·StrideIn][j]    i < M, k < K, j < N
//
// Strides are in bytes. K is from 2 to MostMixed.
type Mix struct {
	In, Out             unsafe.Pointer
	Factors             *float32
	M, K, N             int
	StrideIn, StrideOut int
	// Masks is as in a Chain.
	Masks *int32
}

// MostMixed is the most inputs of a Mix.
const MostMixed = 6
