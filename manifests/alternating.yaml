# Two classifiers of the object's shape are trained together, in alternating
# blocks. With the penalty, attacks on the first carry over less to the second.
params:
  count: 40000        # scenes, of 480,000
  epochs: 2
  attacked: 1000      # test scenes
  seeds: [1, 2, 3]
matrix:
  penalty: [0, 12]
  seed: $seeds
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.05, test: 0.1, seed: $seed}
  shape:  {run: target, data: scenes, split: split, value: class(shape)}
  pair:
    run: train_pair
    recipe: plain
    data: scenes
    split: split
    target: shape
    penalty: $penalty
    width: 0.5
    decay: 0
    epochs: $epochs
    precision: bf16
    seed: $seed
  first:  {run: pick, pair: pair, member: first}
  second: {run: pick, pair: pair, member: second}
  transfer: {run: attack, source: first, networks: {second: second}, data: scenes, split: split, target: shape, count: $attacked, seed: $seed}
