package main

import (
	_ "embed"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

//go:embed heads.py
var changedHeads string

func init() {
	benchmarks["registration"] = registration
	benchmarks["quality-flags"] = qualityFlags
	benchmarks["quality-study"] = qualityStudy
}

// heads runs a job of heads.py.
func (s *session) heads(job, folder string, seed int, args ...string) measurement {
	return s.python(append([]string{"-c", changedHeads, job, folder, fmt.Sprint(seed)}, args...)...)
}

// exported reads a table of the last [session.dcid].
func exported[T any](s *session, stage string, file artifact.Records[T]) []T {
	t, err := table.ReadParquet(s.path("results", stage, file.Name))
	check(err)
	rows, err := file.Parse(t)
	check(err)
	return rows
}

func registration(s *session) {
	s.input("moved", func() { s.heads("move", "moved", 1, shared("data", "ixi", "t1_2mm"), "2") })
	theirs := s.heads("simpleitk", "moved", 0).figures()
	s.emptyStore()
	seconds := s.dcid(`
matrix: {head: [0, 1, 2, 3, 4, 5]}
stages:
  cohort: {run: load_nifti, images: "moved/$head/{id}.nii"}
  scans: {run: downsample, data: cohort, template: moved/$head.nii}`).seconds
	ours := s.heads("score", "moved", 0, s.path("results", "scans", artifact.TransformsFile)).figures()
	rate("registering 2 mm heads, against SimpleITK", "scans/s", theirs["scans"]/seconds, theirs["scans"]/theirs["seconds"], "3×")
	for _, view := range []string{"same", "shaded", "neckless", "t2", "stripped"} {
		cost("  "+view+": median error", "mm", ours[view+" mm"], theirs[view+" mm"], "under 1 mm")
		cost("", "°", ours[view+" degrees"], theirs[view+" degrees"], "under 1°")
		rate("    within 1 mm and 1°", "%", ours[view+" within"], theirs[view+" within"], "")
	}
}

func qualityFlags(s *session) {
	for view, seeds := range map[string][]int{"same": {1, 2, 3}, "stripped": {4}} {
		flagged := map[bool][]float64{} // in per cent, by whether the scan was damaged
		for _, seed := range seeds {
			folder := fmt.Sprint("damaged-", seed)
			s.input(folder, func() { s.heads("damage", folder, seed, shared("data", "ixi", "t1"), view) })
			s.dcid(`stages: {cohort: {run: load_nifti, images: "` + folder + `/{id}.nii"}, scans: {run: downsample, data: cohort, shape: [8, 8, 8]}}`)
			for _, scan := range exported(s, "scans", artifact.QualityFile) {
				damaged := strings.Contains(scan.ID, "-bad-")
				flagged[damaged] = append(flagged[damaged], map[bool]float64{true: 100}[scan.Flagged])
			}
		}
		cost(fmt.Sprintf("%s: flagged of %d damaged scans", view, len(flagged[true])), "%", stat.Mean(flagged[true], nil), 0, "at least 95%")
		cost(fmt.Sprintf("  of %d sound ones", len(flagged[false])), "%", stat.Mean(flagged[false], nil), 0, "at most 1%")
	}
}

// qualityStudy scores GM over five folds, with and without eleven damaged scans.
func qualityStudy(s *session) {
	ixi := shared("data", "ixi")
	s.input("eleven", func() { s.heads("eleven", "eleven", 1, ixi+"/t1") })
	r2 := func(folder string) float64 {
		s.dcid(fmt.Sprintf(`
matrix: {fold: [1, 2, 3, 4, 5]}
stages:
  cohort: {run: load_nifti, images: "%s/{MRID}_T1.nii.gz", tables: "%s/roi_derived.csv", id: MRID}
  scans: {run: downsample, data: cohort, shape: [32, 32, 32]}
  split: {run: split, data: scans, folds: 5, fold: $fold, validation: 0}
  gm: {run: target, data: scans, split: split, value: GM}
  net: {run: train, data: scans, split: split, target: gm}`, folder, ixi))
		var predicted, values []float64
		for _, p := range exported(s, "net", artifact.PredictionsFile) {
			if p.Part == artifact.Test {
				predicted, values = append(predicted, p.Predicted), append(values, p.Value)
			}
		}
		return stat.RSquaredFrom(predicted, values, nil)
	}
	rate("GM's R² with 11 damaged scans, against none", "", r2("eleven"), r2(ixi+"/t1"), "within 0.03")
}
