package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/stub"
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
	// them, as [Select] takes them. Those of Text and the row labels are always read.
	Columns []string
	// Decimal is DecimalPoint, DecimalComma, or empty to tell it from the file.
	Decimal string
	// Encoding is that of a text file with no byte-order mark. By default it is UTF-8.
	Encoding string
	// Sheet names a workbook's sheet. By default it is the only one that has cells.
	Sheet string
	// HeaderOnly reads the columns' names and no rows.
	HeaderOnly bool

	separator byte // of the text, or 0 to tell it from the text
	source    mapping
}

// ReadFile reads a table as users have them: Parquet, Arrow IPC, Excel, or text
// with any usual separator, perhaps gzipped. It goes by the content, not by the name.
func ReadFile(path string, options ReadOptions) (*Table, error) {
	if err := stub.Check(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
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

// RowLabels names the column that pandas, R or FreeSurfer wrote to label the rows
// of the file that [ReadFile] read, or is empty.
func (t *Table) RowLabels() string { return t.rowLabels }

var freeSurferHeading = regexp.MustCompile(`^(Measure:\w+|[lr]h\.[\w.]+\.\w+)$`)

// IsFreeSurferHeading reports whether a name is what asegstats2table or
// aparcstats2table puts above its subjects, such as Measure:volume.
func IsFreeSurferHeading(name string) bool { return freeSurferHeading.MatchString(name) }

// Skipped is the lines of a text file that were not taken for rows.
type Skipped struct {
	// Titles are the lines above the header.
	Titles []string
	// Summaries are the labels of the last lines, such as Total or Mean.
	Summaries []string
	// Gap is the number of the first line among the rows that has cells and no value, or 0.
	Gap int
}

// Skipped tells what [ReadFile] passed over.
func (t *Table) Skipped() Skipped { return t.skipped }

// decode maps the file, so that a few columns can be read from one that is larger than memory.
func decode(f *os.File, options ReadOptions) (*Table, error) {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, cmp.Or(err, errEmpty)
	}
	if options.source, err = mapFile(f, info.Size()); err != nil {
		return nil, err
	}
	defer options.source.close()
	data := options.source.data
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // as when the file is cut short meanwhile
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case starts(parquetMagic):
		frame, _, err := openParquet(f)
		if err != nil {
			return nil, err
		}
		return frame.read(options)
	case starts("ARROW1"), starts("\xff\xff\xff\xff"):
		return readIPC(f, data, options)
	case starts("PK\x03\x04"):
		return readWorkbook(data, options)
	case starts("\xd0\xcf\x11\xe0"):
		return nil, errors.New("this is a workbook in the old .xls format, or with a password; save it as .xlsx or CSV")
	case starts("\x1f\x8b"):
		text, err := inflate(data, options.HeaderOnly)
		if err != nil {
			return nil, err
		}
		return readText(text, options)
	default:
		return readText(data, options)
	}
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
	for _, name := range o.Text {
		if found, ok := FindName(names, name); ok {
			wanted[found] = true
		}
	}
	for _, pattern := range o.Columns {
		for _, name := range Select(names, pattern) {
			wanted[name] = true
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
