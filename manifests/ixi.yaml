# The paper's brain study on the open IXI cohort: what do weight, BMI and age
# share with the volumes of five regions? Every subject is held out once in each
# of three cross-fits, with and without adjusting for sex and head size.
#
#   dcid run ixi --set data=FOLDER
#
# For a first look, add: --set trait=Age --set seed=1 --set 'adjust=[null]'
params:
  data: ../shared/data/ixi    # has t1/, participants.csv and roi_derived.csv
  epochs: null                # train's default
matrix:
  adjust: [null, [Sex, ICV]]
  trait: [Weight, BMI, Age]   # each is a stage below
  roi: [BrainStem, CorticalCSF, SubcorticalGM, Hippocampus, Ventricles, GM]
  seed: [1, 2, 3]
  fold: [1, 2, 3, 4, 5]
stages:
  cohort:
    run: load_nifti
    images: $data/t1/{MRID}_T1.nii.gz
    tables: [$data/participants.csv, $data/roi_derived.csv]
    id: MRID
  scans:  {run: downsample, data: cohort, shape: [32, 32, 32]}
  split:  {run: split, data: scans, folds: 5, fold: $fold, validation: 0, seed: $seed}
  Weight: {run: target, data: scans, split: split, adjust: $adjust, value: Weight}
  Age:    {run: target, data: scans, split: split, adjust: $adjust, value: Age}
  # One subject's height is given as 110 cm.
  BMI:    {run: target, data: scans, split: split, adjust: $adjust, value: Weight / (Height / 100) ** 2, where: Height > 120}
  region: {run: target, data: scans, split: split, adjust: $adjust, value: $roi}
  # Mirroring is safe here, since every volume is the sum of both sides.
  net1:   {run: train, data: scans, split: split, target: $trait, flip: true, epochs: $epochs, seed: $seed}
  net2:   {run: train, data: scans, split: split, target: region, flip: true, epochs: $epochs, seed: $seed}
  b1:     {run: extract, network: net1, data: scans}
  b2:     {run: extract, network: net2, data: scans}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: $trait, y2: region}
  psi:    {run: surrogate, shared: z, over: [seed, fold]}
export: [psi]
