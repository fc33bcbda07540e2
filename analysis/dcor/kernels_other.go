//go:build !amd64 || purego

package dcor

func vectorKernels() []kernelSet { return nil }
