package formula

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// unary holds the functions and operators of one number.
var unary = map[string]func(float64) float64{
	"abs": math.Abs, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
	"sin": math.Sin, "cos": math.Cos, "tanh": math.Tanh,
	"floor": math.Floor, "ceil": math.Ceil, "round": math.RoundToEven,
	"sign":   func(x float64) float64 { return truth(x > 0) - truth(x < 0) },
	opNegate: func(x float64) float64 { return -x },
}

// binary holds those of two numbers. More arguments are taken from the left.
var binary = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b },
	"*": func(a, b float64) float64 { return a * b },
	"/": func(a, b float64) float64 { return a / b },
	"%": func(a, b float64) float64 { return a - b*math.Floor(a/b) },
	"^": math.Pow, "min": math.Min, "max": math.Max,
}

// functionNames lists what can be called by name.
func functionNames() []string {
	names := slices.AppendSeq([]string{opZ, opClass, "missing", "lower", "min", "max"}, maps.Keys(unary))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name == opNegate })
}

func isFunction(name string) bool { return slices.Contains(functionNames(), name) }

func checkCall(name string, arguments int) error {
	_, takesSeveral := binary[name]
	switch {
	case !isFunction(name):
		return fmt.Errorf("%s is not a function; put an operator before the parenthesis", name)
	case takesSeveral && arguments < 2:
		return fmt.Errorf("%s takes two values or more, and compares them row by row", name)
	case !takesSeveral && arguments != 1:
		return fmt.Errorf("%s takes one value, not %d", name, arguments)
	default:
		return nil
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
