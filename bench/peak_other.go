//go:build !unix

package main

import (
	"math"
	"os"
)

func resetPeak() {}

func peakMiB(*os.ProcessState) float64 { return math.NaN() }
