package main

import "fmt"

// A family is a study of kinds that work on the same sort of input. Together
// they have every kind and verb. Their shapes are ones that nothing was tuned to.
type family struct {
	name string
	// title says what the sizes count.
	title string
	// small and usual count the rows, or a sweep's cells.
	small, usual int
	// files and rows choose the inputs that kinds.py writes: by default the name and the size.
	files  string
	rows   int
	header func(size int) string
	// stages has one stage on each line, after those that it reads. A comment there adds to its row's name.
	stages, export string
	verbs          []verb
}

// A verb is a command that runs once the study is in the store. FOLDER stands for that of the inputs.
type verb struct{ name, command string }

// untimed, as a stage's comment or a verb's name, marks what only serves the others.
const untimed = "untimed"

const exporting = "run study.yaml --backend cpu --cache store --out results"

// sampling gives the parameter `count`, for the kinds that work on a sample of the rows.
func sampling(oneIn int) func(int) string {
	return func(size int) string { return fmt.Sprintf("params: {count: %d}", max(8, size/oneIn)) }
}

var families = []family{
	{name: "features", title: "rows of 48 features", small: 200, usual: 35_000, stages: `
  people: {run: load_table, path: people.csv}
  a:      {run: load_features, path: a.npy}
  b:      {run: load_features, path: b.npy} # untimed
  split:  {run: split, data: people, group: family, stratify: [site, age]} # grouped and stratified
  y1:     {run: target, data: people, split: split, value: y1, adjust: [age, site]} # adjusted
  y2:     {run: target, data: people, split: split, value: y2} # untimed
  pairs:  {run: cca, a: a, b: b, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2} # one trait adjusted
  score:  {run: icm, shared: z, data: people, z: z, private: [p1, p2]}
  psi:    {run: surrogate, shared: z}
  others: {run: associate, surrogate: psi, data: people, columns: [z, "p*", age], adjust: site} # with 4 columns
  plink:  {run: phenotypes, surrogate: psi, data: people, inverse_normal: true}
  cuts:   {run: shared_thresholds, cca: pairs}
  grid:   {run: icm, shared: cuts, data: people, z: z, private: [p1, p2]} # of the thresholds
  sum:    {run: shared_sum, y1: y1, y2: y2}
  link:   {run: dcor, x: a, y: b, given: people, given_columns: [age, site], split: split} # partial, on 15% of the rows`},

	{name: "pictures", title: "pictures of 28², resized to 20²", small: 300, usual: 40_000, header: sampling(100), export: "[z]", stages: `
  arrays: {run: load_arrays, images: pictures.npy, tables: people.csv}
  small:  {run: downsample, data: arrays, shape: [20, 20]}
  split:  {run: split, data: arrays, group: family, validation: 0.3, test: 0.4} # untimed
  y1:     {run: target, data: arrays, split: split, value: y1} # untimed
  y2:     {run: target, data: arrays, split: split, value: y2} # untimed
  sign:   {run: target, data: arrays, split: split, value: class(y1 > 0)} # untimed
  net:    {run: train, target: sign, <<: &brief {data: small, split: split, epochs: 1, width: 0.25, features: 24}}
  blind:  {run: train_independent, target: y2, against: arrays, columns: [site, age], <<: *brief}
  twins:  {run: train_pair, target: y1, <<: *brief}
  twin:   {run: pick, pair: twins, member: first}
  b1:     {run: extract, network: twin, data: small}
  b2:     {run: extract, network: blind, data: small} # untimed
  alike:  {run: compare, a: twin, b: blind, data: small, split: split, target: y1, count: $count} # on 1%
  fooled: {run: attack, source: net, data: small, split: split, target: sign, count: $count, epsilon: 0.05} # on 1%
  code:   {run: disentangle, attributes: [z, site], <<: *brief}
  edited: {run: redraw, model: code, data: small, set: {z: [-1, 1]}, count: $count} # on 1%
  joint:  {run: train_multitask, y1: y1, y2: y2, <<: *brief}
  rivals: {run: train_adversarial, y1: y1, y2: y2, <<: *brief}
  mtfl:   {run: shared_multitask, model: joint, method: mtfl}
  pairs:  {run: cca, a: b1, b: b2, split: split} # untimed
  z:      {run: shared, cca: pairs, y1: y1, y2: y2, threshold: 0} # untimed
  where:  {run: saliency, shared: z, data: small, count: $count} # on 1%`,
		verbs: []verb{
			{untimed, exporting},
			{"`dcid predict`", "predict results/z/model.dcid FOLDER/pictures.npy --out predicted.parquet"},
			{"`dcid get`, of the features", "get results b1 features --format parquet"},
		}},

	{name: "photos", title: "JPEG files 64 wide, cropped to 20²", small: 300, usual: 5_000, stages: `
  photos: {run: load_images, images: "photos/{id}.jpg", tables: people.csv}
  small:  {run: downsample, data: photos, shape: [20, 20], aspect: crop}
  given:  {run: load_network, path: network.onnx, shape: [20, 20]}
  values: {run: extract, network: given, data: small} # from that network`},

	{name: "scans", title: "scans of 37×45×39", small: 40, usual: 600, header: sampling(10), export: "[z]", stages: `
  cohort: {run: load_nifti, images: "scans/sub-{id}_T1w.nii", tables: people.csv}
  scans:  {run: downsample, data: cohort, shape: [20, 24, 20]}
  known:  {run: plant, data: scans}
  split:  {run: split, data: cohort, group: family, validation: 0, test: 0.3} # untimed
  many:   {run: screen, data: scans, split: split, value: y1, columns: [y2, "p*"], adjust: age} # with 3 columns
  y1:     {run: target, data: cohort, split: split, value: y1} # untimed
  y2:     {run: target, data: cohort, split: split, value: y2} # untimed
  net1:   {run: train, data: scans, split: split, target: y1, epochs: 1}
  net2:   {run: train, data: scans, split: split, target: y2, model: linear} # a linear model
  b1:     {run: extract, network: net1, data: scans}
  b2:     {run: extract, network: net2, data: scans} # untimed
  pairs:  {run: cca, a: b1, b: b2, split: split} # untimed
  z:      {run: shared, cca: pairs, y1: y1, y2: y2, threshold: 0} # with the scans
  where:  {run: saliency, shared: z, data: scans, count: $count, paths: 4} # on 10%`,
		verbs: []verb{
			{untimed, exporting},
			{"`dcid predict`", "predict results/z/model.dcid FOLDER/scans/* --out predicted.parquet"},
			{"`dcid predict`, with a table", "predict results/z/model.dcid FOLDER/scans/* --table FOLDER/people.csv --group family --cache store --out scored"},
			{"`dcid init`", "init --scans FOLDER/scans --table FOLDER/people.csv --out -"},
		}},

	{name: "heads", title: "heads of 37×45×39, each in a pose of its own", small: 20, usual: 100, stages: `
  cohort: {run: load_nifti, images: "heads/{id}.nii"} # untimed
  scans:  {run: downsample, data: cohort, shape: [20, 24, 20], space: rigid} # registering`},

	{name: "shapes", title: "scenes", small: 300, usual: 9_000, header: sampling(1), stages: `
  scenes: {run: render_shapes, count: $count}
  file:   {run: load_shapes3d, path: shapes.h5}`},

	{name: "sweep", title: "cells of a sweep, of 6 steps each", small: 4, usual: 60, files: "features", rows: 200, export: "[score, psi, best]", stages: `
  people: {run: load_table, path: people.csv} # untimed
  a:      {run: load_features, path: people.csv, columns: [y1, p1, age]} # untimed
  b:      {run: load_features, path: people.csv, columns: [y2, p2, age]} # untimed
  split:  {run: split, data: people, group: family, seed: $seed} # untimed
  y1:     {run: target, data: people, split: split, value: y1} # untimed
  y2:     {run: target, data: people, split: split, value: y2} # untimed
  pairs:  {run: cca, a: a, b: b, split: split} # untimed
  z:      {run: shared, cca: pairs, y1: y1, y2: y2} # untimed
  score:  {run: icm, shared: z, data: people, z: z, private: [p1, p2]} # untimed
  psi:    {run: surrogate, shared: z, over: seed} # over the cells
  check:  {run: recovery, surrogate: psi, score: score, floor: score, correlation: 0.5, over: seed}
  best:   {run: summary, scores: {default: score}, over: seed, scenario: seed}`,
		header: func(size int) string { return "matrix: {seed: " + upTo(size) + "}" },
		verbs: []verb{
			{"`dcid run`, with only the export to do", exporting},
			{"`dcid run`, cached", exporting},
			{"`dcid plan`", "plan study.yaml --cache store"},
			{"`dcid get`, of all cells", "get results y1 target --format parquet"},
			{"`dcid runs`", "runs results"},
			{"`dcid cache ls`", "cache ls --cache store"},
			{"`dcid cache verify`", "cache verify --cache store"},
			{"`dcid cache gc`", "cache gc --keep study.yaml --cache store"},
			{"`dcid doctor`", "doctor --cache store"},
			{"`dcid stages`", "stages"},
			{"`dcid version`", "version"},
		}},
}
