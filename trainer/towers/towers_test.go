package towers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

// slabs has images of a shape in which Z, Z1 and Z2 each brighten a third, and traits that correlate at 0.5.
func slabs(n int, shape ...int) (data trainer.Data, z []float64) {
	random, set := rand.New(rand.NewPCG(1, 1)), traintest.Noise(n, shape...)
	data = trainer.Data{Images: set, Columns: 2}
	size := len(set.Values) / n
	for row := range n {
		factors := [3]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		for i := range size {
			set.Values[row*size+i] += float32(factors[3*i/size])
		}
		data.Values = append(data.Values, float32((factors[0]+factors[1])/math.Sqrt2), float32((factors[0]+factors[2])/math.Sqrt2))
		z = append(z, factors[0])
	}
	return data, z
}

func TestEachRunLearnsWhatVolumesShare(t *testing.T) {
	const rows, held = 1000, 200
	data, z := slabs(rows+held, 9, 9, 9, 1)
	plan, d := NewPlan(data, seq.UpTo(rows), 0.5), traintest.Open(t, "cpu", 2)
	plan.Epochs = 6
	networks, err := plan.Fit(t.Context(), d)
	traintest.Check(t, err)
	var readings [runs][]float32
	for run := range readings {
		traintest.Check(t, d.Extract(t.Context(), &networks[3*run], arch.Tap{Layer: arch.OutputLayer}, data.Images, seq.UpTo(rows + held)[rows:], trainer.Collect(&readings[run])))
		// Either trait correlates with Z at 0.71.
		if r := stat.Correlation(traintest.Widen(readings[run]), z[rows:], nil); !(r > 0.72) {
			t.Errorf("the shared network of run %d correlates with Z at %.2f", run, r)
		}
	}
	if reflect.DeepEqual(readings[0], readings[1]) {
		t.Error("the two runs are one")
	}
}

func TestResumingGivesTheSameNetworks(t *testing.T) {
	d := traintest.Open(t, "cpu", 2)
	for _, shape := range [][]int{{2, 3, 1}, {2, 3, 2, 1}} {
		data, _ := slabs(2*batch, shape...)
		if bytes, err := Memory(data.Images); err != nil || bytes <= 0 {
			t.Errorf("%v: the memory is %d, with the error %v", shape, bytes, err)
		}
		plan := NewPlan(data, seq.UpTo(2*batch), -0.5)
		plan.Epochs = 2
		want, err := plan.Fit(t.Context(), d)
		traintest.Check(t, err)

		ctx, cancel := context.WithCancel(t.Context())
		var saved bytes.Buffer
		plan.Save = func(write func(io.Writer) error) error { return write(&saved) }
		plan.Progress = func(_ int, loss float64) {
			if !math.IsNaN(loss) {
				cancel()
			}
		}
		if _, err := plan.Fit(ctx, d); !errors.Is(err, context.Canceled) || saved.Len() == 0 {
			t.Fatalf("%v: an interrupt gave the error %v, and a checkpoint of %d bytes", shape, err, saved.Len())
		}
		plan.Hooks = trainer.Hooks{Resume: saved.Bytes()}
		if got, err := plan.Fit(t.Context(), d); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: resuming gave other networks, or the error %v", shape, err)
		}
		cancel()
	}
}
