# What do two traits share in these pictures or volumes?
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
# Paths are relative to this file.
{{template "traits" .}}
  seed: 1

stages:
  cohort:
    run: load_arrays
    # An npy, npz or HDF5 file, with an image for each index of the first axis.
    images: images.npy
    tables: {{template "files" .Tables}}
    {{- template "id" .}}
    # ids: {{quote (index .Tables 0)}}    # if the file has no ids, and the images are in this table's order

  # Add `group: COLUMN` if several images are of one subject.
  split: {run: split, data: cohort, test: 0.2, seed: $seed}
{{- template "targets" "cohort"}}
{{- template "networks" "cohort"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z}

  # To see where in the images ψ1 is read, take away the next # and export maps.
  # maps: {run: saliency, shared: z, data: cohort}

# z has Ẑ, and the model for `dcid predict`.
export: [z, psi]
