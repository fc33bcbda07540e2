package trainer

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"unsafe"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// noise is a set of float32 images in memory.
type noise struct {
	shape  []int
	values []float32
}

func newNoise(n int, shape ...int) *noise {
	r, set := rand.New(rand.NewPCG(1, 2)), &noise{shape, make([]float32, n*array.Len(shape))}
	for i := range set.values {
		set.values[i] = float32(r.NormFloat64())
	}
	return set
}

func (s *noise) Len() int          { return len(s.values) / array.Len(s.shape) }
func (s *noise) Shape() []int      { return s.shape }
func (s *noise) Type() images.Type { return images.Float32 }

func (s *noise) Read(row int, dst []byte) error {
	copy(dst, unsafe.Slice((*byte)(unsafe.Pointer(&s.values[row*array.Len(s.shape)])), len(dst)))
	return nil
}

// regression is a training of one epoch on random targets.
func regression(model string, width float64, set images.Set, batch int) (Spec, *Training) {
	spec := Spec{Model: model, Input: set.Shape(), Width: width, Features: 16, Outputs: 1}
	return spec, &Training{
		Data: Data{Images: set, Values: newNoise(set.Len(), 1).values, Columns: 1}, Rows: seq.UpTo(set.Len()),
		Loss: spec.Regression, Epochs: 1, Batch: batch, Rate: 1e-3, Seed: 1,
	}
}

func open(t testing.TB, backend string, threads int) *Device {
	t.Helper()
	d, err := Open(backend, func() int { return threads })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

var benchmarks = []struct {
	name, model string
	width       float64
	batch       int
	set         func() images.Set
}{
	{"encoder2d", "encoder2d", 1, 128, func() images.Set { return scenes.Set(scenes.Sample(1280, 1)) }},
	{"cnn3d", "cnn3d", 1, 12, func() images.Set { return newNoise(120, 32, 32, 32, 1) }},
	{"mobilenet32", "mobilenet3d", 0.5, 12, func() images.Set { return newNoise(48, 32, 32, 32, 1) }},
	{"mobilenet96", "mobilenet3d", 2, 2, func() images.Set { return newNoise(2, 96, 96, 96, 1) }},
}

func BenchmarkTrain(b *testing.B) {
	for _, c := range benchmarks {
		for _, precision := range []string{"fp32", "bf16"} {
			b.Run(c.name+"/"+precision, func(b *testing.B) {
				_, t := regression(c.model, c.width, c.set(), c.batch)
				t.Epochs, t.BF16 = 1+b.N, precision == "bf16"
				t.Progress = func(images int, _ float64) {
					if images == len(t.Rows) {
						b.ResetTimer()
					}
				}
				if _, err := open(b, "cpu", runtime.GOMAXPROCS(0)).Train(b.Context(), t); err != nil {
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
			spec, t := regression(c.model, c.width, c.set(), c.batch)
			w, err := t.declare(&feed{Data: t.Data}, t.random(weightStream, 0))
			if err != nil {
				b.Fatal(err)
			}
			var rows []int
			for range b.N {
				rows = append(rows, t.Rows...)
			}
			b.ResetTimer()
			err = open(b, "cpu", runtime.GOMAXPROCS(0)).Extract(b.Context(), &Network{spec, *w}, Tap{Layer: FeaturesLayer}, t.Data.Images, rows, func([]float32) error { return nil })
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(len(rows))/b.Elapsed().Seconds(), "images/s")
		})
	}
}
