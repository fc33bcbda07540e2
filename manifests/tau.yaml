# Figure 4 of "DCID: Deep Canonical Information Decomposition". Two factors are
# private and four are shared; tau is a trait's shared variance over its private.
# Ẑ is scored against ψ(Z), the four's sum. docs/results.md has the figures.
params:
  size: full          # or reduced
  shapes3d: null      # the published 3dshapes.h5, in place of the built-in scenes
  sizes:
    full:
      count: 480000
      held: 0.15      # the share of validation rows, and of test rows
      seeds: [1, 2, 3]
      only: null      # every scenario
      taus: [0.1, 0.133, 0.178, 0.237, 0.316, 0.422, 0.562, 0.75, 1, 1.33, 1.78, 2.37, 3.16, 4.22, 5.62, 7.5, 10]
      training: {schedule: constant, rate: 0.0001, precision: fp32}
      adversary: {weights: [0.01, 0.05, 0.1, 0.5, 1], rates: [0.0001, 0.001]}
    reduced:          # a fifth of the images, on a schedule that makes up for it
      count: 80000
      held: 0.1
      seeds: [1]
      only: [floor_hue scale, object_hue orientation, shape wall_hue]     # z1 and z2 of each scenario
      taus: [0.1, 0.316, 1, 2.37, 10]
      training: {schedule: onecycle, rate: 0.003, precision: bf16}
      adversary: {weights: [0.05], rates: [0.001]}
  chosen: ${sizes.$size}
  count: $chosen.count
  precision: $chosen.training.precision
  only: $chosen.only
  factors: [floor_hue, wall_hue, object_hue, scale, shape, orientation]
  thresholds: null    # a list, in place of 10 even values from 0 to 1
  all: z(floor_hue) + z(wall_hue) + z(object_hue) + z(scale) + z(shape) + z(orientation)
matrix:
  tau: $chosen.taus
  z1: $factors
  z2: $factors
  seed: $chosen.seeds
  gamma: $chosen.adversary.weights
  lambda: $chosen.adversary.weights
  discriminator_rate: $chosen.adversary.rates
where: z1 < z2 && (only == nil || join([z1, z2], " ") in only)
stages:
  scenes: {run: render_shapes, count: $count, published: $shapes3d}
  split:  {run: split, data: scenes, validation: $chosen.held, test: $chosen.held, seed: $seed}
  y1:     {run: target, data: scenes, split: split, value: sqrt($tau / 4) * ($all - z($z1) - z($z2)) + z($z1)}
  y2:     {run: target, data: scenes, split: split, value: sqrt($tau / 4) * ($all - z($z1) - z($z2)) + z($z2)}

  # The paper's DCID.
  net1:
    run: train
    target: y1
    <<: &paper
      data: scenes
      split: split
      seed: $seed
      recipe: plain
      features: 16
      epochs: 1
      batch: 128
      decay: 0
      schedule: $chosen.training.schedule
      rate: $chosen.training.rate
      precision: $precision
  net2:   {run: train, target: y2, <<: *paper}
  b1:     {run: extract, network: net1, data: scenes, held_out: split}
  b2:     {run: extract, network: net2, data: scenes, held_out: split}
  pairs:  {run: cca, a: b1, b: b2, split: split, fit_on: validation, variance: 0.999}
  paper:  {run: shared_thresholds, cca: pairs, thresholds: $thresholds}

  # dcid's default estimator, on dcid's default training.
  own1:   {run: train, target: y1, <<: &own {data: scenes, split: split, seed: $seed, precision: $precision}}
  own2:   {run: train, target: y2, <<: *own}
  own_b1: {run: extract, network: own1, data: scenes, held_out: split}
  own_b2: {run: extract, network: own2, data: scenes, held_out: split}
  own_pairs: {run: cca, a: own_b1, b: own_b2, split: split, fit_on: validation}
  default: {run: shared, cca: own_pairs, y1: y1, y2: y2}

  # The baselines, and the floor.
  joint:  {run: train_multitask, y1: y1, y2: y2, <<: *paper}
  rivals: {run: train_adversarial, y1: y1, y2: y2, <<: *paper, gamma: $gamma, lambda: $lambda, discriminator_rate: $discriminator_rate}
  mtl:    {run: shared_multitask, model: joint, thresholds: $thresholds}
  mtfl:   {run: shared_multitask, model: joint, thresholds: $thresholds, method: mtfl}
  adversarial: {run: shared_multitask, model: rivals, thresholds: $thresholds}
  sum:    {run: shared_sum, y1: y1, y2: y2}

  score_paper:       {run: icm, shared: paper, <<: &truth {data: scenes, z: [$all - z($z1) - z($z2)], private: [$z1, $z2]}}
  score_default:     {run: icm, shared: default, <<: *truth}
  score_mtl:         {run: icm, shared: mtl, <<: *truth}
  score_mtfl:        {run: icm, shared: mtfl, <<: *truth}
  score_adversarial: {run: icm, shared: adversarial, <<: *truth}
  score_sum:         {run: icm, shared: sum, <<: *truth}
  summary:
    run: summary
    scores: {default: score_default, DCID: score_paper, MTL: score_mtl, MTFL: score_mtfl, Adv. MTL: score_adversarial, Y1 + Y2: score_sum}
    over: [tau, z1, z2, seed, gamma, lambda, discriminator_rate]
    scenario: [z1, z2]
    repeats: [seed]
    along: tau
    swap: true
export: [summary]
