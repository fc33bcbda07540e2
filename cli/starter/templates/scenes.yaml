# A study that needs no data: two made-up traits of rendered scenes share one
# factor, and dcid is scored on how well it finds it.
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
params:
  # The factors are floor_hue, wall_hue, object_hue, scale, shape and orientation.
  shared: scale
  private1: floor_hue
  private2: orientation
  count: 80000
  seed: 1

stages:
  scenes: {run: render_shapes, count: $count}
  split: {run: split, data: scenes, seed: $seed}
  # z( ) standardises a column on the training rows.
  y1: {run: target, data: scenes, split: split, value: z($shared) + z($private1)}
  y2: {run: target, data: scenes, split: split, value: z($shared) + z($private2)}
{{- template "networks" "scenes"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z}
  # The truth is known here, so the estimate can be scored: 1 is perfect.
  score: {run: icm, shared: z, data: scenes, z: [$shared], private: [$private1, $private2]}

export: [z, psi, score]
