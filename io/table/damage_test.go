package table

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Without the checks of sizes, some of these files end the process for want of memory.
func TestDamagedFilesGiveATableOrAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table")
	sample := New(Text(ID, []string{"a", "b", "c"}), Float64("x", []float64{1, 2, 3}), Int("n", []int{1, 2, 3}).WithNulls([]bool{false, true, false}))
	must(t, sample.WriteParquet(path))
	parquet, err := os.ReadFile(path)
	must(t, err)
	out, err := os.Create(path)
	must(t, err)
	w := NewIPCWriter(out)
	must(t, errors.Join(w.Write(sample), w.Close(), out.Close()))
	arrow, err := os.ReadFile(path)
	must(t, err)

	random := rand.New(rand.NewPCG(1, 2))
	for format, whole := range [][]byte{parquet, arrow, arrow[8:]} { // after its magic, Arrow's file is a stream
		refused := 0
		for at := range whole {
			damaged := slices.Clone(whole)
			damaged[at] ^= byte(1 + random.IntN(255))
			must(t, os.WriteFile(path, damaged, 0o600))
			if _, err := ReadFile(path, ReadOptions{}); err != nil {
				if refused++; !strings.HasPrefix(err.Error(), path) {
					t.Errorf("format %d, byte %d: the error does not name the file: %v", format, at, err)
				}
			}
		}
		if refused < len(whole)/10 {
			t.Errorf("format %d: only %d of %d were refused", format, refused, len(whole))
		}
	}
}
