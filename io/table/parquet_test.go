package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/testenv"
)

func drawTable(t *rapid.T) *Table {
	n := rapid.IntRange(0, 40).Draw(t, "rows")
	nulls := func() []bool { return rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "nulls") }
	return New(
		Text(ID, RowNumbers(n)),
		Text("a.b c", rapid.SliceOfN(rapid.String(), n, n).Draw(t, "text")).WithNulls(nulls()),
		Float64("f64", rapid.SliceOfN(rapid.Float64(), n, n).Draw(t, "f64")).WithNulls(nulls()),
		Float32("f32", rapid.SliceOfN(rapid.Float32(), n, n).Draw(t, "f32")).WithNulls(nulls()),
		Int("int", rapid.SliceOfN(rapid.Int64(), n, n).Draw(t, "int")).WithNulls(nulls()),
		Bool("bool", rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "bool")).WithNulls(nulls()),
	)
}

func checkSame(t rapid.TB, got, want *Table) {
	t.Helper()
	if !slices.Equal(got.Names(), want.Names()) || got.Len() != want.Len() {
		t.Fatalf("got %d rows of %q, want %d of %q", got.Len(), got.Names(), want.Len(), want.Names())
	}
	for i, w := range want.columns {
		g := got.columns[i]
		if g.kind != w.kind || !slices.Equal(g.Strings(), w.Strings()) ||
			!slices.Equal(collect(g.Len(), g.IsNull), collect(w.Len(), w.IsNull)) {
			t.Fatalf("column %q: got %v %q, want %v %q", w.name, g.kind, g.Strings(), w.kind, w.Strings())
		}
	}
}

func TestParquetRoundTrip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.parquet")
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(rapid.Custom(drawTable), 1, 3).Draw(t, "batches")
		var files [2]bytes.Buffer
		for i := range files {
			w := NewParquetWriter(&files[i])
			for _, batch := range batches {
				must(t, w.Write(batch))
			}
			must(t, w.Close())
		}
		if !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
			t.Fatal("the same tables gave different bytes")
		}
		must(t, os.WriteFile(path, files[0].Bytes(), 0o600))
		got, err := ReadParquet(path)
		must(t, err)
		checkSame(t, got, Stack(batches...))
		header, err := ReadParquetHeader(path)
		must(t, err)
		checkSame(t, header, got.Take(nil))
	})
}

func TestParquetOfManyPagesOnAnyCores(t *testing.T) {
	const rows = pageRows + 13
	var columns []Column
	for _, every := range []int{1, 2, 9, pageRows + 1} {
		nulls := collect(rows, func(row int) bool { return (row+1)%every == 0 })
		numbers := Int("", collect(rows, func(row int) int { return row % 1000 }))
		for _, c := range []Column{numbers, numbers.As(KindFloat64), Float32("", convert[float32](numbers.ints)), numbers.As(KindText), Bool("", collect(rows, func(row int) bool { return row%3 == 0 }))} {
			columns = append(columns, c.WithNulls(nulls).Renamed(fmt.Sprint(c.kind, every)))
		}
	}
	want, path := New(columns...), filepath.Join(t.TempDir(), "t.parquet")
	var files [][]byte
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 4} {
		runtime.GOMAXPROCS(cores)
		must(t, want.WriteParquet(path))
		data, _ := os.ReadFile(path)
		files = append(files, data)
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("the bytes depend on the cores")
	}
	got, err := ReadParquet(path)
	must(t, err)
	checkSame(t, got, want)
	var sums [][2]float64
	must(t, json.Unmarshal(testenv.Answer(t, "pages.json", 0, `
import sys, pyarrow.parquet as pq
print([[c.null_count, sum(row * float(v) for row, v in enumerate(c.to_pylist()) if v is not None)] for c in pq.read_table(sys.argv[1]).columns])`, path), &sums))
	for i, c := range columns {
		var own [2]float64
		for row, v := range c.Numbers() {
			if math.IsNaN(v) {
				own[0]++
			} else {
				own[1] += float64(row) * v
			}
		}
		if sums[i] != own {
			t.Errorf("%s: pyarrow finds the nulls and weighted sum %v, want %v", c.name, sums[i], own)
		}
	}
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkParquet(b *testing.B) {
	const rows = 480_000
	columns := []Column{Text(ID, RowNumbers(rows))}
	for _, name := range RowNumbers(16) {
		columns = append(columns, Float32(name, collect(rows, func(i int) float32 { return float32(math.Sin(float64(i))) })))
	}
	features, path := New(columns...), filepath.Join(b.TempDir(), "t.parquet")
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			must(b, features.WriteParquet(path))
		}
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			_, err := ReadParquet(path)
			must(b, err)
		}
	})
}
