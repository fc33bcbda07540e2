package main

import (
	"os"
	"path/filepath"

	"github.com/dcid/dcid/internal/testenv"
)

func init() { benchmarks["truth"] = truth }

// truth prints how near the default study comes to the known factors of real images and of the built-in scenes.
func truth(s *session) {
	s.input("truth", func() { s.python(shared("truth", "make.py"), "truth") })
	_, err := os.Stdout.Write(s.python(filepath.Join(testenv.Root(), "bench", "truth.py"), s.binary, "truth").output)
	check(err)
}
