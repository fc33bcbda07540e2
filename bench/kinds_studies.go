package main

import "fmt"

// A family is a study of kinds that work on the same sort of input. Together
// they have every kind and verb. Their shapes are ones that nothing was tuned to.
type family struct {
	name string
	// small and usual count the rows, or a sweep's cells.
	small, usual int
	// files and rows choose the inputs that kinds.py writes: by default the name and the size.
	files  string
	rows   int
	header func(size int) string
	// stages has one stage on each line, after those that it reads.
	stages, export string
	verbs          []verb
}

// A verb is a command that runs once the study is in the store. FOLDER stands for that of the inputs.
type verb struct{ name, command string }

var storeVerbs = []verb{
	{"run, exporting", "run study.yaml --cache store --out results"},
	{"run, cached", "run study.yaml --cache store --out results"},
	{"plan", "plan study.yaml --cache store"},
	{"cache ls", "cache ls --cache store"},
	{"cache verify", "cache verify --cache store"},
	{"cache gc", "cache gc --keep study.yaml --cache store"},
}

// sampling gives the parameter `count`, for the kinds that work on a sample of the rows.
func sampling(oneIn int) func(int) string {
	return func(size int) string { return fmt.Sprintf("params: {count: %d}", max(8, size/oneIn)) }
}

var families = []family{
	{name: "features", small: 200, usual: 35_000, header: sampling(1), export: "[a, pairs, z, score, psi, link]", stages: `
  people: {run: load_table, path: people.csv}
  a:      {run: load_features, path: a.npy}
  b:      {run: load_features, path: b.npy}
  split:  {run: split, data: people, group: family, stratify: [site, age]}
  y1:     {run: target, data: people, split: split, value: y1, adjust: [age, site]}
  y2:     {run: target, data: people, split: split, value: y2}
  pairs:  {run: cca, a: a, b: b, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2}
  score:  {run: icm, shared: z, data: people, z: z, private: [p1, p2]}
  psi:    {run: surrogate, shared: z}
  others: {run: associate, surrogate: psi, data: people, columns: [z, "p*", age], adjust: site}
  plink:  {run: phenotypes, surrogate: psi, data: people, inverse_normal: true}
  cuts:   {run: shared_thresholds, cca: pairs}
  grid:   {run: icm, shared: cuts, data: people, z: z, private: [p1, p2]}
  sum:    {run: shared_sum, y1: y1, y2: y2}
  link:   {run: dcor, x: a, y: b, given: people, given_columns: [age, site], split: split}`},

	{name: "pictures", small: 300, usual: 40_000, header: sampling(100), export: "[b1, z, alike, fooled, code, edited, where]", stages: `
  arrays: {run: load_arrays, images: pictures.npy, tables: people.csv}
  small:  {run: downsample, data: arrays, shape: [20, 20]}
  split:  {run: split, data: arrays, validation: 0.3, test: 0.4}
  y1:     {run: target, data: arrays, split: split, value: y1}
  y2:     {run: target, data: arrays, split: split, value: y2}
  sign:   {run: target, data: arrays, split: split, value: class(y1 > 0)}
  net:    {run: train, target: sign, <<: &brief {data: small, split: split, epochs: 1, width: 0.25, features: 24}}
  blind:  {run: train_independent, target: y2, against: arrays, columns: [site, age], <<: *brief}
  twins:  {run: train_pair, target: y1, <<: *brief}
  twin:   {run: pick, pair: twins, member: first}
  b1:     {run: extract, network: twin, data: small}
  b2:     {run: extract, network: blind, data: small}
  alike:  {run: compare, a: twin, b: blind, data: small, split: split, target: y1, count: $count}
  fooled: {run: attack, source: net, data: small, split: split, target: sign, count: $count, epsilon: 0.05}
  code:   {run: disentangle, attributes: [z, site], <<: *brief}
  edited: {run: redraw, model: code, data: small, set: {z: [-1, 1]}, count: $count}
  joint:  {run: train_multitask, y1: y1, y2: y2, <<: *brief}
  rivals: {run: train_adversarial, y1: y1, y2: y2, <<: *brief}
  mtfl:   {run: shared_multitask, model: joint, method: mtfl}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2, threshold: 0}
  where:  {run: saliency, shared: z, data: small, count: $count}`,
		verbs: []verb{{"predict", "predict results/z/model.dcid FOLDER/pictures.npy --out predicted.parquet"}}},

	{name: "photos", small: 300, usual: 10_000, export: "[small]", stages: `
  photos: {run: load_images, images: "photos/{id}.jpg", tables: people.csv}
  small:  {run: downsample, data: photos, shape: [20, 20], aspect: crop}
  given:  {run: load_network, path: network.onnx, shape: [20, 20]}
  values: {run: extract, network: given, data: small}`},

	{name: "scans", small: 40, usual: 600, header: sampling(10), export: "[scans, z, where]", stages: `
  cohort: {run: load_nifti, images: "scans/sub-{id}_T1w.nii", tables: people.csv}
  scans:  {run: downsample, data: cohort, shape: [20, 24, 20]}
  many:   {run: screen, data: scans, split: split, value: y1, columns: [y2, "p*"], adjust: age}
  known:  {run: plant, data: scans}
  split:  {run: split, data: cohort, validation: 0, test: 0.3}
  y1:     {run: target, data: cohort, split: split, value: y1}
  y2:     {run: target, data: cohort, split: split, value: y2}
  net1:   {run: train, data: scans, split: split, target: y1, epochs: 1}
  net2:   {run: train, data: scans, split: split, target: y2, epochs: 1}
  b1:     {run: extract, network: net1, data: scans}
  b2:     {run: extract, network: net2, data: scans}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2, threshold: 0}
  where:  {run: saliency, shared: z, data: scans, count: $count, paths: 4}`,
		verbs: []verb{
			{"predict", "predict results/z/model.dcid FOLDER/scans/* --out predicted.parquet"},
			{"predict --table", "predict results/z/model.dcid FOLDER/scans/* --table FOLDER/people.csv --cache store --out scored"},
			{"init", "init --scans FOLDER/scans --table FOLDER/people.csv --out -"},
			{"doctor", "doctor --cache store"}, {"stages", "stages"}, {"version", "version"},
		}},

	{name: "shapes", small: 300, usual: 9_000, header: sampling(1), export: "[scenes]", stages: `
  scenes: {run: render_shapes, count: $count}
  file:   {run: load_shapes3d, path: shapes.h5}`},

	{name: "sweep", small: 4, usual: 60, files: "features", rows: 200, export: "[score, psi, best]", stages: `
  people: {run: load_table, path: people.csv}
  a:      {run: load_features, path: people.csv, columns: [y1, p1, age]}
  b:      {run: load_features, path: people.csv, columns: [y2, p2, age]}
  split:  {run: split, data: people, seed: $seed}
  y1:     {run: target, data: people, split: split, value: y1}
  y2:     {run: target, data: people, split: split, value: y2}
  pairs:  {run: cca, a: a, b: b, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2}
  score:  {run: icm, shared: z, data: people, z: z, private: [p1, p2]}
  psi:    {run: surrogate, shared: z, over: seed}
  check:  {run: recovery, surrogate: psi, score: score, floor: score, correlation: 0.5, over: seed}
  best:   {run: summary, scores: {default: score}, over: seed, scenario: seed}`,
		header: func(size int) string { return "matrix: {seed: " + upTo(size) + "}" }},
}
