# Two made-up traits of rendered scenes share one factor, the object's size.
# Can dcid find it from the pictures and the traits alone?
params:
  count: 80000        # scenes, of 480,000
  seed: 1
  threshold: null     # a number, such as 0.8, selects the paper's estimator
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.1, test: 0.1, seed: $seed}
  y1:     {run: target, data: scenes, split: split, value: z(scale) + z(floor_hue)}
  y2:     {run: target, data: scenes, split: split, value: z(scale) + z(orientation)}
  net1:   {run: train, data: scenes, split: split, target: y1, seed: $seed}
  net2:   {run: train, data: scenes, split: split, target: y2, seed: $seed}
  b1:     {run: extract, network: net1, data: scenes}
  b2:     {run: extract, network: net2, data: scenes}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2, threshold: $threshold}
  score:  {run: icm, shared: z, data: scenes, z: [scale], private: [floor_hue, orientation]}
  psi:    {run: surrogate, shared: z}
export: [pairs, z, score, psi]
