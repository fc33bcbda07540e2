package trainer_test

import (
	"runtime"
	"testing"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

var benchmarks = []struct {
	name, model string
	width       float64
	batch       int
	set         func() images.Set
}{
	{"encoder2d", "encoder2d", 1, 128, func() images.Set { return scenes.Set(scenes.Sample(1280, 1)) }},
	{"cnn3d", "cnn3d", 1, 12, func() images.Set { return traintest.Noise(120, 32, 32, 32, 1) }},
	{"mobilenet32", "mobilenet3d", 0.5, 12, func() images.Set { return traintest.Noise(48, 32, 32, 32, 1) }},
	{"mobilenet96", "mobilenet3d", 2, 2, func() images.Set { return traintest.Noise(2, 96, 96, 96, 1) }},
}

func BenchmarkTrain(b *testing.B) {
	for _, c := range benchmarks {
		for _, precision := range []string{"fp32", "bf16"} {
			b.Run(c.name+"/"+precision, func(b *testing.B) {
				_, t := traintest.Regression(c.model, c.width, c.set(), c.batch)
				t.Epochs, t.BF16 = 1+b.N, precision == "bf16"
				t.Progress = func(images int, _ float64) {
					if images == len(t.Rows) {
						b.ResetTimer()
					}
				}
				if _, err := traintest.Open(b, "cpu", runtime.GOMAXPROCS(0)).Train(b.Context(), t); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(b.N*len(t.Rows))/b.Elapsed().Seconds(), "images/s")
			})
		}
	}
}

func BenchmarkExtract(b *testing.B) {
	for _, c := range benchmarks {
		b.Run(c.name, func(b *testing.B) {
			spec, t := traintest.Regression(c.model, c.width, c.set(), c.batch)
			w, err := t.FirstWeights()
			if err != nil {
				b.Fatal(err)
			}
			var rows []int
			for range b.N {
				rows = append(rows, t.Rows...)
			}
			b.ResetTimer()
			err = traintest.Open(b, "cpu", runtime.GOMAXPROCS(0)).Extract(b.Context(), &arch.Network{Spec: spec, Weights: *w}, arch.Tap{Layer: arch.FeaturesLayer}, t.Data.Images, rows, func([]float32) error { return nil })
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(len(rows))/b.Elapsed().Seconds(), "images/s")
		})
	}
}
