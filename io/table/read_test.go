package table

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/testenv"
)

func readContent(t *testing.T, content string, options ReadOptions) (*Table, error) {
	path := filepath.Join(t.TempDir(), "table")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return ReadFile(path, options)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestWaysToSaveOneTable(t *testing.T) {
	const clean = "id,âge,site,icv\n007,38.78,Zürich,1652136\n008,-4.5,Guy's,\n"
	want := New(Text("id", []string{"007", "008"}), Float64("âge", []float64{38.78, -4.5}), Text("site", []string{"Zürich", "Guy's"}),
		Int("icv", []int{1652136, 0}).WithNulls([]bool{false, true}))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	semicolons := strings.NewReplacer(",", ";", ".", ",").Replace(clean)
	for name, content := range map[string]string{
		"clean":              clean,
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16":             utf16,
		"late accents":       strings.Repeat("\n", 2000) + clean,
		"gzip":               gzipped(clean),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline":    strings.TrimSpace(clean),
		"tabs":               strings.ReplaceAll(clean, ",", "\t"),
		"bars":               strings.ReplaceAll(clean, ",", " | "),
		"semicolons":         semicolons,
		"declared separator": "sep=;\n" + semicolons,
		"title":              "Cohort of 2024, second wave\n\n" + clean,
		"padded title":       "Cohort;;;\n;;;\n" + semicolons,
		"comments":           "# a, b, c, d\n#made today\n" + clean,
		"empty rows":         strings.ReplaceAll(clean, "\n", "\n,,,\n  \n"),
		"empty columns":      strings.ReplaceAll(clean, "\n", ",,\n"),
		"totals":             clean + "Total,34.28,,1652136\n,,,\n",
		"summaries":          clean + "\nMean,17.14,#DIV/0!,\nSD,30.6,,\n",
		"NumPy's header":     "# " + clean,
		"header twice":       strings.Replace(clean, "008", "id,âge,site,icv\n008", 1),
		"spaces and quotes":  "\"id\" , \"âge\",site ,icv\n 007,\"38,78\", \"Zürich\" ,1652136\u00a0\n008,\"−4,5\",Guy's , N/A\n",
		"aligned":            "id   âge  site  icv\n 007  38.78 Zürich 1652136\n 008  -4.5 Guy's -\n",
	} {
		t.Run(name, func(t *testing.T) {
			for _, expect := range []string{"", "id"} {
				got, err := readContent(t, content, ReadOptions{Expect: expect})
				must(t, err)
				checkSame(t, got, want)
			}
			header, err := readContent(t, content, ReadOptions{HeaderOnly: true})
			must(t, err)
			if fmt.Sprint(header.Names()) != fmt.Sprint(want.Names()) {
				t.Errorf("the header alone is %q", header.Names())
			}
		})
	}
}

func summary(t *Table) string {
	return strings.Join(collect(len(t.columns), func(i int) string {
		c := t.columns[i]
		return fmt.Sprintf("%s %v %s", c.name, c.kind, strings.Join(c.Strings(), "|"))
	}), "; ")
}

func TestCells(t *testing.T) {
	for content, want := range map[string]string{
		"id,x\n1.10,NA\n1.1,n/a\n":             "id text 1.10|1.1; x float64 |",
		"a,b\n89+,007\n48,12\n":                "a text 89+|48; b text 007|12",
		"a,b\nNone,None\nx,1\n":                "a text None|x; b int |1",
		"a,b\nTRUE,0x10\nfalse,1_0\n":          "a bool true|false; b text 0x10|1_0",
		"a,b\n1e3,12345678901234567890\n":      "a float64 1000; b text 12345678901234567890",
		"a,b\n9007199254740993,.5\n":           "a int 9007199254740993; b float64 0.5",
		"a,b\n\"1,234\",\"1,234,567.5\"\n":     "a float64 1234; b float64 1234567.5",
		"a;b;c\n1,234;1.234;1 234,5\n":         "a float64 1.234; b float64 1234; c float64 1234.5",
		"a;b\n1.234;2.5\n":                     "a float64 1.234; b float64 2.5",
		"a\tb\n1.234\t2\n":                     "a float64 1.234; b int 2",
		"a;b\n48,5;1\n89+;2\n":                 "a text 48.5|89+; b int 1|2",
		"a;b\n1,5;1\n2.5;2\n":                  "a text 1,5|2.5; b int 1|2",
		"weight\n70,5\n80,25\n":                "weight float64 70.5|80.25",
		"name\nAda King\nAl\n":                 "name text Ada King|Al",
		"a,b\n\"x\r\n\"\"y\"\"\",5'10\"\n":     "a text x\r\n\"y\"; b text 5'10\"",
		",a,a,\"b\nc\"\n0,1,2,3\n":             "column1 int 0; a_1 int 1; a_2 int 2; b c int 3",
		"\"a\",\"b\"\n\"r1\",1,2\n":            "column1 text r1; a int 1; b int 2",
		"400,410\n2.5,3.5\n":                   "400 float64 2.5; 410 float64 3.5",
		"1.5,,3\n2,4,6\n":                      "column1 float64 1.5|2; column2 int |4; column3 int 3|6",
		"0,0\n2.5,3.5\n":                       "column1 float64 0|2.5; column2 float64 0|3.5",
		"1.5,,,,\n1,2,3,4,5\n":                 "column1 float64 1.5|1; column2 int |2; column3 int |3; column4 int |4; column5 int |5",
		"# a b\n1.5 2\n":                       "a float64 1.5; b int 2",
		"a,b\n#NULL!,1\n2,1\n":                 "a int |2; b int 1|1",
		"a,b\ntotal,1\nverbal,2\ntotal,3\n":    "a text total|verbal|total; b int 1|2|3",
		"a,b\nAda,1\nMax,2\nTotal,3\n":         "a text Ada|Max; b int 1|2",
		"0,1\n2.5,3.5\n":                       "0 float64 2.5; 1 float64 3.5",
		"1.5e+00 2.0e+00\n3.0e+00 -4.0e-01\n":  "column1 float64 1.5|3; column2 float64 2|-0.4",
		"a,b\n2024-01-02,1.2.3\n02.01.2024,\n": "a text 2024-01-02|02.01.2024; b text 1.2.3|",
	} {
		got, err := readContent(t, content, ReadOptions{Text: []string{"id"}})
		if err != nil {
			t.Errorf("%q: %v", content, err)
		} else if summary(got) != want {
			t.Errorf("%q gives %q, want %q", content, summary(got), want)
		}
	}
}

func TestDecimalOption(t *testing.T) {
	for decimal, want := range map[string]string{DecimalPoint: "a float64 1234", DecimalComma: "a float64 1.234"} {
		got, err := readContent(t, "a;b\n1,234;2\n", ReadOptions{Decimal: decimal, Columns: []string{"A"}})
		must(t, err)
		if summary(got) != want {
			t.Errorf("%s: got %q, want %q", decimal, summary(got), want)
		}
	}
}

func TestEncodingOption(t *testing.T) {
	windows, _ := charmap.Windows1252.NewEncoder().String("âge,site\n1,Zürich\n")
	got, err := readContent(t, windows, ReadOptions{Encoding: "windows-1252"})
	must(t, err)
	if want := "âge int 1; site text Zürich"; summary(got) != want {
		t.Errorf("got %q, want %q", summary(got), want)
	}
	if _, err := readContent(t, windows, ReadOptions{Encoding: "windows"}); err == nil || !strings.Contains(err.Error(), `no encoding "windows"`) {
		t.Errorf("got %v, want the unknown name", err)
	}
}

func TestSkippedLinesAreTold(t *testing.T) {
	for content, want := range map[string]Skipped{
		"a,b,c\r\nx,1,2\r\n\r\ny,3,4\r\n,,\r\n":                  {},
		"Wave 2,,\na,b,c\nx,1,2\n,,\ny,3,4\nTotal:,4,6\nn,2,2\n": {Titles: []string{"Wave 2"}, Summaries: []string{"Total:", "n"}, Gap: 4},
		"age\n30\n\n50\n\n":           {Gap: 3},
		"age\r\n30\r\n\"\"\r\n50\r\n": {Gap: 3},
	} {
		got, err := readContent(t, content, ReadOptions{})
		must(t, err)
		if fmt.Sprint(got.Skipped()) != fmt.Sprint(want) || got.Len() != 2 {
			t.Errorf("%q: %d rows and %+v, want 2 and %+v", content, got.Len(), got.Skipped(), want)
		}
	}
}

// The scanner has a quick way for plain lines and a general one, and encoding/csv is the oracle of both.
func TestScannerAgreesWithEncodingCSV(t *testing.T) {
	cell := rapid.StringMatching(`([a-c0-9]([a-c0-9," \n]{0,3}[a-c0-9"])?)?`)
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 4), 1, 6).Draw(t, "records")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.UseCRLF = rapid.Bool().Draw(t, "CRLF")
		must(t, w.WriteAll(want))
		s := scanner{text: text.String(), separator: ','}
		for _, record := range want {
			must(t, s.record())
			if !slices.EqualFunc(s.cells, record, func(got, want string) bool { return strings.ReplaceAll(got, "\r", "") == want }) {
				t.Fatalf("got %q, want %q", s.cells, record)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	var parquet bytes.Buffer
	w := NewParquetWriter(&parquet)
	must(t, w.Write(New(Text(ID, RowNumbers(100)))))
	must(t, w.Close())
	for content, want := range map[string]string{
		"":                                 "holds no table",
		"a,b,c\n1,2,3\n4,5,6\r\n7,8":       "line 4: it has 2 of the header's 3 cells",
		"a,b\nx,70,5\ny,80,5\n":            "line 2: 3 cells where the header has 2",
		"a,b\n1,2\n\"3,4\n5,6\n":           "line 3: a cell opens with \"",
		"a;b\nx;1.234\n":                   `line 2: column "b": the mark in 1.234`,
		"a\tb\nx\t1,234\n":                 "set `decimal`",
		"0\n1\n1\n":                        "line 1: it may be the columns' names or their first values",
		"a,b\n1,x\n2,Z\xfcrich\n":          `line 3: "Z\xfcrich" is not UTF-8`,
		"a,\xe2ge\n1,2\n":                  "name its `encoding`",
		"PK\x03\x04":                       "save the sheet as CSV",
		"\x93NUMPY\x01\x00":                "not a table",
		"ARROW1\x00\x00":                   "not a whole Arrow file",
		parquet.String()[:200]:             "not a whole Parquet file",
		gzipped("a,b\n1,2\n")[:20]:         "unexpected EOF",
		gzipped(strings.Repeat("\n", 3e7)): "inflates",
		strings.Repeat("a,", MaxColumns+2): "past the limits",
	} {
		_, err := readContent(t, content, ReadOptions{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "table: ") {
			t.Errorf("%.40q: got %v, want the file's name and %q", content, err, want)
		}
	}
}

func TestShortNumbersRoundAsStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`-?[0-9]{1,10}(\.[0-9]{0,12})?`).Draw(t, "cell")
		want, _ := strconv.ParseFloat(cell, 64)
		point, sort := parseCell(cell, false)
		comma, _ := parseCell(strings.Replace(cell, ".", ",", 1), true)
		if math.Float64bits(point) != math.Float64bits(want) || comma != want || sort != classify(cell) {
			t.Fatalf("got %v and %v of type %b, want %v of type %b", point, comma, sort, want, classify(cell))
		}
	})
}

func TestCSVOfManyBlocksReadsBack(t *testing.T) {
	const rows = 100_000
	want := New(
		Text(ID, RowNumbers(rows)),
		Text("note", collect(rows, func(i int) string { return fmt.Sprintf("line %d,\n\"and\" more", i) })),
		Float64("x", collect(rows, func(i int) float64 { return math.Tan(float64(i)) })),
		Text("late", collect(rows, func(i int) string { return []string{"1.50", "89+"}[i/(rows-1)] })),
	)
	var out strings.Builder
	w := NewCSVWriter(&out)
	must(t, w.Write(want))
	must(t, w.Close())
	got, err := readContent(t, out.String(), ReadOptions{Text: []string{ID}})
	must(t, err)
	checkSame(t, got, want)
}

func TestWhatTheSampleMissesStillCounts(t *testing.T) {
	const header, row, rows = "whole;empty;flag;mark;same\n", "1;;true;1,250;2,5\n", 20_000
	repeat := func(usual, last string) []string { return append(slices.Repeat([]string{usual}, rows), last) }
	want := New(
		Text("whole", repeat("1", "1.5")).As(KindFloat64), Int("empty", []int{7}).Take(append(slices.Repeat([]int{-1}, rows), 0)),
		Text("flag", repeat("true", "maybe")), Text("mark", repeat("1250", "1234.5")).As(KindFloat64), Text("same", repeat("2.5", "3")).As(KindFloat64),
	)
	half := strings.Repeat(row, rows/2)
	for _, between := range []string{"", "\n\r\n", " \n;;;;\n", header} {
		got, err := readContent(t, header+half+between+half+"1,5;7;maybe;1,234.5;3\n", ReadOptions{})
		must(t, err)
		checkSame(t, got, want)
	}
}

// pandasColumns prints each column of the data frame d as a list of numbers or texts.
const pandasColumns = `
def columns(d):
    return {str(k): [None if pd.isna(x) else x for x in v.tolist()] for k, v in d.items()}
`

func checkAgainstPandas(t *testing.T, got *Table, want map[string][]any) {
	t.Helper()
	if len(got.columns) != len(want) {
		t.Errorf("got the columns %q, want %d", got.Names(), len(want))
	}
	for name, values := range want {
		c, err := got.Column(name)
		must(t, err)
		if c.Len() != len(values) {
			t.Fatalf("%s has %d rows, want %d", name, c.Len(), len(values))
		}
		for row, value := range values {
			same := c.IsNull(row) == (value == nil)
			if number, ok := value.(float64); ok {
				same = c.kind != KindText && c.Numbers()[row] == number
			} else if value != nil {
				same = c.String(row) == fmt.Sprint(value)
			}
			if !same {
				t.Errorf("%s, row %d: got %q, want %v", name, row, c.String(row), value)
			}
		}
	}
}

func TestRealTablesAgreeWithPandas(t *testing.T) {
	bids, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "data", "tables"), "*_participants.tsv"))
	ixi, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "data", "ixi"), "*.csv"))
	paths := slices.Concat(bids, ixi)
	var want []map[string][]any
	must(t, json.Unmarshal(testenv.Python(t, "import sys, json, pandas as pd"+pandasColumns+`
read = lambda p: pd.read_csv(p, sep="\t" if p.endswith("tsv") else ",", float_precision="round_trip")
print(json.dumps([columns(read(p).rename(columns={"Unnamed: 0": "column1"})) for p in sys.argv[1:]]))`, paths...), &want))
	if len(paths) < 9 {
		t.Fatalf("found only %q", paths)
	}
	for i, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			got, err := ReadFile(path, ReadOptions{})
			must(t, err)
			checkAgainstPandas(t, got, want[i])
		})
	}
}

func TestFilesFromPandas(t *testing.T) {
	testenv.Files(t, "pandas", "import json, decimal, numpy as np, pandas as pd, pyarrow as pa, pyarrow.feather"+pandasColumns+`
d = pd.DataFrame({
    "subject": ["007", "008", "009"], "site": pd.Categorical(["b", None, "a"]), "code": pd.Categorical([3, 1, 3]),
    "visits": pd.array([1, None, 3], "Int16"), "x": [0.1, np.nan, 1e300], "half": np.float16([0.5, 1, 6e-8]),
    "single": np.float32([0.1, 2, 3]), "ok": pd.array([True, None, False], "boolean"), "big": np.uint64([1, 2, 3]),
    "none": [None] * 3, "price": [decimal.Decimal("1.25"), None, decimal.Decimal("-3.5")],
    "day": pd.to_datetime(["2024-01-02", None, "1999-12-31"]).date})
frames = {"plain": (d, ""), "named": (d.set_index("subject"), "subject"), "shuffled": (d.iloc[[2, 0, 1]], "index"),
          "range": (d.set_axis(pd.RangeIndex(1000, 1006, 2, name="eid")), "eid"), "tail": (d.iloc[1:], "index")}
want = {}
for name, (frame, labels) in frames.items():
    t, path = pa.Table.from_pandas(frame), name
    for codec in "snappy", "zstd", "gzip":
        frame.to_parquet(f"{path}.{codec}", compression=codec, row_group_size=2)
    pa.feather.write_feather(t, path + ".feather", chunksize=2)
    with pa.ipc.new_stream(path + ".stream", t.schema) as w:
        w.write(t)
    plain = frame.reset_index(drop=not labels)
    plain = plain.assign(price=plain.price.astype(float), day=plain.day.map(str, na_action="ignore"))
    want[name] = {"labels": labels, "columns": columns(plain)}
text = d.assign(subject=["a, b", 'said "x"', "Zoë"]).drop(columns=["none", "single", "half"])
text.to_csv("text.csv", index=False)
text.drop(columns="price").to_csv("text.semicolon", index=False, sep=";", decimal=",", encoding="utf-16")
text.to_csv("text.tsv.gz", index=False, sep="\t", na_rep="n/a")
read = lambda name, **options: columns(pd.read_csv(name, float_precision="round_trip", **options))
texts = {"text.csv": read("text.csv"), "text.tsv.gz": read("text.tsv.gz", sep="\t"), "text.semicolon": read("text.semicolon", sep=";", decimal=",", encoding="utf-16")}
json.dump({"frames": want, "texts": texts}, open("answers.json", "w"))`, func(dir string) { checkFilesFromPandas(t, dir) })
}

func checkFilesFromPandas(t *testing.T, dir string) {
	var want struct {
		Frames map[string]struct {
			Labels  string
			Columns map[string][]any
		}
		Texts map[string]map[string][]any
	}
	answers, err := os.ReadFile(filepath.Join(dir, "answers.json"))
	must(t, err)
	must(t, json.Unmarshal(answers, &want))
	if len(want.Frames) != 5 || len(want.Texts) != 3 {
		t.Fatalf("the answers are %s", answers)
	}
	for name, columns := range want.Texts {
		got, err := ReadFile(filepath.Join(dir, name), ReadOptions{})
		must(t, err)
		checkAgainstPandas(t, got, columns)
	}
	for name, frame := range want.Frames {
		for _, format := range []string{"snappy", "zstd", "gzip", "feather", "stream"} {
			t.Run(name+"."+format, func(t *testing.T) {
				got, err := ReadFile(filepath.Join(dir, name+"."+format), ReadOptions{})
				must(t, err)
				checkAgainstPandas(t, got, frame.Columns)
				if single, _ := got.Column("single"); got.RowLabels() != frame.Labels || single.kind != KindFloat32 {
					t.Errorf("the row labels are %q, want %q; float32 became %v", got.RowLabels(), frame.Labels, single.kind)
				}
			})
		}
	}
}
