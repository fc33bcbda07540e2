# A network learns the object's size. Its features also tell the hue of the
# floor, as a scan's tell its site, unless a penalty keeps that out.
params:
  count: 80000        # scenes, of 480,000
matrix:
  penalty: [0, 1]
  seed: [1, 2, 3]
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.05, test: 0.15, seed: $seed}
  size:   {run: target, data: scenes, split: split, value: scale}
  net:
    run: train_independent
    data: scenes
    split: split
    target: size
    against: scenes
    columns: [class(floor_hue), orientation]
    penalty: $penalty
    width: 0.5
    decay: 0
    precision: bf16
    seed: $seed
