# Adversarial examples made on one classifier of the object's shape also fool a
# second one, unless a penalty has kept the second independent of the first.
params:
  count: 40000        # scenes, of 480,000
  epochs: 2
  attacked: 1000      # test scenes
  seeds: [1, 2, 3]
matrix:
  seed: $seeds
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.05, test: 0.1, seed: $seed}
  shape:  {run: target, data: scenes, split: split, value: class(shape)}
  first:
    run: train
    <<: &training {data: scenes, split: split, target: shape, recipe: plain, width: 0.5, batch: 128, decay: 0, epochs: $epochs, precision: bf16, seed: $seed}
  plain:       {run: train_independent, against: first, layer: conv2, penalty: 0, <<: *training}
  paper:       {run: train_independent, against: first, form: paper, penalty: 0.05, <<: *training}
  independent: {run: train_independent, against: first, layer: conv2, penalty: 32, <<: *training}
  transfer:
    run: attack
    source: first
    networks: {plain: plain, paper: paper, independent: independent}
    data: scenes
    split: split
    target: shape
    count: $attacked
    seed: $seed
