# Would dcid find a shared signal in your images? This plants three known factors in them,
# makes two traits that share the first, and runs the whole study once for each seed.
#
#   dcid run selfcheck --set 'images=t1/{id}_T1.nii.gz' --set r=0.3 --set r2=0.6
#   dcid run selfcheck --set images=images.npy --set input=arrays
params:
  images: t1/{id}.nii.gz
  input: scans        # or arrays, for an npy, npz or HDF5 file
  r: 0.3              # the correlation of your two traits; its sign changes nothing
  r2: 0.6             # the share of each trait's variance that is in the images; at least |r|
  r2_1: $r2
  r2_2: $r2
  factors: [swelling, swelling, swelling]   # shared, then private to each trait; see `dcid stages plant`
  strength: 1
  inputs:
    scans:  {loader: load_nifti, shape: [32, 32, 32], normalize: zscore}
    arrays: {loader: load_arrays, shape: null, normalize: none}
  chosen: ${inputs.$input}
  shape: $chosen.shape
matrix:
  seed: [1, 2, 3, 4, 5]   # each plants other factors at other places
  fold: [1, 2, 3, 4, 5]   # with thousands of images, --set fold=1 is enough
stages:
  cohort:  {run: $chosen.loader, images: $images}
  images:  {run: downsample, data: cohort, shape: $shape, normalize: $chosen.normalize}
  planted: {run: plant, data: images, factors: $factors, strength: $strength, seed: $seed}
  # Each image has factors of its own, so no row tells of another.
  split:   {run: split, data: planted, group: id, folds: 5, fold: $fold, validation: 0, seed: $seed}
  y1:
    run: target
    data: planted
    split: split
    value: sqrt(abs($r)) * z1 + sqrt($r2_1 - abs($r)) * z2 + sqrt(1 - $r2_1) * noise1
  y2:
    run: target
    data: planted
    split: split
    value: sqrt(abs($r)) * z1 + sqrt($r2_2 - abs($r)) * z3 + sqrt(1 - $r2_2) * noise2
  net1:    {run: train, data: planted, split: split, target: y1, seed: $seed}
  net2:    {run: train, data: planted, split: split, target: y2, seed: $seed}
  b1:      {run: extract, network: net1, data: planted}
  b2:      {run: extract, network: net2, data: planted}
  pairs:   {run: cca, a: b1, b: b2, split: split}
  z:       {run: shared, cca: pairs, y1: y1, y2: y2}
  sum:     {run: shared_sum, y1: y1, y2: y2}
  score:   {run: icm, shared: z, data: planted, z: z1, private: [z2, z3]}
  floor:   {run: icm, shared: sum, data: planted, z: z1, private: [z2, z3]}
  psi:     {run: surrogate, shared: z, over: fold}
  check:   {run: recovery, surrogate: psi, score: score, floor: floor, correlation: $r, over: [seed, fold]}
export: [psi, score, check]
