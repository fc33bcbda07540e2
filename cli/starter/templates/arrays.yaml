# What do two traits share in these pictures or volumes?
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
# Paths are relative to this file.
{{template "traits" .}}
{{- template "matrix" .}}

stages:
  cohort:
    run: load_arrays
    # An npy, npz or HDF5 file, with an image for each index of the first axis.
    images: images.npy
    tables: {{template "files" .Tables}}
    {{- template "id" .}}
    # ids: {{quote (index .Tables 0)}}    # if the file has no ids, and the images are in this table's order

  # Add `group: COLUMN` if several images are of one subject.
  # To hold out a site in its place, write: {run: split, data: cohort, test_where: site == "A", seed: $seed}
  split: {run: split, data: cohort, {{template "shares" .}}}
{{- template "targets" "cohort"}}
{{- template "networks" "cohort"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z, over: {{template "over" .}}}
{{- template "further"}}
  # Which other columns share a signal with the first trait:
  # screen: {run: screen, data: cohort, split: split, value: $y1, columns: "*", adjust: $adjust, over: {{template "over" .}}}
  # Where in the images ψ1 is read:
  # maps: {run: saliency, shared: z, data: cohort, over: {{template "over" .}}}

# psi has ψ1, ψ2 and Ẑ, and the model for `dcid predict`.
export: [z, psi]
