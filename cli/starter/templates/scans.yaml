# What do two traits share in these brain scans?
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
# Paths are relative to this file.
{{template "traits" .}}

matrix:
  # Before publishing, use [1, 2, 3]: the intervals then take in retraining.
  seed: [1]
{{- if .CrossFit}}
  # Each subject is held out in one of five folds.
  fold: [1, 2, 3, 4, 5]
{{- end}}

stages:
  cohort:
    run: load_nifti
    # {column} stands for a value from the tables, and * for any text.
    images: {{quote .Images}}
    tables: {{template "files" .Tables}}
    {{- template "id" .}}
{{- if .Where}}
    where: {{quote .Where}}
{{- else}}
    # where: Age >= 40        # keeps only some rows
{{- end}}

  # Registers the scans unless they share a space, and leaves out damaged ones.
  # A coarse grid is quick. With thousands of scans, try [64, 64, 64] or more.
  scans: {run: downsample, data: cohort, shape: [32, 32, 32]}

  # A subject's scans stay in one part. Add `group: COLUMN` for families.
{{- if .CrossFit}}
  split: {run: split, data: scans, folds: 5, fold: $fold, validation: 0, seed: $seed}
{{- else}}
  split: {run: split, data: scans, test: 0.3, validation: 0.1, seed: $seed}
{{- end}}
{{- template "targets" "scans"}}
{{- template "networks" "scans"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z, over: [seed{{if .CrossFit}}, fold{{end}}]}

  # To see where in the scans ψ1 is read, take away the next # and export maps.
  # Add `atlas` and `names` to rank the regions.
  # maps: {run: saliency, shared: z, data: scans, over: [seed{{if .CrossFit}}, fold{{end}}]}

# z has Ẑ, and the model for `dcid predict`.
export: [cohort, {{if .CrossFit}}scans, {{end}}z, psi]
