package onnx

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
)

// eachNetwork runs a benchmark on each file of the -networks folder, in each precision.
func eachNetwork(b *testing.B, run func(b *testing.B, d *trainer.Device, n *arch.Network, bf16 bool)) {
	for _, path := range must(filepath.Glob(filepath.Join(*networks, "*.onnx"))) {
		for _, precision := range []string{"fp32", "bf16"} {
			b.Run(filepath.Base(path)+"/"+precision, func(b *testing.B) {
				run(b, traintest.Open(b, "cpu", runtime.GOMAXPROCS(0)), importFile(b, path, 0), precision == "bf16")
			})
		}
	}
}

// BenchmarkExtract takes b.N images, with the start-up.
func BenchmarkExtract(b *testing.B) {
	eachNetwork(b, func(b *testing.B, d *trainer.Device, n *arch.Network, bf16 bool) {
		set := traintest.Noise(1, n.Spec.Input...)
		if bf16 {
			d.ApplyInBF16()
		}
		b.ResetTimer()
		if err := d.Extract(b.Context(), n, arch.Tap{Layer: arch.FeaturesLayer}, set, make([]int, b.N), func([]float32) error { return nil }); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "images/s")
	})
}

// BenchmarkTune takes b.N steps after the first.
func BenchmarkTune(b *testing.B) {
	const batch = 16
	eachNetwork(b, func(b *testing.B, d *trainer.Device, n *arch.Network, bf16 bool) {
		o := trainer.Options{Init: new(n.Tuned("")), Epochs: 1 + b.N, Batch: batch, BF16: bf16}
		data := trainer.Data{Images: traintest.Noise(batch, n.Spec.Input...)}.With(make([]float32, batch))
		t := o.Training(data, seq.UpTo(batch), nil)
		t.Loss = losses.Regression(o.Spec(n.Spec.Input, 1))
		t.Progress = func(images int, _ float64) {
			if images == batch {
				b.ResetTimer()
			}
		}
		must(d.Train(b.Context(), t))
		b.ReportMetric(float64(b.N*batch)/b.Elapsed().Seconds(), "images/s")
	})
}
