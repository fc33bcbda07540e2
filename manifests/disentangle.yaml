# An encoder and a generator learn two attributes from labels on a quarter of the
# scenes. With the penalty, the residual code holds neither, and edits.png shows
# each one changed while the rest stays.
params:
  count: 80000        # scenes, of 480,000
  epochs: 4
  seed: 1
matrix:
  penalty: [0, 1]
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.02, test: 0.25, seed: $seed}
  model:
    run: disentangle
    data: scenes
    split: split
    attributes: [class(floor_hue), class(wall_hue)]
    labelled: 0.25
    penalty: $penalty
    decay: 0
    precision: bf16
    epochs: $epochs
    seed: $seed
