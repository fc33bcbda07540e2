package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dcid/dcid/internal/testenv"
)

func init() {
	for model, count := range map[string]int{"resnet18": 2000, "mobilenet_v2": 4000, "efficientnet_b0": 4000, "vit_b_32": 1000} {
		benchmarks["imported-"+model] = func(s *session) { importedExtraction(s, model, count) }
	}
	benchmarks["imported-tuning"] = importedTuning
}

const makePictures = `
import sys, numpy as np
random, count = np.random.default_rng(0), int(sys.argv[2])
np.savez(sys.argv[1], images=random.integers(256, size=(count, 224, 224, 3), dtype="u1"), trait=random.standard_normal(count))
`

func importedPeer(args ...string) []string {
	return append([]string{filepath.Join(testenv.Root(), "bench", "imported.py")}, args...)
}

// importedStudy puts a torchvision network and so many pictures of noise in the store, and returns their stages.
func (s *session) importedStudy(model string, count int) string {
	s.input(model+".onnx", func() {
		exporter := strings.TrimSpace(string(s.command(shared("peers", "setup.sh"), "onnx").output))
		s.command(exporter, importedPeer("export", model)...)
	})
	file := fmt.Sprint("pictures", count, ".npz")
	s.input(file, func() { s.python("-c", makePictures, file, strconv.Itoa(count)) })
	study := fmt.Sprintf(`
stages:
  net: {run: load_network, path: %s.onnx, mean: [0.485, 0.456, 0.406], sd: [0.229, 0.224, 0.225]}
  data: {run: load_arrays, images: %s, channels: last}
`, model, file)
	s.emptyStore()
	s.dcid(study, "--no-export")
	return study
}

// importedExtraction times whole runs, from start to exit.
func importedExtraction(s *session, model string, count int) {
	study := s.importedStudy(model, count)
	ours := func(precision string) float64 {
		stage := fmt.Sprintf("  features: {run: extract, network: net, data: data, precision: %s}\nexport: [features]\n", precision)
		return float64(count) / s.dcid(study+stage, "--backend", "cpu").seconds
	}
	fp32, bf16, peers := ours("fp32"), ours("bf16"), s.python(importedPeer("extract", model)...).figures()
	rate("extract "+model+", against onnxruntime", "images/s", fp32, peers["onnxruntime"], "1×")
	rate("  against PyTorch", "images/s", fp32, peers["fp32"], "1×")
	rate("  bf16, against the faster of those", "images/s", bf16, max(peers["onnxruntime"], peers["fp32"]), "2×")
	rate("  bf16, against PyTorch in bf16", "images/s", bf16, peers["bf16"], "")
}

func importedTuning(s *session) {
	const model, batch = "resnet18", 16
	study, peer := s.importedStudy(model, 6*batch), s.python(importedPeer("tune", model, "--batch", strconv.Itoa(batch))...).figures()
	for _, precision := range []string{"fp32", "bf16"} {
		s.dcid(study+fmt.Sprintf(`  split: {run: split, data: data, validation: 0, test: 0}
  y: {run: target, data: data, split: split, value: trait}
  tuned: {run: train, init: net, data: data, split: split, target: y, recipe: plain, batch: %d, epochs: 2, precision: %s}
`, batch, precision), "--backend", "cpu", "--only", "tuned")
		rate(fmt.Sprintf("fine-tune %s, batch %d, %s", model, batch, precision), "images/s", s.trainingRate(), peer[precision], "1.5×")
	}
}
