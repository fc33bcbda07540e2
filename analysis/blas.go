package analysis

import (
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/dcid/dcid/internal/gemm"
)

// UseFastBLAS gives gonum a faster float64 matrix product, for the whole
// program. Products, including those within gonum's factorisations, are most of
// an analysis's time. The command line calls it, so a program must too if its
// results are to match the command line's to the last bit. Call it before any
// goroutine uses gonum.
func UseFastBLAS() { blas64.Use(gemm.BLAS{}) }
