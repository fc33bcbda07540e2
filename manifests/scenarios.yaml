# The default estimator on the benchmark's 60 scenarios: every choice of a shared
# factor z and two private ones. They hold 15 distinct traits, so 15 networks train.
params:
  count: 80000
  seed: 21
matrix:
  z: [floor_hue, wall_hue, object_hue, scale, shape, orientation]
  p: [floor_hue, wall_hue, object_hue, scale, shape, orientation]
  q: [floor_hue, wall_hue, object_hue, scale, shape, orientation]
where: p < q && z != p && z != q
stages:
  scenes: {run: render_shapes, count: $count, seed: $seed}
  split:  {run: split, data: scenes, validation: 0.1, test: 0.1, seed: $seed}
  y1:     {run: target, data: scenes, split: split, value: z($z) + z($p)}
  y2:     {run: target, data: scenes, split: split, value: z($z) + z($q)}
  net1:   {run: train, data: scenes, split: split, target: y1, seed: $seed}
  net2:   {run: train, data: scenes, split: split, target: y2, seed: $seed}
  b1:     {run: extract, network: net1, data: scenes}
  b2:     {run: extract, network: net2, data: scenes}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  est:    {run: shared, cca: pairs, y1: y1, y2: y2}
  score:  {run: icm, shared: est, data: scenes, z: [$z], private: [$p, $q]}
  psi:    {run: surrogate, shared: est}
export: [score, psi]
