package kernel

import "github.com/dcid/dcid/trainer/cpu/kernel/abi"

// vectorSets has NEON, which every arm64 processor runs.
func vectorSets() []*Set {
	return []*Set{{
		Name: "neon", Lanes: 4, registers: 32, chain: chainNEON,
		products: [abi.Forms][]func(*abi.Product){
			abi.Dense:     {dense1NEON, dense2NEON, dense3NEON, dense4NEON},
			abi.Depthwise: {depthwise1NEON, depthwise2NEON, depthwise3NEON, depthwise4NEON},
		},
	}}
}

func chainNEON(args *abi.Chain)

func dense1NEON(args *abi.Product)
func dense2NEON(args *abi.Product)
func dense3NEON(args *abi.Product)
func dense4NEON(args *abi.Product)
func depthwise1NEON(args *abi.Product)
func depthwise2NEON(args *abi.Product)
func depthwise3NEON(args *abi.Product)
func depthwise4NEON(args *abi.Product)
