package stages

import (
	"os"
	"testing"

	"github.com/dcid/dcid/analysis"
)

// Every training fits a linear baseline, which takes most of a test's time without the command line's matrix product.
func TestMain(m *testing.M) {
	analysis.UseFastBLAS()
	os.Exit(m.Run())
}
