package formula_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/formula"
)

var cohort = table.New(
	table.Text("id", []string{"007", "s2", "s3", "s4"}),
	table.Float64("a", []float64{1, 2, 3, math.NaN()}),
	table.Int("b", []int{10, 20, 30, 40}),
	table.Int("a-b", []int{5, 6, 7, 8}),
	table.Int("z", []int{0, 0, 2, 2}),
	table.Int("3", []int{9, 9, 9, 9}),
	table.Int("23100-2.0", []int{1, 1, 3, 3}),
	table.Int("3rdVentricle", []int{4, 3, 2, 1}),
	table.Int("Body fat (kg)", []int{7, 7, 8, 8}),
	table.Int("âge", []int{1, 0, 1, 0}),
	table.Text("sex", []string{"F", "M", "", "F"}).WithNulls([]bool{false, false, true, false}),
	table.Text("age", []string{"48", "89+", "60", "72"}),
	table.Text("band", []string{"35-40", "25-30", "25-30", "20-25"}),
	table.Text("hand", []string{"Left", "left", "Right", "Right"}),
	table.Text("seen", []string{"2023-12-30", "2024-02-03", "2024-11-04", "2024-01-15"}),
	table.Text("born", []string{"30/12/1970", "03/02/1980", "04/11/1990", "15/01/1960"}),
	table.Text("at", []string{"2024-01-30 23:00:00Z", "2024-01-31T00:00:00", "2024-01-31 09:30:00", "2024-02-01 00:00:00"}),
	table.Bool("smokes", []bool{true, false, true, false}),
)

func evaluate(source string, fitRows []int) (table.Column, error) {
	f, err := formula.Compile(source, cohort.Names())
	if err != nil {
		return table.Column{}, err
	}
	return f.Eval(cohort, fitRows)
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		"a + b":                      "11 22 33 ",
		"a-b":                        "5 6 7 8",
		"a - b":                      "-9 -18 -27 ",
		"A + B":                      "11 22 33 ",
		"`a`-`b`":                    "-9 -18 -27 ",
		"23100-2.0":                  "1 1 3 3",
		"z(23100-2.0)*2":             "-2 -2 2 2",
		"3rdVentricle^2":             "16 9 4 1",
		"b*3":                        "90 180 270 360",
		"b*3.0 + 30":                 "60 90 120 150",
		"b * 1e-1":                   "1 2 3 4",
		"Body fat (kg) / 2":          "3.5 3.5 4 4",
		"z(z) + z + âge":             "0 -1 4 3",
		"-b^2":                       "-100 -400 -900 -1600",
		"-b % 7":                     "4 1 5 2",
		"a ^ 0":                      "1 1 1 ",
		"max(a, 2, z)":               "2 2 3 ",
		"a ?? 0":                     "1 2 3 0",
		"sex":                        "F M  F",
		`sex = "F"`:                  "true false  true",
		`b * (sex == 'F')`:           "10 0  40",
		`sex == "M" | b > 25`:        "false true true true",
		`sex == "F" AND b < 25`:      "true false false false",
		`not missing(sex)`:           "true true false true",
		`b not in [10, 40]`:          "false true true false",
		`10 < b <= 30`:               "false true true false",
		`seen < "2024-02-01"`:        "true false false true",
		`at <= "2024-01-31"`:         "true true true false",
		`at > "2024-01-31 09:00"`:    "false false true true",
		`class(hand) == "left"`:      "false true false false",
		`b == 010`:                   "true false false false",
		`b > "9"`:                    "true true true true",
		`smokes == "TRUE"`:           "true false true false",
		`id startsWith "s"`:          "false true true true",
		`age != "89+" and age > 50`:  "false false true true",
		`age == "89+" ? 90 : age`:    "48 90 60 72",
		`b > 20 ? "high" : "low"`:    "low low high high",
		`class(band)`:                "35-40 25-30 25-30 20-25",
		`lower(hand)`:                "left left right right",
		`round(sqrt(b) * sign(z-1))`: "-3 -4 5 6",
	} {
		c, err := evaluate(source, nil)
		if got := strings.Join(c.Strings(), " "); err != nil || got != want {
			t.Errorf("%s = %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		"age":                 `column "age", row 2 (id s2): "89+" is not a number`,
		"z(age)":              `column "age", row 2 (id s2): "89+"`,
		"band":                `column "band", row 1 (id 007): "35-40"`,
		"sex + 1":             `"F" is not a number`,
		"hand":                `both "Left" and "left"`,
		`hand != "left"`:      `"Left" and "left", which differ only in letter case`,
		`sex in ["F", "m"]`:   "only in letter case",
		"log(z)":              "log(z) has no finite value in row 1 (id 007)",
		"b / z":               "no finite value",
		"z(3)":                "needs values that vary",
		"a and smokes":        "a is not a condition",
		`born < "1980-01-01"`: `cannot compare "30/12/1970" with "1980-01-01"`,
		"a +":                 "cannot read",
		"a b":                 `"b"`,
		"`a":                  "does not close",
		"mean(a)":             "the functions are abs",
		"a(b)":                "not a function",
		"log(a, b)":           "takes one value",
		"a in b":              "square brackets",
		"[a]":                 "no meaning",
		"b + 23100-2.1":       `no column "23100-2.1"`,
		"4thVentricle":        `no column "4thVentricle"`,
		"Body fat (g)":        `no column "Body fat (g)"`,
		"21001":               `no column "21001"`,
	} {
		if _, err := evaluate(source, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", source, err, want)
		}
	}
	_, err := evaluate("z(bb) + a", nil)
	if missing, ok := errors.AsType[*table.NoColumnError](err); !ok || missing.Name != "bb" {
		t.Errorf("got %v, want the missing column bb", err)
	}
}

func TestMeasurementsAmongManyWordsAreNotClasses(t *testing.T) {
	cells := append(slices.Repeat([]string{"not measured"}, 20), table.RowNumbers(10)...)
	f, _ := formula.Compile("x", []string{"x"})
	if _, err := f.Eval(table.New(table.Text("x", cells)), nil); err == nil || !strings.Contains(err.Error(), `"not measured" is not a number`) {
		t.Errorf("got %v, want the word named", err)
	}
}

func TestZIsFittedOnTheGivenRows(t *testing.T) {
	c, err := evaluate("z(b)", []int{0, 1})
	if want := []float64{-1, 1, 3, 5}; err != nil || !slices.Equal(c.Numbers(), want) {
		t.Errorf("got %v, %v; want %v", c.Numbers(), err, want)
	}
}

func TestCanonicalForm(t *testing.T) {
	for want, spellings := range map[string][]string{
		"z(a) + z(b)":     {"z(b)+z(a)", " ( z( a ) ) + z(`b`)"},
		"a + b + z":       {"z + (b + a)", "(a + z) + b"},
		"b - a":           {"-a + b"},
		"0.5 * a * b":     {"b * .50 * a"},
		"`3` * b":         {"b*3"},
		"3.0 * b":         {"b*3e0"},
		"a ^ 2":           {"a**2"},
		`sex == "F"`:      {`'F' = sex`},
		"b in [10, 20]":   {"b in [20, 10]"},
		"a / (b / z)":     {"a/(b/z)"},
		"`Body fat (kg)`": {"body fat (kg)"},
	} {
		for _, spelling := range append(spellings, want) {
			if f, err := formula.Compile(spelling, cohort.Names()); err != nil || f.String() != want {
				t.Errorf("%s is %v, %v; want %s", spelling, f, err, want)
			}
		}
	}
}

// arithmetic draws an expression that Python reads too.
func arithmetic(depth int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		if depth == 0 {
			return rapid.SampledFrom([]string{"a", "b", "z", "2", "0.25"}).Draw(t, "leaf")
		}
		form := rapid.SampledFrom([]string{
			"%s + %s", "%s - %s", "%s * %s", "(%s) / (1 + abs(%s))", "-(%s) * %s", "(%s - %s) ** 2", "-b ** 2 - (%s - %s)",
		}).Draw(t, "form")
		return fmt.Sprintf(form, arithmetic(depth-1).Draw(t, "left"), arithmetic(rapid.IntRange(0, depth-1).Draw(t, "depth")).Draw(t, "right"))
	})
}

func TestCanonicalFormReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := "b + " + arithmetic(4).Draw(t, "source")
		f, err := formula.Compile(source, cohort.Names())
		if err != nil {
			t.Fatal(err)
		}
		again, err := formula.Compile(f.String(), cohort.Names())
		if err != nil || again.String() != f.String() {
			t.Fatalf("%s reads back as %v, %v", f, again, err)
		}
	})
}

func TestArithmeticAgreesWithPandas(t *testing.T) {
	sources := make([]string, 200)
	for i := range sources {
		sources[i] = "b + " + arithmetic(3).Example(i)
	}
	path := filepath.Join(t.TempDir(), "cohort.parquet")
	if err := cohort.WriteParquet(path); err != nil {
		t.Fatal(err)
	}
	var want [][]float64
	out := testenv.Python(t, `
import sys, json, pandas as pd
d = pd.read_parquet(sys.argv[1]).head(3)[["a", "b", "z"]].astype(float)
print(json.dumps([eval(s, dict(d.items())).tolist() for s in sys.argv[2:]]))`, append([]string{path}, sources...)...)
	if err := json.Unmarshal(out, &want); err != nil {
		t.Fatal(err)
	}
	for i, source := range sources {
		c, err := evaluate(source, nil)
		if err != nil {
			t.Fatal(err)
		}
		for row, w := range want[i] {
			if got := c.Numbers()[row]; !scalar.EqualWithinAbsOrRel(got, w, 1e-9, 1e-12) {
				t.Errorf("%s, row %d: got %v, want %v", source, row, got, w)
			}
		}
	}
}

func Example() {
	t := table.New(table.Float64("23100-2.0", []float64{20, 30, 70}), table.Float64("height", []float64{1, 2, 3}))
	f, _ := formula.Compile("height + z(23100-2.0)", t.Names())
	trainingRows := []int{0, 1}
	c, _ := f.Eval(t, trainingRows)
	fmt.Println(f, c.Numbers())
	// Output: height + z(`23100-2.0`) [0 3 12]
}
