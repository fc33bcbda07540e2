# What do two traits share in these brain scans?
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
# Paths are relative to this file.
{{template "traits" .}}
{{- template "matrix" .}}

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
  # To hold out a site in its place, write: {run: split, data: scans, test_where: site == "A", seed: $seed}
  split: {run: split, data: scans, {{template "shares" .}}}
{{- template "targets" "scans"}}
{{- template "networks" "scans"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z, over: {{template "over" .}}}
{{- template "further"}}
  # Which other columns share a signal with the first trait:
  # screen: {run: screen, data: scans, split: split, value: $y1, columns: "*", adjust: $adjust, over: {{template "over" .}}}
  # Where in the scans ψ1 is read; add `atlas` and `names` to rank the regions:
  # maps: {run: saliency, shared: z, data: scans, over: {{template "over" .}}}

# psi has ψ1, ψ2 and Ẑ, and the model for `dcid predict`.
export: [cohort, {{if .CrossFit}}scans, {{end}}z, psi]
