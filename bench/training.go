package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dcid/dcid/internal/testenv"
)

func init() {
	benchmarks["train-encoder"] = trainEncoder
	benchmarks["train-scans"] = trainScans
	benchmarks["train-resnets"] = trainResnets
	benchmarks["train-mobilenet"] = trainMobilenet
	benchmarks["train-avx2"] = trainOnAVX2
	benchmarks["paper-batch"] = paperBatch
	benchmarks["extract"] = extraction
}

// A network is one to time, on so many images of side size.
type network struct {
	model                               string
	width                               float64
	size, channels, batch, images, nets int
	epochs                              int
	precision, backend                  string
}

var (
	encoder     = network{model: "encoder2d", width: 1, size: 64, channels: 3, batch: 128, images: 12800, epochs: 3}
	smallCNN    = network{model: "cnn3d", width: 1, size: 32, channels: 1, batch: 12, images: 600, epochs: 20}
	flatResnet  = network{model: "resnet2d", width: 1, size: 32, channels: 3, batch: 64, images: 2003, epochs: 4}
	solidResnet = network{model: "resnet3d", width: 1, size: 32, channels: 1, batch: 12, images: 48, epochs: 4}
	smallMobile = network{model: "mobilenet3d", width: 0.5, size: 32, channels: 1, batch: 12, images: 600, epochs: 3}
	largeMobile = network{model: "mobilenet3d", width: 2, size: 96, channels: 1, batch: 2, images: 8, epochs: 4}
)

func (n network) String() string {
	text := fmt.Sprintf("%s ×%g, %d px × %d, batch %d, %s", n.model, n.width, n.size, n.channels, n.batch, cmp.Or(n.precision, "fp32"))
	if n.nets > 1 {
		text += fmt.Sprintf(", %d at once", n.nets)
	}
	return strings.TrimSuffix(text+", "+n.backend, ", ")
}

const makeNoise = `
import sys, numpy as np
shape = tuple(map(int, sys.argv[2:]))
random = np.random.default_rng(0)
np.savez(sys.argv[1], images=random.standard_normal(shape, dtype="f4"), trait=random.standard_normal(shape[0]))
`

// source is a stage of so many images, with a column called by the second result.
func (s *session) source(n network, count int) (stage, column string) {
	if n.model == "encoder2d" && n.size == 64 && n.channels == 3 {
		return fmt.Sprintf("{run: render_shapes, count: %d}", count), "scale"
	}
	dims := []string{strconv.Itoa(count), strconv.Itoa(n.size), strconv.Itoa(n.size), strconv.Itoa(n.size), strconv.Itoa(n.channels)}
	if strings.HasSuffix(n.model, "2d") {
		dims = append(dims[:3], dims[4])
	}
	file := "noise-" + strings.Join(dims, "-") + ".npz"
	s.input(file, func() { s.python(append([]string{"-c", makeNoise, file}, dims...)...) })
	return fmt.Sprintf("{run: load_arrays, images: %s, channels: last}", file), "trait"
}

func (s *session) study(n network) string {
	source, column := s.source(n, n.images)
	return fmt.Sprintf(`
matrix: {seed: [%s]}
stages:
  data: %s
  split: {run: split, data: data, validation: 0, test: 0}
  y: {run: target, data: data, split: split, value: %s}
  net: {run: train, data: data, split: split, target: y, seed: $seed, recipe: plain, features: 16,
        model: %s, width: %g, batch: %d, epochs: %d, precision: %s}
`, strings.Join([]string{"1", "2"}[:max(1, n.nets)], ", "), source, column, n.model, n.width, n.batch, n.epochs, cmp.Or(n.precision, "fp32"))
}

// train returns the images a second of all the networks, as the run's provenance
// has them: like the peer's, they leave out start-up and the first step.
func (s *session) train(n network) (perSecond float64, whole measurement) {
	s.emptyStore()
	s.dcid(s.study(n), "--only", "y")
	whole = s.dcid(s.study(n), "--backend", cmp.Or(n.backend, "cpu"))
	return s.trainingRate(), whole
}

// trainingRate sums the images a second of the last run's networks.
func (s *session) trainingRate() (perSecond float64) {
	for _, step := range s.provenance().Steps {
		if note, ok := step.Origin.Notes["images/s"]; ok {
			rate, err := strconv.ParseFloat(note, 64)
			check(err)
			perSecond += rate
		}
	}
	return perSecond
}

func (n network) flags() []string {
	return strings.Fields(fmt.Sprintf("--precision %s --batch %d --nets %d", cmp.Or(n.precision, "fp32"), n.batch, max(1, n.nets)))
}

// besideTorch prints our rate beside that of networks.py, which has the jobs that the shared peer lacks.
func (s *session) besideTorch(job string, n network, ours float64, goal string) {
	args := append([]string{filepath.Join(testenv.Root(), "bench", "networks.py"), job, n.model}, n.flags()...)
	args = append(args, strings.Fields(fmt.Sprintf("--size %d --channels %d --width %g", n.size, n.channels, n.width))...)
	if n.backend == "cpu:avx2" {
		args = append(args, "--isa", "avx2")
	}
	peer := s.python(args...).figures()
	rate(job+" "+n.String(), "images/s", ours, peer["samples_per_s"], goal)
	rate("  its products", "GFLOPS", ours*peer["flop"]/1e9, 0, "")
}

// trainBesideTorch prints a row for each network.
func (s *session) trainBesideTorch(goal string, networks ...network) {
	for _, n := range networks {
		ours, _ := s.train(n)
		s.besideTorch("train", n, ours, goal)
	}
}

// trainEncoder has the paper's shape beside the shared peer, and then odd ones, each with a last batch of 3.
func trainEncoder(s *session) {
	for _, c := range []struct {
		precision, goal string
		batch           int
	}{{"fp32", "2×", 128}, {"bf16", "2.5×", 128}, {"fp32", "2×", 32}} {
		for nets := 1; nets <= 2; nets++ {
			n := encoder
			n.precision, n.batch, n.nets = c.precision, c.batch, nets
			ours, _ := s.train(n)
			rate(n.String(), "images/s", ours, s.peer(append([]string{"train2d", "--seconds", "3"}, n.flags()...)...)["samples_per_s"], c.goal)
		}
	}
	s.trainBesideTorch("2×",
		network{model: "encoder2d", width: 1, size: 77, channels: 1, batch: 50, images: 2003, epochs: 8},
		network{model: "encoder2d", width: 1, size: 51, channels: 5, batch: 100, images: 2003, epochs: 12})
}

func trainScans(s *session) {
	s.trainBesideTorch("3×", smallCNN,
		network{model: "cnn3d", width: 1, size: 45, channels: 3, batch: 12, images: 243, epochs: 16},
		network{model: "cnn3d", width: 1, size: 64, channels: 2, batch: 12, images: 120, epochs: 12},
		network{model: "cnn3d", width: 1, size: 96, channels: 1, batch: 12, images: 60, epochs: 10},
		network{model: "cnn3d", width: 1, size: 96, channels: 3, batch: 12, images: 48, epochs: 8})
}

func trainResnets(s *session) { s.trainBesideTorch("2×", flatResnet, solidResnet) }

func trainMobilenet(s *session) {
	for _, n := range []network{smallMobile, {model: "mobilenet3d", width: 1, size: 40, channels: 1, batch: 6, images: 120, epochs: 3}, largeMobile} {
		ours, whole := s.train(n)
		peer := s.peer(append([]string{"train3d", "--seconds", "3", "--size", strconv.Itoa(n.size), "--width", fmt.Sprint(n.width)}, n.flags()...)...)
		rate(n.String(), "images/s", ours, peer["samples_per_s"], "4.5×")
		if n == largeMobile {
			cost("  its peak memory", "MiB", whole.peakMiB, peer["peak_mib"], "2×")
		}
	}
}

// trainOnAVX2 holds both programs to AVX2.
func trainOnAVX2(s *session) {
	for _, n := range []network{encoder, smallCNN, flatResnet, smallMobile} {
		n.backend, n.epochs = "cpu:avx2", max(2, n.epochs/2)
		s.trainBesideTorch("2×", n)
	}
}

func paperBatch(s *session) {
	n := largeMobile
	n.batch, n.images, n.epochs = 12, 12, 3
	ours, whole := s.train(n)
	rate(n.String(), "images/s", ours, 0, "")
	cost("  its peak memory", "MiB", whole.peakMiB, 0, "16,384 MiB")
}

// extraction times whole runs, from start to exit.
func extraction(s *session) {
	for _, c := range []struct {
		network
		count int
	}{{encoder, 120000}, {smallCNN, 12000}, {flatResnet, 30000}, {solidResnet, 600}, {smallMobile, 4000}, {largeMobile, 60}} {
		n := c.network
		n.images, n.epochs = n.batch, 1
		source, _ := s.source(n, c.count)
		study := s.study(n) + "  all: " + source + "\n  features: {run: extract, network: net, data: all}\n"
		s.emptyStore()
		s.dcid(study, "--only", "net,all", "--backend", "cpu")
		s.besideTorch("extract", n, float64(c.count)/s.dcid(study, "--only", "features", "--backend", "cpu").seconds, "2×")
	}
}
