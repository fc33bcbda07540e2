# The paper's brain study with the paper's settings, for those who have UK Biobank's
# T1 scans registered to the MNI template, and their SynthSeg volumes. It trains
# 24 large networks, so it belongs on GPUs: see docs/slurm.md.
#
# Name your own files and columns with --set, or copy this file and edit it.
params:
  images: ukb/t1/{eid}.nii.gz
  tables: [ukb/traits.csv, ukb/volumes.csv]
  id: eid
  where: null         # a condition on the rows; the paper kept one ancestry
  adjust: null        # covariates, such as [age, sex]
  shape: [96, 96, 96]
  width: 2
  epochs: 40
  threshold: 0.2      # the paper's estimator; null selects dcid's own
matrix:
  trait: [23100-2.0, 21002-2.0, 21001-2.0]   # body fat mass, weight and BMI at the imaging visit
  roi: [BrainStem, CSF, SubcorticalGM, Hippocampus, Ventricles]
  seed: [1, 2, 3]
stages:
  cohort: {run: load_nifti, images: $images, tables: $tables, id: $id, where: $where}
  scans:  {run: downsample, data: cohort, shape: $shape}
  split:  {run: split, data: scans, test: 0.3, validation: 0, seed: $seed}
  y1:     {run: target, data: scans, split: split, value: $trait, adjust: $adjust}
  y2:     {run: target, data: scans, split: split, value: $roi, adjust: $adjust}
  net1:
    run: train
    data: scans
    split: split
    target: y1
    <<: &training
      model: mobilenet3d
      recipe: plain
      width: $width
      features: 16
      epochs: $epochs
      batch: 12
      rate: 0.0001
      schedule: constant
      decay: 0
      shift: 0
      seed: $seed
  net2:   {run: train, data: scans, split: split, target: y2, <<: *training}
  b1:     {run: extract, network: net1, data: scans}
  b2:     {run: extract, network: net2, data: scans}
  pairs:  {run: cca, a: b1, b: b2, split: split, fit_on: train, variance: 0.999}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2, threshold: $threshold}
  psi:    {run: surrogate, shared: z, over: [seed]}
export: [psi]
