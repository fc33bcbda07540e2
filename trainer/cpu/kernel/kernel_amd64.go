package kernel

import (
	"golang.org/x/sys/cpu"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

func vectorSets() (sets []*Set) {
	x86 := &cpu.X86
	if x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL {
		sets = append(sets, &Set{
			Name: "avx512", BF16: x86.HasAVX512BF16, Lanes: 16, registers: 32, chain: chainAVX512,
			products: [abi.Forms][]func(*abi.Product){
				abi.Dense:     {dense1AVX512, dense2AVX512, dense3AVX512, dense4AVX512},
				abi.Depthwise: {depthwise1AVX512, depthwise2AVX512, depthwise3AVX512, depthwise4AVX512},
				abi.Paired:    {paired1AVX512, paired2AVX512, paired3AVX512, paired4AVX512},
				abi.Fold2:     {fold2AVX512}, abi.Fold4: {fold4AVX512}, abi.Spread2: {spread2AVX512}, abi.Spread4: {spread4AVX512},
			},
			mixes: []func(*abi.Mix){mix2AVX512, mix3AVX512, mix4AVX512, mix5AVX512, mix6AVX512},
		})
	}
	if x86.HasAVX2 && x86.HasFMA {
		sets = append(sets, &Set{
			Name: "avx2", Lanes: 8, registers: 16, chain: chainAVX2,
			products: [abi.Forms][]func(*abi.Product){
				abi.Dense:     {dense1AVX2, dense2AVX2},
				abi.Depthwise: {depthwise1AVX2, depthwise2AVX2},
				abi.Fold2:     {fold2AVX2}, abi.Spread2: {spread2AVX2},
			},
			mixes: []func(*abi.Mix){mix2AVX2, mix3AVX2, mix4AVX2, mix5AVX2, mix6AVX2},
		})
	}
	return sets
}

func chainAVX512(args *abi.Chain)
func chainAVX2(args *abi.Chain)

func dense1AVX512(args *abi.Product)
func dense2AVX512(args *abi.Product)
func dense3AVX512(args *abi.Product)
func dense4AVX512(args *abi.Product)
func depthwise1AVX512(args *abi.Product)
func depthwise2AVX512(args *abi.Product)
func depthwise3AVX512(args *abi.Product)
func depthwise4AVX512(args *abi.Product)
func paired1AVX512(args *abi.Product)
func paired2AVX512(args *abi.Product)
func paired3AVX512(args *abi.Product)
func paired4AVX512(args *abi.Product)
func dense1AVX2(args *abi.Product)
func dense2AVX2(args *abi.Product)
func depthwise1AVX2(args *abi.Product)
func depthwise2AVX2(args *abi.Product)
func fold2AVX512(args *abi.Product)
func fold4AVX512(args *abi.Product)
func spread2AVX512(args *abi.Product)
func spread4AVX512(args *abi.Product)
func fold2AVX2(args *abi.Product)
func spread2AVX2(args *abi.Product)

func mix2AVX512(args *abi.Mix)
func mix3AVX512(args *abi.Mix)
func mix4AVX512(args *abi.Mix)
func mix5AVX512(args *abi.Mix)
func mix6AVX512(args *abi.Mix)
func mix2AVX2(args *abi.Mix)
func mix3AVX2(args *abi.Mix)
func mix4AVX2(args *abi.Mix)
func mix5AVX2(args *abi.Mix)
func mix6AVX2(args *abi.Mix)
