package main

import (
	_ "embed"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
)

//go:embed images.py
var imageInputs string

func init() {
	benchmarks["nifti"] = niftiSpeed
	benchmarks["photos"] = photoSpeed
	benchmarks["hdf5"] = hdf5Speed
	benchmarks["cohort-memory"] = cohortMemory
	benchmarks["cohort-cached"] = cohortCached
}

// scans makes a cohort of a kind that images.py knows, and returns its folder.
func (s *session) scans(kind string, count int) string {
	folder := fmt.Sprint(kind, "-", count)
	s.input(folder, func() {
		s.python("-c", imageInputs, "cohort", folder, kind, strconv.Itoa(count), shared("data", "ixi", "t1_2mm"))
	})
	return folder
}

func downsampling(folder string, side int, space string) string {
	return fmt.Sprintf(`
export: [cohort]
stages:
  cohort: {run: load_nifti, images: "%[1]s/{id}.nii*", tables: %[1]s/traits.csv}
  scans: {run: downsample, data: cohort, shape: [%[2]d, %[2]d, %[2]d], space: %[3]s}
`, folder, side, space)
}

func niftiSpeed(s *session) {
	for _, c := range []struct {
		kind             string
		count            int
		space, job, goal string
	}{
		{"brain", 40, "auto", "float32 .nii.gz, skull-stripped", "2×"},
		{"whole", 40, "auto", "float32 .nii.gz of whole numbers", "2×"},
		{"int16", 40, "auto", "int16 .nii.gz", "2×"},
		{"oblique", 160, "common", "int16 .nii.gz, oblique", "2×"},
		{"oblique", 160, "auto", "the same, which only dcid also registers", "2×"},
		{"plain", 200, "auto", "float32 .nii", "4×"},
	} {
		folder, count := s.scans(c.kind, c.count), float64(c.count)
		files, err := filepath.Glob(s.path(folder, "*.nii*"))
		check(err)
		ours, theirs := s.race(downsampling(folder, 96, c.space), func() map[string]float64 { return s.peer(append([]string{"volumes"}, files...)...) })
		rate("1 mm to 96³, "+c.job, "files/s", count/ours, count/theirs, c.goal)
	}
}

func photoSpeed(s *session) {
	for _, c := range []struct {
		kind  string
		count int
		job   string
	}{
		{"jpeg", 2000, "JPEG files of 500×375"},
		{"progressive", 1000, "progressive ones"},
		{"camera", 40, "JPEG files of 4000×3000, on their side"},
		{"png", 500, "PNG files of 500×375"},
	} {
		folder, count := fmt.Sprint("photos-", c.kind, "-", c.count), float64(c.count)
		s.input(folder, func() {
			s.python("-c", imageInputs, "photos", folder, c.kind, strconv.Itoa(c.count), shared("data", "photos"))
		})
		ours, theirs := s.race(fmt.Sprintf(`
export: [cohort]
stages:
  cohort: {run: load_images, images: "%s/{id}.*"}
  small: {run: downsample, data: cohort, shape: [224, 224]}`, folder), func() map[string]float64 { return s.python("-c", imageInputs, "pillow", folder).figures() })
		rate("to 224², against Pillow: "+c.job, "files/s", count/ours, count/theirs, "1×")
	}
}

// race gives the seconds of a manifest on an empty store, and of a peer: the better of two turns each, since the first fills the page cache.
func (s *session) race(manifest string, peer func() map[string]float64) (ours, theirs float64) {
	ours, theirs = math.Inf(1), math.Inf(1)
	for range 2 {
		theirs = min(theirs, peer()["seconds"])
		s.emptyStore()
		ours = min(ours, s.dcid(manifest).seconds)
	}
	return ours, theirs
}

func hdf5Speed(s *session) {
	s.input("3dshapes.h5", func() {
		s.dcid("stages: {scenes: {run: render_shapes}}")
		s.python("-c", imageInputs, "shapes", "3dshapes.h5", s.path("results", "scenes"))
	})
	s.emptyStore()
	ours := s.dcid(`
stages:
  shapes: {run: load_shapes3d, path: 3dshapes.h5}
  split: {run: split, data: shapes}`)
	s.emptyStore()
	peer := s.peer("hdf5", "3dshapes.h5")
	cost("3dshapes.h5 into the store, against h5py into memory", "s", ours.seconds, peer["seconds"], "2×")
	cost("  peak memory", "MiB", ours.peakMiB, peer["peak_mib"], "under 1536 MiB")
}

func cohortMemory(s *session) {
	var peaks []float64
	for _, count := range []int{200, 2000} {
		s.emptyStore()
		peaks = append(peaks, s.dcid(downsampling(s.scans("small", count), 96, "auto")+`
  split: {run: split, data: cohort}
  trait: {run: target, data: cohort, split: split, value: trait}
  net: {run: train, data: scans, split: split, target: trait, epochs: 1}
  features: {run: extract, network: net, data: scans}`).peakMiB)
	}
	s.emptyStore()
	cost("load, train and extract 2,000 volumes of 96³, against 200", "MiB", peaks[1], peaks[0], "1×")
}

func cohortCached(s *session) {
	manifest := downsampling(s.scans("tiny", 35000), 8, "auto")
	s.emptyStore()
	cost("35,000 tiny scans, first run", "s", s.dcid(manifest).seconds, 0, "")
	cost("  cached", "s", s.dcid(manifest).seconds, 0, "under 1 s")
	s.python("-c", imageInputs, "change", "tiny-35000/0.nii")
	cost("  after one scan changed", "s", s.dcid(manifest).seconds, 0, "")
}
