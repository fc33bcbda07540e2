package main

import "fmt"

func init() { benchmarks["penalty"] = penalty }

const penaltyStudy = `
stages:
  data: {run: render_shapes, count: 6400}
  split: {run: split, data: data, validation: 0, test: 0}
  y: {run: target, data: data, split: split, value: class(shape)}
  other: {run: load_features, path: frozen.npy}
  net: {data: data, split: split, target: y, epochs: 2, precision: %s, %s}
`

// penalty sets training with the penalty, between two sets of 64 features, against training without. Each is the best of three, in turn.
func penalty(s *session) {
	s.input("frozen.npy", func() {
		s.python("-c", `import numpy as np; np.save("frozen.npy", np.random.default_rng(0).standard_normal((6400, 64), dtype="f4"))`)
	})
	for _, precision := range []string{"fp32", "bf16"} {
		var best [2]float64
		for range 3 {
			for i, kind := range []string{"run: train_independent, recipe: plain, against: other, penalty: 1", "run: train, recipe: plain"} {
				s.emptyStore()
				s.dcid(fmt.Sprintf(penaltyStudy, precision, kind), "--backend", "cpu")
				best[i] = max(best[i], s.trainingRate())
			}
		}
		rate("encoder2d with the penalty against without, "+precision, "images/s", best[0], best[1], "0.87×")
	}
}
