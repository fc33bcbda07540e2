package main

import (
	"path/filepath"

	"github.com/dcid/dcid/internal/testenv"
)

func init() { benchmarks["python"] = pythonSpeed }

// fromPython gives the median of five calls, after one that is not timed.
const fromPython = `
import json, os, statistics, sys, timeit
os.environ["DCID_PROGRAM"] = sys.argv[1]
sys.path.insert(0, sys.argv[2])
sys.dont_write_bytecode = True
import numpy as np, dcid
x, y = np.load(sys.argv[3]), np.load(sys.argv[4])
def seconds(call):
    return statistics.median(timeit.repeat(call, number=1, repeat=6)[1:])
print(json.dumps({
    "cached": seconds(lambda: dcid.run("quickstart", cache="store", out="results")["psi"]["correlations"]),
    "dcor": seconds(lambda: dcid.dcor(x, y)),
}))
`

// pythonSpeed needs 14 GiB for the peer.
func pythonSpeed(s *session) {
	x, y := s.arrays(10_000, 16)
	s.emptyStore()
	ours := s.python("-c", fromPython, s.binary, filepath.Join(testenv.Root(), "python"), x, y).figures()
	cost("from Python: the quickstart, cached, and a first table", "s", ours["cached"], 0, "under 0.2 s")
	cost("from Python: dCor of 10,000 × 16 arrays, against dcor", "s", ours["dcor"], s.peer("dcor", x, y)["seconds"], "100×")
}
