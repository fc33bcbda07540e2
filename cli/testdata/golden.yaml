# Every kind of stage and every architecture runs here at least once, on the files that cohort_test.go writes.
# Networks take only a few steps, as rounding differences between processors grow with each.
stages:
  scenes:   {run: render_shapes, count: 60}
  shapes:   {run: load_shapes3d, path: shapes.npz}
  arrays:   {run: load_arrays, images: voxels.npy}
  cohort:   {run: load_nifti, images: "scans/{id}.nii", tables: people.csv}
  small:    {run: downsample, data: cohort, shape: [6, 6, 6]}
  resized:  {run: downsample, data: arrays, shape: [4, 4, 4]}
  photos:   {run: load_images, images: "pictures/{id}.png"}
  framed:   {run: downsample, data: photos, shape: [6, 6], aspect: pad}
  people:   {run: load_table, path: people.csv}
  split:    {run: split, data: people, test: 0.3}
  y1:       {run: target, data: people, split: split, value: y1}
  y2:       {run: target, data: people, split: split, value: y2, adjust: age}
  net:      {run: train, data: small, split: split, target: y1, epochs: 1, batch: 32, rate: 0.001, width: 0.25, features: 4}
  features: {run: extract, network: net, data: small}
  a:        {run: load_features, path: a.csv}
  b:        {run: load_features, path: b.csv}
  pairs:    {run: cca, a: a, b: b, split: split}
  plain:    {run: target, data: people, split: split, value: y2}
  z:        {run: shared, cca: pairs, y1: y1, y2: plain}
  paper:    {run: shared, cca: pairs, y1: y1, y2: plain, threshold: 0.8}
  score:    {run: icm, shared: z, data: people, z: z, private: [p1, p2]}
  psi:      {run: surrogate, shared: z}
  many:     {run: screen, data: small, split: split, value: y1, columns: [y2, "p*"], adjust: age}
  checked:  {run: recovery, surrogate: psi, score: score, floor: score, correlation: 0.8}
  related:  {run: associate, surrogate: psi, data: people, columns: [z, "p*"], adjust: age}
  plink:    {run: phenotypes, surrogate: psi, data: people, inverse_normal: true}
  planted:  {run: plant, data: resized, factors: [swelling, brightness, stretch, turn, gain]}
  by_age:   {run: split, data: people, test_where: z(age) > 0.5}
  link:     {run: dcor, x: a, y: b, given: people, given_columns: age, permutations: 19}
  sign:     {run: target, data: people, split: split, value: class(z(y1) > 0)}
  net2:     {run: train, <<: &brief {data: small, split: split, epochs: 1, batch: 32, rate: 0.001, width: 0.25, features: 4}, target: y2}
  guess:    {run: train, <<: *brief, target: sign}
  blind:    {run: train_independent, <<: *brief, target: y1, against: people, columns: age}
  twins:    {run: train_pair, <<: *brief, target: y1}
  twin:     {run: pick, pair: twins, member: second}
  alike:    {run: compare, a: net, b: twin, data: small, split: split, target: y1}
  fooled:   {run: attack, source: guess, data: small, split: split, target: sign, epsilon: 0.01, steps: 2, count: 4}
  code:     {run: disentangle, <<: *brief, attributes: y1, residual: 2, width: 0.125}
  edited:   {run: redraw, model: code, data: small, set: {y1: 1}, count: 2}
  second:   {run: extract, network: net2, data: small}
  seen:     {run: cca, a: features, b: second, split: split}
  common:   {run: shared, cca: seen, y1: y1, y2: y2, threshold: 0}
  where:    {run: saliency, shared: common, data: small}
  joint:    {run: train_multitask, <<: *brief, y1: y1, y2: y2}
  rivals:   {run: train_adversarial, <<: *brief, y1: y1, y2: y2}
  learned:  {run: shared_multitask, model: joint, method: mtfl, gammas: 0.1, thresholds: 0}
  cuts:     {run: shared_thresholds, cca: pairs, thresholds: [0, 0.8]}
  floor:    {run: shared_sum, y1: y1, y2: plain}
  grid:     {run: icm, shared: cuts, data: people, z: $truth, private: p2}
  table:    {run: summary, scores: {paper: grid}, over: truth, scenario: truth, swap: true}
  # The other architectures.
  thumbs:   {run: downsample, data: scenes, shape: [16, 16]}
  parts:    {run: split, data: scenes}
  size:     {run: target, data: scenes, split: parts, value: scale}
  encoder:  {run: train, <<: &flat {data: thumbs, split: parts, target: size, epochs: 1, rate: 0.001, width: 0.25, features: 4}, model: encoder2d}
  padded:   {run: train, <<: *flat, model: cnn2d}
  res2d:    {run: train, <<: *flat, model: resnet2d}
  res3d:    {run: train, <<: *brief, target: y1, model: resnet3d, rate: 0.0001}
  mobile:   {run: train, <<: *brief, target: y1, model: mobilenet3d, rate: 0.00001}
  ridge:    {run: train, data: small, split: split, target: y1, model: linear}
  blended:  {run: train, <<: *brief, target: y1, epochs: 2}
  # A network from elsewhere.
  outside:  {run: load_network, path: networks/blocks.dynamo.onnx, shape: [16, 16], mean: [0.4, 0.5, 0.6], sd: 0.25}
  pixels:   {run: downsample, data: scenes, shape: [16, 16], normalize: none}
  borrowed: {run: extract, network: outside, data: pixels}
  tuned:    {run: train, init: outside, freeze: relu_2, data: pixels, split: parts, target: size, epochs: 1}
  # The defaults, which are worked out as a step runs and so are in no key.
  few:      {run: split, data: people, test: 0.8, validation: 0.08}
  y_few:    {run: target, data: people, split: few, value: y1}
  short_2d: {run: train, data: thumbs, split: parts, target: size, epochs: 1, rate: 0.001}
  short_3d: {run: train, data: small, split: few, target: y_few, epochs: 1, rate: 0.001}
  long_2d:  {run: train, data: thumbs, split: parts, target: size}
  long_3d:  {run: train, data: small, split: few, target: y_few}
matrix:
  truth: [z, z + p1]
