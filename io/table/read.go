package table

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// The limits of a table that is read.
const (
	MaxColumns = 200_000
	MaxRows    = 100_000_000
	MaxCells   = 4_000_000_000
)

var errEmpty = errors.New("the file holds no table")

// ReadOptions says how to read a user's table.
type ReadOptions struct {
	// Expect names a column that the file should have. It tells the header from
	// the titles above it.
	Expect string
	// Text names the columns that identify rows, where the file has them. Their
	// cells are kept as they are written, even if they look like numbers.
	Text []string
	// Columns, unless nil, names the other columns to read, where the file has
	// them. Those of Text and the row labels are always read.
	Columns []string
	// Decimal is DecimalPoint, DecimalComma, or empty to tell it from the file.
	Decimal string
	// HeaderOnly reads the columns' names and no rows.
	HeaderOnly bool
}

// ReadFile reads a table as users have them: Parquet, Arrow IPC, or text with
// any usual separator, perhaps gzipped. It goes by the content, not by the name.
func ReadFile(path string, options ReadOptions) (*Table, error) {
	return readPath(path, func(f *os.File) (*Table, error) { return decode(f, options) })
}

// readPath opens a file for read, and names it in any error.
func readPath(path string, read func(*os.File) (*Table, error)) (t *Table, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	defer recoverError(&err)
	return read(f)
}

// RowLabels names the column that pandas or R wrote as the index of the file
// that [ReadFile] read, or is empty.
func (t *Table) RowLabels() string { return t.rowLabels }

func decode(f *os.File, options ReadOptions) (*Table, error) {
	magic := make([]byte, 6)
	switch n, err := f.ReadAt(magic, 0); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case n == 0:
		return nil, errEmpty
	}
	starts := func(prefix string) bool { return strings.HasPrefix(string(magic), prefix) }
	switch {
	case starts("PAR1"):
		frame, err := openParquet(f)
		if err != nil {
			return nil, err
		}
		return frame.read(options)
	case starts("ARROW1"), starts("\xff\xff\xff\xff"):
		return readIPC(f, options)
	case starts("PK\x03\x04"), starts("\xd0\xcf\x11\xe0"):
		return nil, errors.New("this is a workbook or an archive; save the sheet as CSV")
	}
	return readText(f, starts("\x1f\x8b"), options)
}

func checkSize(rows, columns int) error {
	if rows > MaxRows || columns > MaxColumns || rows*columns > MaxCells {
		return fmt.Errorf("%d rows of %d columns are past the limits of %d rows, %d columns and %d cells; read fewer with `columns`",
			rows, columns, MaxRows, MaxColumns, MaxCells)
	}
	return nil
}

func (o ReadOptions) isKey(names []string, name string) bool {
	return slices.ContainsFunc(o.Text, func(key string) bool {
		if !strings.EqualFold(key, name) {
			return false
		}
		found, _ := FindName(names, key)
		return found == name
	})
}

// keep is the positions of the columns to read.
func (o ReadOptions) keep(names []string, rowLabels string) ([]int, error) {
	wanted := map[string]bool{rowLabels: true}
	for _, name := range slices.Concat(o.Text, o.Columns) {
		if found, ok := FindName(names, name); ok {
			wanted[found] = true
		}
	}
	var kept []int
	for i, name := range names {
		if o.Columns == nil || wanted[name] {
			kept = append(kept, i)
		}
	}
	return kept, checkSize(0, len(kept))
}
