{{- if .Tables -}}
# What do two traits share in these pictures?
{{- else -}}
# How well can a network tell these pictures' classes?
{{- end}}
# `dcid run` runs this file, and `dcid stages KIND` lists a stage's settings.
# Paths are relative to this file.
{{- if .Tables}}
{{template "traits" .}}
{{- template "matrix" .}}
{{- end}}

stages:
  cohort:
    run: load_images
    # A {field} is a column of the tables, or becomes one. * stands for any text.
    images: {{quote .Images}}
{{- if .Tables}}
    tables: {{template "files" .Tables}}
{{- with .Sheet}}
    sheet: {{quote .}}
{{- end}}
{{- with .ID}}
    id: {{quote .}}
{{- end}}
{{- end}}

  # The height and the width. crop and pad keep the aspect ratio, and stretch does not.
  pictures: {run: downsample, data: cohort, shape: [64, 64], aspect: crop}

  # Add `group: COLUMN` if several pictures are of one subject.
{{- if .Tables}}
  split: {run: split, data: pictures, {{template "shares" .}}}
{{- template "targets" "pictures"}}
{{- template "networks" "pictures"}}
{{- template "shared"}}
  psi: {run: surrogate, shared: z, over: {{template "over" .}}}
{{- template "further"}}
  # Where in the pictures ψ1 is read:
  # maps: {run: saliency, shared: z, data: pictures, over: {{template "over" .}}}

# psi has ψ1, ψ2 and Ẑ, and the model for `dcid predict`.
export: [z, psi]
{{- else}}
  split: {run: split, data: pictures, stratify: label{{with .TestWhere}}, test_where: {{quote .}}{{end}}}
  class: {run: target, data: pictures, split: split, value: class(label)}
  net: {run: train, data: pictures, split: split, target: class}
  features: {run: extract, network: net, data: pictures}

# For a study of what two traits share, give `dcid init` a --table of them.
export: [net, features]
{{- end}}
