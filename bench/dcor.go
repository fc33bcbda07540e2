package main

import (
	"fmt"
	"strconv"
)

func init() {
	benchmarks["dcor"] = dcorSpeed
	benchmarks["dcor-package"] = dcorPackageSpeed
	benchmarks["dcor-large"] = dcorLarge
}

const dependentArrays = `
import sys, numpy as np
rows, columns = int(sys.argv[1]), int(sys.argv[2])
random = np.random.default_rng(1)
x = random.standard_normal((rows, columns), "f4")
np.save(sys.argv[3], x)
np.save(sys.argv[4], np.tanh(x) + random.standard_normal((rows, columns), "f4"))
`

// arrays makes two dependent arrays of one size, and returns their files.
func (s *session) arrays(rows, columns int) (x, y string) {
	x, y = fmt.Sprintf("x-%dx%d.npy", rows, columns), fmt.Sprintf("y-%dx%d.npy", rows, columns)
	s.input(x, func() { s.python("-c", dependentArrays, strconv.Itoa(rows), strconv.Itoa(columns), x, y) })
	return x, y
}

// dcor times the whole run from an empty store: reading, hashing, storing and measuring.
func (s *session) dcor(x, y string, permutations int) measurement {
	s.emptyStore()
	return s.dcid(fmt.Sprintf(`
stages:
  x: {run: load_features, path: %s}
  y: {run: load_features, path: %s}
  dependence: {run: dcor, x: x, y: y, permutations: %d}`, x, y, permutations))
}

func dcorSpeed(s *session) {
	for _, c := range []struct {
		columns int
		goal    string
	}{{16, "4×"}, {512, "1×"}, {4096, "1×"}} {
		x, y := s.arrays(10_000, c.columns)
		job := fmt.Sprintf("dCor, 10,000 rows of %d columns, against torch.cdist", c.columns)
		cost(job, "s", s.dcor(x, y, 0).seconds, s.peer("dcor-blocked", x, y)["seconds"], c.goal)
	}
}

// dcorPackageSpeed needs 14 GiB for the peer.
func dcorPackageSpeed(s *session) {
	x, y := s.arrays(10_000, 16)
	cost("dCor, 10,000 rows of 16 columns, against dcor", "s", s.dcor(x, y, 0).seconds, s.peer("dcor", x, y)["seconds"], "100×")
}

func dcorLarge(s *session) {
	x, y := s.arrays(100_000, 16)
	large := s.dcor(x, y, 0)
	cost("dCor, 100,000 rows of 16 columns", "s", large.seconds, 0, "")
	cost("  its memory", "MiB", large.peakMiB, 0, "200 MiB")
	x, y = s.arrays(1_000_000, 1)
	cost("dCor, a million scalar pairs, χ² test", "s", s.dcor(x, y, 0).seconds, 0, "")
	cost("  with 999 permutations", "s", s.dcor(x, y, 999).seconds, 0, "")
}
