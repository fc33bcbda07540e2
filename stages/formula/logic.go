package formula

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

var textTests = map[string]func(text, part string) bool{
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

var orderTests = map[string]func(order int) bool{
	"==": func(order int) bool { return order == 0 },
	"!=": func(order int) bool { return order != 0 },
	"<":  func(order int) bool { return order < 0 },
	"<=": func(order int) bool { return order <= 0 },
	">":  func(order int) bool { return order > 0 },
	">=": func(order int) bool { return order >= 0 },
}

// logic binds conditions and choices. Truth has three values, as in SQL: true
// or missing is true, and true and missing is missing.
func (e *evaluation) logic(n *node, args []value) value {
	switch n.op {
	case "missing":
		return numberValue(truths, func(row int) float64 { return truth(args[0].missing(row)) })
	case "??":
		return choose(func(row int) float64 { return truth(!args[0].missing(row)) }, args[0], args[1])
	case opChoose:
		return choose(e.condition(n.args[0], args[0]), args[1], args[2])
	case "not":
		test := e.condition(n.args[0], args[0])
		return numberValue(truths, func(row int) float64 { return 1 - test(row) })
	case "and", "or":
		return firstOf(truth(n.op == "or"), e.condition(n.args[0], args[0]), e.condition(n.args[1], args[1]))
	case "in":
		var tests []func(int) float64
		for _, member := range args[1:] {
			tests = append(tests, e.compare(n, "==", args[0], member))
		}
		return firstOf(1, tests...)
	default:
		return numberValue(truths, e.compare(n, n.op, args[0], args[1]))
	}
}

func (v value) isText() bool { return v.kind == labels || v.kind == cells }

func (v value) missing(row int) bool {
	if v.isText() {
		return v.text(row) == ""
	}
	return math.IsNaN(v.number(row))
}

func (e *evaluation) condition(n *node, v value) func(row int) float64 {
	if v.kind != truths {
		e.fail(notCondition(n.String()))
	}
	return v.number
}

// firstOf is decisive as soon as one test is: 1 makes it "or", and 0 "and".
func firstOf(decisive float64, tests ...func(row int) float64) value {
	return numberValue(truths, func(row int) float64 {
		result := 1 - decisive
		for _, test := range tests {
			switch v := test(row); {
			case v == decisive:
				return v
			case math.IsNaN(v):
				result = v
			}
		}
		return result
	})
}

func choose(test func(row int) float64, yes, no value) value {
	kind := yes.kind
	switch {
	case yes.kind == no.kind:
	case yes.kind == numbers || no.kind == numbers:
		kind = numbers
	default:
		kind = cells
	}
	return value{kind, branch(test, yes.number, no.number, math.NaN()), branch(test, yes.text, no.text, "")}
}

func branch[T any](test func(row int) float64, yes, no func(row int) T, missing T) func(row int) T {
	return func(row int) T {
		switch test(row) {
		case 1:
			return yes(row)
		case 0:
			return no(row)
		default:
			return missing
		}
	}
}

// compare goes by text where one side is quoted text, or where both are text,
// and by number otherwise.
func (e *evaluation) compare(n *node, op string, a, b value) func(row int) float64 {
	if test, ok := textTests[op]; ok {
		return compareText(a, b, test)
	}
	test, equality := orderTests[op], op == "==" || op == "!="
	switch {
	case a.isText() && b.isText():
		return compareText(a, b, func(x, y string) bool {
			order, ok := orderOf(x, y, equality)
			if !ok && e.err == nil {
				e.fail(fmt.Errorf("%v cannot compare %q with %q; use numbers, or dates written as 2024-01-31", n, x, y))
			}
			if equality && a.kind != b.kind && x != y && strings.EqualFold(x, y) && e.err == nil {
				e.fail(fmt.Errorf("%v meets %q and %q, which differ only in letter case; compare lower(…) if they are the same, or class(…) if they are not", n, x, y))
			}
			return test(order)
		})
	case equality && (a.kind == labels || b.kind == labels):
		return compareText(a, b, func(x, y string) bool { return sameValue(x, y) == (op == "==") })
	}
	return func(row int) float64 {
		x, y := a.number(row), b.number(row)
		if math.IsNaN(x) || math.IsNaN(y) {
			return math.NaN()
		}
		return truth(test(cmp.Compare(x, y)))
	}
}

func compareText(a, b value, test func(x, y string) bool) func(row int) float64 {
	return func(row int) float64 {
		x, y := a.text(row), b.text(row)
		if x == "" || y == "" {
			return math.NaN()
		}
		return truth(test(x, y))
	}
}

// sameValue compares a number or a truth with quoted text: 1.5 is "1.50", and true is "TRUE".
func sameValue(x, y string) bool {
	a, errA := strconv.ParseFloat(x, 64)
	b, errB := strconv.ParseFloat(y, 64)
	return strings.EqualFold(x, y) || (errA == nil && errB == nil && a == b)
}

// orderOf compares two texts. Any two can be equal, but only numbers and ISO
// dates have an order, and a date in another spelling must not pass for unequal.
func orderOf(x, y string, equality bool) (order int, ok bool) {
	if isDate(x) && isDate(y) {
		// A day stands for all its times.
		n := min(len(x), len(y))
		return strings.Compare(strings.Replace(x[:n], "T", " ", 1), strings.Replace(y[:n], "T", " ", 1)), true
	}
	if isDate(x) || isDate(y) || equality {
		return strings.Compare(x, y), isDate(x) == isDate(y)
	}
	a, errA := strconv.ParseFloat(x, 64)
	b, errB := strconv.ParseFloat(y, 64)
	return cmp.Compare(a, b), errA == nil && errB == nil
}

func isDate(text string) bool {
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		return false
	}
	_, err := time.Parse(time.DateOnly, text[:len(time.DateOnly)])
	return err == nil
}
