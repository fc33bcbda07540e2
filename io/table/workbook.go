package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// readWorkbook reads a sheet of an Excel workbook as the text that it would be
// saved as, with all the digits of its numbers. So titles, totals and missing
// values are found as in any text.
func readWorkbook(data []byte, options ReadOptions) (*Table, error) {
	limit := int64(sampleBytes + maxInflation*len(data))
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil || book.SheetCount == 0 {
		return nil, fmt.Errorf("this is an archive, or a damaged workbook (%w); unpack it, or save the sheet as CSV", cmp.Or(err, errEmpty))
	}
	defer book.Close()
	s := &sheet{book: book, formats: map[int]func(float64) string{}}
	if s.name, err = chooseSheet(book, options.Sheet); err != nil {
		return nil, err
	}
	text, err := s.text(options.HeaderOnly)
	if err != nil {
		return nil, fmt.Errorf("sheet %q: %w", s.name, err)
	}
	options.Decimal, options.separator = DecimalPoint, '\t'
	return readDelimited(text, options)
}

// chooseSheet finds the sheet of that name, or else the only visible one with anything in it.
func chooseSheet(book *excelize.File, name string) (string, error) {
	names := book.GetSheetList()
	if found, ok := FindName(names, name); ok {
		return found, nil
	} else if name != "" {
		return "", fmt.Errorf("it has no sheet %q; set `sheet` to one of %q", name, names)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		visible, _ := book.GetSheetVisible(name)
		rows, _ := (&sheet{book: book, name: name}).rows(1)
		return !visible || len(rows) == 0
	})
	switch len(names) {
	case 0:
		return "", errEmpty
	case 1:
		return names[0], nil
	default:
		return "", fmt.Errorf("it has several sheets; set `sheet` to one of %q", names)
	}
}

type sheet struct {
	book *excelize.File
	name string
	// formats has, for each style, how its numbers are written, or nil to leave them as they are.
	formats map[int]func(float64) string
}

// rows gives the stored cells down to the last row that has any, or until that many rows have.
func (s *sheet) rows(most int) (all [][]string, err error) {
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	end, width := 0, 0
	for most > 0 && rows.Next() {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, err
		}
		if all = append(all, cells); len(cells) > 0 {
			end, width, most = len(all), max(width, len(cells)), most-1
		}
		const mostCells = 200_000_000
		if end*width > mostCells {
			return nil, fmt.Errorf("it spans more than the limit of %d cells; save it as CSV", mostCells)
		}
	}
	return all[:end], rows.Error()
}

// text is the sheet with tabs between its cells, less the empty columns at its left.
func (s *sheet) text(headerOnly bool) (string, error) {
	most := MaxRows
	if headerOnly {
		most = 2 * sampleRecords
	}
	rows, err := s.rows(most)
	if err != nil {
		return "", err
	}
	left, width := excelize.MaxColumns, 0
	for r, cells := range rows {
		for c := range cells {
			// A look at a cell's style loads the whole sheet, which a header is not worth.
			if !headerOnly {
				if cells[c], err = s.cell(r, c, cells[c]); err != nil {
					return "", err
				}
			}
			if cells[c] != "" {
				left, width = min(left, c), max(width, c+1)
			}
		}
	}
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = '\t'
	for _, cells := range rows {
		padded := make([]string, width)
		copy(padded, cells)
		_ = w.Write(padded[min(left, width):]) // A Builder takes all that it is given.
	}
	w.Flush()
	return text.String(), nil
}

// cell gives a stored value the meaning that its type and format add.
func (s *sheet) cell(row, column int, stored string) (string, error) {
	v, isNumber := parseNumber(stored)
	if stored != "" && !isNumber {
		return stored, nil
	}
	at, _ := excelize.CoordinatesToCellName(column+1, row+1)
	kind, err := s.book.GetCellType(s.name, at)
	switch {
	case err != nil:
		return "", err
	case kind == excelize.CellTypeBool:
		return fmt.Sprint(v == 1), nil
	case kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber:
		return stored, nil
	case stored == "":
		if formula, _ := s.book.GetCellFormula(s.name, at); formula != "" {
			return "", fmt.Errorf("the formula in %s was never calculated; open the workbook in a spreadsheet program and save it", at)
		}
		return "", nil
	}
	style, err := s.book.GetCellStyle(s.name, at)
	if _, known := s.formats[style]; !known {
		s.formats[style] = s.format(style)
	}
	if format := s.formats[style]; format != nil {
		return format(v), err
	}
	return formatFloat(v, 64), err
}

var (
	// formatLiteral is the parts of a number format that are only shown: quoted text, colours, escaped letters.
	formatLiteral = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general)`)
	zeroPadding   = regexp.MustCompile(`^00+$`)
)

// format tells dates, and numbers that are shown with leading zeros, from plain numbers.
func (s *sheet) format(id int) func(float64) string {
	style, err := s.book.GetStyle(id)
	if err != nil {
		return nil
	}
	code := ""
	if style.CustomNumFmt != nil {
		code = strings.ToLower(formatLiteral.ReplaceAllString(*style.CustomNumFmt, ""))
	}
	// The built-in formats of dates are in ECMA-376, part 1, 18.8.30.
	switch n := style.NumFmt; {
	case strings.ContainsAny(code, "yd") || code == "" && (n >= 14 && n <= 17 || n == 22 || n >= 27 && n <= 31 || n == 36 || n >= 50 && n <= 58):
		properties, _ := s.book.GetWorkbookProps()
		return func(v float64) string {
			date, err := excelize.ExcelDateToTime(v, properties.Date1904 != nil && *properties.Date1904)
			if err != nil {
				return formatFloat(v, 64)
			}
			return strings.TrimSuffix(date.Round(time.Second).Format(time.DateTime), " 00:00:00")
		}
	case zeroPadding.MatchString(code):
		return func(v float64) string { return fmt.Sprintf("%0*s", len(code), formatFloat(v, 64)) }
	default:
		return nil
	}
}
