# What gpu_check.py runs on a GPU and on the CPU. Each training takes two small steps, so that rounding does not grow. It fills in VOLUMES.
stages:
  scenes:   {run: render_shapes, count: 48}
  data:     {run: downsample, data: scenes, shape: [16, 16], normalize: none}
  split:    {run: split, data: scenes, test: 0.25}
  y1:       {run: target, data: scenes, split: split, value: z(scale) + z(floor_hue)}
  y2:       {run: target, data: scenes, split: split, value: z(scale) + z(orientation)}
  sign:     {run: target, data: scenes, split: split, value: class(z(scale) > 0)}
  net1:     {run: train, <<: &brief {data: data, split: split, recipe: plain, epochs: 2, schedule: constant, batch: 36, rate: 0.0001, width: 0.25, features: 4}, target: y1}
  net2:     {run: train, <<: *brief, target: y2, model: resnet2d}
  halved:   {run: train, <<: *brief, target: y1, precision: bf16}
  classes:  {run: train, <<: *brief, target: sign}
  blind:    {run: train_independent, <<: *brief, target: y1, against: scenes, columns: orientation}
  twins:    {run: train_pair, <<: *brief, target: y1}
  joint:    {run: train_multitask, <<: *brief, y1: y1, y2: y2}
  rivals:   {run: train_adversarial, <<: *brief, y1: y1, y2: y2}
  code:     {run: disentangle, <<: *brief, attributes: scale, residual: 2}
  edited:   {run: redraw, model: code, data: data, set: {scale: 1}, count: 2}
  alike:    {run: compare, a: net1, b: net2, data: data, split: split, target: y1}
  fooled:   {run: attack, source: classes, data: data, split: split, target: sign, epsilon: 0.01, steps: 2, count: 4}
  b1:       {run: extract, network: net1, data: data}
  b2:       {run: extract, network: net2, data: data}
  pairs:    {run: cca, a: b1, b: b2, split: split}
  z:        {run: shared, cca: pairs, y1: y1, y2: y2, threshold: 0}
  where:    {run: saliency, shared: z, data: data}
  volumes:  VOLUMES
  parts:    {run: split, data: volumes, test: 0.25, validation: 0}
  trait:    {run: target, data: volumes, split: parts, value: trait}
  res3d:    {run: train, <<: *brief, data: volumes, split: parts, target: trait, model: resnet3d}
  # Imported networks: grouped convolutions, pooling and squeeze-and-excite; then attention and layer norm.
  blocks:   {run: load_network, path: networks/blocks.dynamo.onnx, shape: [16, 16], mean: 0.5, sd: 0.25}
  borrowed: {run: extract, network: blocks, data: data}
  tuned:    {run: train, init: blocks, <<: &tuning {data: data, split: split, target: y1, recipe: plain, epochs: 2, schedule: constant, batch: 36, rate: 0.0001}}
  vit:      {run: load_network, path: networks/attention.dynamo.onnx, mean: 0.5, sd: 0.25}
  tokens:   {run: extract, network: vit, data: data}
  attuned:  {run: train, init: vit, <<: *tuning}
export: [net1, net2, halved, classes, blind, twins, joint, rivals, code, edited, alike, fooled, b1, b2, where, res3d, borrowed, tuned, tokens, attuned]
