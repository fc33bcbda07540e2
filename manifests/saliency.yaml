# Two made-up traits share the hue of the floor. Where in the picture do the networks read it?
params:
  count: 80000        # scenes, of 480,000
  seed: 1
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.1, test: 0.1, seed: $seed}
  y1:     {run: target, data: scenes, split: split, value: z(floor_hue) + z(wall_hue)}
  y2:     {run: target, data: scenes, split: split, value: z(floor_hue) + z(scale)}
  net1:   {run: train, data: scenes, split: split, target: y1, precision: bf16, seed: $seed}
  net2:   {run: train, data: scenes, split: split, target: y2, precision: bf16, seed: $seed}
  b1:     {run: extract, network: net1, data: scenes}
  b2:     {run: extract, network: net2, data: scenes}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2}
  psi1:   {run: saliency, shared: z, data: scenes}
  z1:     {run: saliency, shared: z, data: scenes, of: z1}
