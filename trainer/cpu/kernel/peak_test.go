package kernel

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// BenchmarkPeak multiplies zeros in the L1 cache on every core, which leaves only the arithmetic.
func BenchmarkPeak(b *testing.B) {
	const rows, steps = 240, 512
	for _, set := range Available() {
		for form, products := range map[abi.Form]int{abi.Dense: 1, abi.Paired: 2} {
			if form == abi.Paired && !set.BF16 {
				continue
			}
			b.Run(fmt.Sprint(set.Name, "/", 32/products, "bit"), func(b *testing.B) {
				b.RunParallel(func(pb *testing.PB) {
					memory, offsets, p := make([]float32, 1<<16), make([]int32, steps), new(abi.Product)
					zeros := unsafe.Pointer(&memory[0])
					ahead := []uintptr{uintptr(zeros)}
					for pb.Next() {
						*p = abi.Product{
							A: zeros, B: zeros, C: zeros, Rows: &offsets[0], Steps: &offsets[0], Outs: &offsets[0],
							M: rows, K: steps, Columns: set.Columns(), Ahead: &ahead[0],
						}
						set.Multiply(form, p)
					}
				})
				b.ReportMetric(float64(b.N*2*products*rows*steps*set.Columns())/b.Elapsed().Seconds()/1e9, "GFLOPS")
			})
		}
	}
}
