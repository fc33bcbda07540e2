package formula

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/io/table"
)

type valueKind int

const (
	numbers valueKind = iota
	truths            // 0 and 1
	labels            // text that was written or asked for as such
	cells             // a column of text, which may hold numbers
)

// A value computes a node for one row at a time, so that a cell is read as a
// number only if the result needs it. What is missing is NaN, or empty text.
type value struct {
	kind   valueKind
	number func(row int) float64
	text   func(row int) string
}

// An evaluation ties a tree to a table, and keeps the first error.
type evaluation struct {
	table   *table.Table
	fitRows []int
	err     error
}

func (e *evaluation) fail(err error) float64 {
	if e.err == nil {
		e.err = err
	}
	return math.NaN()
}

func numberValue(kind valueKind, number func(row int) float64) value {
	return value{kind, number, func(row int) string {
		switch v := number(row); {
		case math.IsNaN(v):
			return ""
		case kind == truths:
			return strconv.FormatBool(v == 1)
		case v == 0: // Zero has no sign, or it would be two classes.
			return "0"
		default:
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
	}}
}

func (e *evaluation) labelValue(n *node, text func(row int) string) value {
	return value{labels, func(row int) float64 {
		label := text(row)
		v, err := strconv.ParseFloat(label, 64)
		switch {
		case err == nil:
			return v
		case label == "" || e.err != nil:
			return math.NaN()
		default:
			return e.fail(fmt.Errorf("%v gives the text %q where a number is needed", n, label))
		}
	}, text}
}

func (e *evaluation) bind(n *node) value {
	args := make([]value, len(n.args))
	for i, arg := range n.args {
		args[i] = e.bind(arg)
		if len(arg.args) > 0 { // An operator may ask for an argument several times.
			args[i].number, args[i].text = remember(args[i].number), remember(args[i].text)
		}
	}
	switch n.op {
	case opColumn:
		return e.bindColumn(n.text)
	case opNumber:
		return numberValue(numbers, func(int) float64 { return n.number })
	case opTruth:
		return numberValue(truths, func(int) float64 { return n.number })
	case opText:
		return e.labelValue(n, func(int) string { return n.text })
	case opClass:
		return e.labelValue(n, args[0].text)
	case "lower":
		return e.labelValue(n, func(row int) string { return strings.ToLower(args[0].text(row)) })
	case opZ:
		return e.standardize(n, args[0])
	}
	if unary[n.op] != nil || binary[n.op] != nil {
		return e.arithmetic(n, args)
	}
	return e.logic(n, args)
}

// remember keeps the result for the last row.
func remember[T any](compute func(row int) T) func(row int) T {
	var result T
	last := -1
	return func(row int) T {
		if row != last {
			result, last = compute(row), row
		}
		return result
	}
}

func (e *evaluation) bindColumn(name string) value {
	c, err := e.table.Column(name)
	if err != nil {
		return numberValue(numbers, func(int) float64 { return e.fail(err) })
	}
	kind := map[table.Kind]valueKind{table.KindText: cells, table.KindBool: truths}[c.Kind()]
	return value{kind, func(row int) float64 {
		v, ok := c.Float(row)
		if (!ok || math.IsInf(v, 0)) && e.err == nil {
			return e.fail(e.table.NotNumber(c, row))
		}
		return v
	}, c.String}
}

func (e *evaluation) arithmetic(n *node, args []value) value {
	one, two := unary[n.op], binary[n.op]
	return numberValue(numbers, func(row int) float64 {
		v := args[0].number(row)
		missing := math.IsNaN(v)
		if one != nil {
			v = one(v)
		}
		for _, arg := range args[1:] {
			next := arg.number(row)
			v, missing = two(v, next), missing || math.IsNaN(next)
		}
		switch {
		case missing || e.err != nil:
			return math.NaN()
		case math.IsNaN(v) || math.IsInf(v, 0):
			return e.fail(fmt.Errorf("%v has no finite value in %s; correct the row or leave it out with `where`",
				n, e.table.DescribeRow(row)))
		default:
			return v
		}
	})
}

// standardize divides by the population's standard deviation, as scikit-learn does.
func (e *evaluation) standardize(n *node, arg value) value {
	mean, sd := e.spread(n, arg)
	return numberValue(numbers, func(row int) float64 { return (arg.number(row) - mean) / sd })
}

// spread is that of a z's argument over the fitting rows.
func (e *evaluation) spread(n *node, arg value) (mean, sd float64) {
	var present []float64
	for _, row := range e.fitRows {
		if v := arg.number(row); !math.IsNaN(v) {
			present = append(present, v)
		}
	}
	mean, sd, ok := Spread(present)
	if !ok {
		e.fail(fmt.Errorf("%v needs values that vary, and the %d that it is fitted on do not", n, len(present)))
	}
	return mean, sd
}

// Spread is the mean and the population standard deviation of some values. It
// reports false if they differ by no more than rounding.
func Spread(values []float64) (mean, sd float64, ok bool) {
	if len(values) < 2 {
		return math.NaN(), math.NaN(), false
	}
	mean, sd = stat.PopMeanStdDev(values, nil)
	return mean, sd, sd > 1e-14*math.Abs(mean)
}

// column computes the rows of the result.
func (e *evaluation) column(name string, v value, rows []int) table.Column {
	n := e.table.Len()
	if v.kind == labels || (v.kind == cells && e.areWords(name, v, rows)) {
		texts, missing := make([]string, n), make([]bool, n)
		for _, row := range rows {
			texts[row] = v.text(row)
		}
		for row, text := range texts {
			missing[row] = text == ""
		}
		return table.Text(name, texts).WithNulls(missing)
	}
	values := make([]float64, n)
	for row := range values {
		values[row] = math.NaN()
	}
	for _, row := range rows {
		values[row] = v.number(row)
	}
	if v.kind != truths {
		return table.Float64(name, values)
	}
	bools, missing := make([]bool, n), make([]bool, n)
	for row, value := range values {
		bools[row], missing[row] = value == 1, math.IsNaN(value)
	}
	return table.Bool(name, bools).WithNulls(missing)
}

// areWords reports whether a column of text names classes. It does not if most
// cells start as numbers do, like 35-40 and >1700, or if it is many measurements
// with a word for those not taken. Two spellings of one word might be one class
// or two, which is an error.
func (e *evaluation) areWords(name string, v value, rows []int) bool {
	counts := map[string]int{}
	var order []string
	for _, row := range rows {
		text := v.text(row)
		if counts[text]++; counts[text] == 1 && text != "" {
			order = append(order, text)
		}
	}
	var byRows, byValues int // words less numbers
	for _, text := range order {
		_, err := strconv.ParseFloat(text, 64)
		rest := strings.TrimLeft(text, "<>=≤≥~+-−.,($€£ ")
		if first, _ := utf8.DecodeRuneInString(rest); unicode.IsDigit(first) {
			byRows, byValues = byRows-counts[text], byValues-1
		} else if err != nil {
			byRows, byValues = byRows+counts[text], byValues+1
		}
	}
	const fewCodes = 5
	if byRows <= 0 || byValues < -fewCodes {
		return false
	}
	e.checkSpellings(name, order)
	return true
}

func (e *evaluation) checkSpellings(name string, words []string) {
	spelling := map[string]string{}
	for _, word := range words {
		lower := strings.ToLower(word)
		if other, ok := spelling[lower]; ok {
			e.fail(fmt.Errorf("%s holds both %q and %q; write lower(%[1]s) if they are one class, or class(%[1]s) if they are two",
				name, other, word))
		}
		spelling[lower] = word
	}
}
