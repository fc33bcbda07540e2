package main

import (
	"flag"
	"os"
	"path/filepath"

	"github.com/dcid/dcid/internal/testenv"
)

func init() { benchmarks["truth"] = truth }

var (
	truthSeeds    = flag.String("seeds", "9,10,11", "for truth: the `list` of seeds")
	truthFamilies = flag.String("families", "", "for truth: the `list` of families (default all)")
)

// truth prints how near the default study comes to the known factors of real images and of the built-in scenes.
func truth(s *session) {
	s.input("truth", func() { s.python(shared("truth", "make.py"), "truth") })
	script := filepath.Join(testenv.Root(), "bench", "truth.py")
	_, err := os.Stdout.Write(s.python(script, s.binary, "truth", shared("data", "photos"), "--seeds", *truthSeeds, "--families", *truthFamilies).output)
	check(err)
}
