# What do two traits share in features from networks that were trained elsewhere?
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
# Paths are relative to this file.
{{template "traits" .}}
{{- template "matrix" .}}

stages:
  cohort:
    run: load_table
    path: {{template "files" .Tables}}
    {{- template "id" .}}

  # Each trait's features, as Parquet, Arrow, CSV, npy, npz or HDF5. Rows are
  # matched by id. For a bare array, `ids: TABLE` gives its rows' ids.
  b1: {run: load_features, path: features1.parquet{{with .ID}}, id: {{quote .}}{{end -}} }
  b2: {run: load_features, path: features2.parquet{{with .ID}}, id: {{quote .}}{{end -}} }

  # Use only rows that those networks were not trained on: on the others they
  # repeat the traits from memory.
  split: {run: split, data: cohort, {{template "shares" .}}}
{{- template "targets" "cohort"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z, over: {{template "over" .}}}
{{- template "further"}}

export: [pairs, z, psi]
