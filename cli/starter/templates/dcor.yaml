# Do some features depend on a trait, in any way? And once another is accounted for?
# `dcid run` runs this file, and `dcid stages dcor` lists the settings.
# Paths are relative to this file.
params:
  # Columns or expressions. Text counts as classes.
{{- with .Others}}
  # Columns of numbers: {{.}}
{{- end}}
  trait: {{quote (index .Traits 0)}}
  other: {{quote (index .Traits 1)}}

stages:
  cohort:
    run: load_table
    path: {{template "files" .Tables}}
    {{- template "id" .}}

  # Parquet, Arrow, CSV, npy, npz or HDF5. Rows are matched by id. For a bare
  # array, `ids: TABLE` gives its rows' ids.
  features: {run: load_features, path: features1.parquet{{with .ID}}, id: {{quote .}}{{end -}} }

  # Add `incomplete: drop` to leave out rows with a missing value.
  plain: {run: dcor, x: features, y: cohort, y_columns: $trait}
  partial: {run: dcor, x: features, y: cohort, y_columns: $trait, given: cohort, given_columns: $other}
