package main

import (
	"os"
	"path/filepath"

	"github.com/dcid/dcid/internal/testenv"
)

func init() { benchmarks["uses"] = uses }

// uses prints how well the distance correlation penalties work on real pictures, under their defaults.
func uses(s *session) {
	_, err := os.Stdout.Write(s.python(filepath.Join(testenv.Root(), "bench", "uses.py"), s.binary, "uses").output)
	check(err)
}
