package formula

import (
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
)

func TestZeroIsOneClass(t *testing.T) {
	f, err := Compile("class(round(x))", []string{"x"})
	if err != nil {
		t.Fatal(err)
	}
	c, err := f.Eval(table.New(table.Float64("x", []float64{-0.2, 0.2})), nil)
	if classes := c.Classes(nil); err != nil || len(classes) != 1 {
		t.Errorf("got %q, %v", classes, err)
	}
}

func TestAComparisonOfConstantsIsRefused(t *testing.T) {
	_, err := Compile("21003 >= 60 and 31-0.0 == 1", []string{"31-0.0", "21003-2.0"})
	testenv.WantError(t, err, "21003 >= 60 compares constants", "21003-2.0")
}

// Each of these would take 2⁶⁰ steps if an argument were computed as often as it is used.
func TestNestingDoesNotDoubleTheWork(t *testing.T) {
	data := table.New(table.Float64("a", []float64{math.NaN(), 1}), table.Float64("b", []float64{2, 3}))
	nest := func(before, after string) string { return strings.Repeat(before, 60) + "a" + strings.Repeat(after, 60) }
	for source, want := range map[string]string{nest("", " ?? b"): "2 1", nest("(", " in [0, 1])"): " true"} {
		f, err := Compile(source, data.Names())
		if err != nil {
			t.Fatal(err)
		}
		if c, err := f.Eval(data, nil); err != nil || strings.Join(c.Strings(), " ") != want {
			t.Errorf("%.30s…: got %q, %v", source, c.Strings(), err)
		}
	}
	_, err := Compile(nest("(0 < ", " < 2)"), data.Names())
	testenv.WantError(t, err, "limit")
}
