package table

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

func TestQuotesAndRowNames(t *testing.T) {
	for text, want := range map[string]string{
		"id\tnote\tage\na\t\"felt dizzy\t1\nb\tok\t2\nc\tfine\"\t3\n":          `id text a|b|c; note text "felt dizzy|ok|fine"; age int 1|2|3`,
		"id,note,age\na,\"two\nlines\",1\nb,ok,2\n":                            "id text a|b; note text two\nlines|ok; age int 1|2",
		"id\tnote\na\t\"left \\\"big\\\" toe\"\nb\t\"C:\\\"\n":                 `id text a|b; note text left "big" toe|C:\`,
		"age\tscore\ns1\t30\t1.5\ns2\t40\t2.5\n":                               "column1 text s1|s2; age int 30|40; score float64 1.5|2.5",
		"age score\ns1 30 1.5\ns2 40 2.5\n":                                    "column1 text s1|s2; age int 30|40; score float64 1.5|2.5",
		"\"age\" \"say\"\n\"1\" 30 \"a \\\"b\\\"\"\n\"2\" 40 \"c\"\n":          `column1 int 1|2; age int 30|40; say text a "b"|c`,
		"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 24\n": "Git LFS pointer",
	} {
		path := filepath.Join(t.TempDir(), "t.txt")
		must(t, os.WriteFile(path, []byte(text), 0o666))
		checkRead(t, path, ReadOptions{}, want)
	}
}

// checkRead wants a table's summary, or some words of an error.
func checkRead(t *testing.T, path string, options ReadOptions, want string) {
	t.Helper()
	got, err := ReadFile(path, options)
	if err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %s", filepath.Base(path), err, want)
	} else if err == nil && summary(got) != want {
		t.Errorf("%s:\n got %s\nwant %s", filepath.Base(path), summary(got), want)
	}
}

const dataFrames = `
import decimal, uuid, numpy as np, pandas as pd, pyarrow as pa, pyarrow.parquet as pq, pyarrow.feather as feather
plain = pa.table({"id": ["a", "b", "c"], "x": [1.5, None, -3.25], "y": pa.array([1, 2, 3], pa.float32()), "n": [1, None, 2**40]})
pq.write_table(plain, "lz4.parquet", compression="lz4")
for version in "1.0", "2.0":
    pq.write_table(plain, f"split{version}.parquet", use_dictionary=False, use_byte_stream_split=["x", "y", "n"], data_page_version=version, row_group_size=2)
feather.write_feather(plain, "lz4.arrow", compression="lz4")
odd = plain.append_column("odd", pa.array([decimal.Decimal(k) for k in range(3)], pa.decimal128(20, 2)))
pq.write_table(odd, "odd.parquet", use_dictionary=False, column_encoding={"odd": "BYTE_STREAM_SPLIT"})
frame = pd.DataFrame({"id": [b"\x00\xff", b"\x01a"], "wait": pd.to_timedelta([90, 0.5], "s"), "month": pd.period_range("2023-12", periods=2, freq="M"),
    "quarter": pd.period_range("1969Q4", periods=2, freq="Q"), "week": pd.period_range("2024-01-03", periods=2, freq="W"), "region": pd.Categorical(["NA", "EU"])})
frame.to_parquet("meaning.parquet"), frame.to_feather("meaning.arrow")
open("meaning.txt", "w").write("; ".join(f"{c} text " + "|".join(frame[c].astype(str)) for c in ["month", "quarter", "week", "region"]))`

func TestEncodingsAndTypesOfDataFrames(t *testing.T) {
	testenv.Files(t, "frames", dataFrames, func(dir string) {
		const plain = "id text a|b|c; x float64 1.5||-3.25; y float32 1|2|3; n int 1||1099511627776"
		for _, name := range []string{"lz4.parquet", "split1.0.parquet", "split2.0.parquet", "lz4.arrow"} {
			checkRead(t, filepath.Join(dir, name), ReadOptions{}, plain)
		}
		checkRead(t, filepath.Join(dir, "odd.parquet"), ReadOptions{}, `column "odd"`)
		checkRead(t, filepath.Join(dir, "odd.parquet"), ReadOptions{Columns: []string{"i*", "x", "y", "n"}}, plain)
		printed, err := os.ReadFile(filepath.Join(dir, "meaning.txt"))
		must(t, err)
		for _, name := range []string{"meaning.parquet", "meaning.arrow"} {
			checkRead(t, filepath.Join(dir, name), ReadOptions{}, "id text 00ff|0161; wait float64 90|0.5; "+string(printed))
		}
	})
}

// The files of testdata/writers are from programs that the oracles' Python lacks: see the script there.
func TestFilesOfPolarsAndOpenpyxl(t *testing.T) {
	path := func(name string) string { return filepath.Join("testdata", "writers", name) }
	for _, name := range []string{"polars.arrow", "polars.arrows", "polars.parquet"} {
		checkRead(t, path(name), ReadOptions{}, "id text a|a name of more than twelve bytes|; x float64 1.5||3; site text NA|EU|NA; ok bool true|false|")
	}
	const cohort = "id text 007|012; seen text 2024-01-31|2024-02-01 09:30:00; x float64 0.123456789012|; ok bool true|false"
	checkRead(t, path("one.xlsx"), ReadOptions{}, cohort)
	checkRead(t, path("two.xlsx"), ReadOptions{Sheet: "Cohort"}, cohort)
	checkRead(t, path("two.xlsx"), ReadOptions{}, "set `sheet`")
	checkRead(t, path("two.xlsx"), ReadOptions{Sheet: "sums"}, "never calculated")
}

func TestCodes(t *testing.T) {
	scores := []float64{3, 9, 14, 22, 30, 18, 25, 11, 27, 29, 16, 21}
	for _, c := range []struct {
		name            string
		more            []float64
		sure, suspected string
	}{
		{"score", nil, "[]", "[]"},
		{"score", []float64{-9999}, "[-9999]", "[-9999]"},
		{"score", []float64{99, 99}, "[]", "[99]"},
		{"score", []float64{-9}, "[]", "[-9]"},
		{"score", []float64{0, -1, -1, -3, -3}, "[]", "[-3 -1]"},
		{"1160-0.0", []float64{0, -1}, "[-1]", "[]"},
		{"change", []float64{0, 1, -1, -1, -2, -2}, "[]", "[]"},
		{"balance", []float64{-999, -2500.5, 4000}, "[]", "[]"},
	} {
		column := Float64(c.name, append(c.more, scores...))
		if sure, suspected := fmt.Sprint(column.MissingCodes()), fmt.Sprint(column.SuspectedCodes()); sure != c.sure || suspected != c.suspected {
			t.Errorf("%s with %v: the codes are %s, and perhaps %s", c.name, c.more, sure, suspected)
		}
	}
}

func TestACompactedColumnIsTheSameColumn(t *testing.T) {
	gap := []bool{false, true, false}
	for _, c := range []Column{Int("n", []int{-7, 0, 1 << 24}).WithNulls(gap), Float64("x", []float64{3, 0, 9999999}).WithNulls(gap),
		Float64("x", []float64{0.1, 1, 2}), Int("n", []int{1<<24 + 1, 1, 2})} {
		var views [2]strings.Builder
		for i, c := range []Column{c, c.compacted()} {
			c = c.Take([]int{2, 1, 0, -1})
			Hash(New(c), func() *strings.Builder { return &views[i] })
			fmt.Fprint(&views[i], c.Ints(), summary(Stack(New(c), New(Float32(c.name, []float32{0.5})))), c.As(KindText).Strings())
			for _, w := range []interface {
				Write(*Table) error
				Close() error
			}{NewCSVWriter(&views[i]), NewParquetWriter(&views[i])} {
				must(t, errors.Join(w.Write(New(c)), w.Close()))
			}
		}
		if views[0].String() != views[1].String() {
			t.Errorf("%s differs once compacted", summary(New(c)))
		}
	}
}

func TestTheOlderLZ4WithAndWithoutItsSizes(t *testing.T) {
	const block, sizes = "\x50hello", "\x00\x00\x00\x05\x00\x00\x00\x06" // five literals
	for packed, want := range map[string]string{block: "hello", sizes + block + sizes + block: "hellohello"} {
		if got := (hadoopCodec{}).Decode(make([]byte, len(want)), []byte(packed)); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
