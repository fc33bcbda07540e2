package analysis

import (
	"os"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/dcid/dcid/internal/gemm"
)

// blasAfterImport is gonum's BLAS once every package has been initialised.
var blasAfterImport blas.Float64

func TestMain(m *testing.M) {
	blasAfterImport = blas64.Implementation()
	UseFastBLAS()
	os.Exit(m.Run())
}

func TestBLASChangesOnlyOnRequest(t *testing.T) {
	if blasAfterImport != (gonum.Implementation{}) {
		t.Errorf("importing the package set gonum's BLAS to %T", blasAfterImport)
	}
	if got := blas64.Implementation(); got != (gemm.BLAS{}) {
		t.Errorf("UseFastBLAS set gonum's BLAS to %T", got)
	}
}
