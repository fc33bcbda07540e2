package manifest

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/dcid/dcid/pipeline/suggest"
)

// Limits on a sweep.
const (
	// MaxAxes is the number of axes in a matrix.
	MaxAxes = 64
	// MaxCombinations is the number of their combinations, before `where`.
	MaxCombinations = 1_000_000
)

// A Combination picks a value for each axis. It is a number whose digits are the
// values' indices, the first axis being the most significant.
type Combination int

// An AxisSet has bit i set for the manifest's axis i.
type AxisSet uint64

// Has reports whether axis i is in the set.
func (s AxisSet) Has(i int) bool { return s>>i&1 == 1 }

// A Sweep is the combinations of a manifest's axes that `where` keeps.
type Sweep struct {
	Axes []Axis
	// Combinations are in the matrix's order. Without a matrix there is one.
	Combinations []Combination

	strides []int
}

// Sweep expands the matrix.
func (m *Manifest) Sweep() (*Sweep, error) {
	if len(m.Axes) > MaxAxes {
		return nil, m.Axes[MaxAxes].Place.Errorf("a matrix may have at most %d axes", MaxAxes)
	}
	s := &Sweep{Axes: m.Axes, strides: make([]int, len(m.Axes))}
	total := 1
	for i, axis := range slices.Backward(m.Axes) {
		s.strides[i] = total
		if total *= len(axis.Values); total > MaxCombinations {
			return nil, axis.Place.Errorf("the matrix has more than %d combinations; split the study, or use fewer values", MaxCombinations)
		}
	}
	keeps, err := m.filter(s)
	if err != nil {
		return nil, err
	}
	for c := range Combination(total) {
		if keep, err := keeps(c); err != nil {
			return nil, err
		} else if keep {
			s.Combinations = append(s.Combinations, c)
		}
	}
	if len(s.Combinations) == 0 {
		return nil, m.Where.Place.Errorf("`where` drops every combination")
	}
	return s, nil
}

// Index is the position, among an axis's values, of the one that c picks.
func (s *Sweep) Index(c Combination, axis int) int {
	return int(c) / s.strides[axis] % len(s.Axes[axis].Values)
}

// Project makes combinations equal if they agree on the axes in the set.
func (s *Sweep) Project(c Combination, set AxisSet) Combination {
	projected := 0
	for axis, stride := range s.strides {
		if set.Has(axis) {
			projected += s.Index(c, axis) * stride
		}
	}
	return Combination(projected)
}

// Distinct lists the projections of the sweep's combinations, each once, in order.
func (s *Sweep) Distinct(set AxisSet) []Combination {
	distinct := make([]Combination, len(s.Combinations))
	for i, c := range s.Combinations {
		distinct[i] = s.Project(c, set)
	}
	slices.Sort(distinct)
	return slices.Clone(slices.Compact(distinct))
}

// Find is the position of the axis with that name, or −1.
func (s *Sweep) Find(name string) int {
	return slices.IndexFunc(s.Axes, func(axis Axis) bool { return axis.Name == name })
}

// Scope gives each axis the value that c picks.
func (s *Sweep) Scope(c Combination) *Scope {
	return &Scope{Lookup: func(name string) (*Value, error) {
		axis := s.Find(name)
		if axis < 0 {
			return nil, nil
		}
		return s.Axes[axis].Values[s.Index(c, axis)], nil
	}}
}

// filter compiles `where`, in which a name may be written with or without its $.
func (m *Manifest) filter(s *Sweep) (func(Combination) (bool, error), error) {
	if m.Where == nil {
		return func(Combination) (bool, error) { return true, nil }, nil
	}
	env := map[string]any{}
	for _, p := range m.Params {
		env[p.Name] = p.Value.Go()
	}
	values := make([][]any, len(m.Axes))
	for i, axis := range m.Axes {
		values[i] = (&Value{Shape: List, Items: axis.Values}).Go().([]any)
		env[axis.Name] = nil
	}
	program, err := compileWhere(m.Where, slices.Sorted(maps.Keys(env)))
	if err != nil {
		return nil, err
	}
	var machine vm.VM
	return func(c Combination) (bool, error) {
		for i, axis := range m.Axes {
			env[axis.Name] = values[i][s.Index(c, i)]
		}
		result, err := machine.Run(program, env)
		keep, ok := result.(bool)
		if err == nil && !ok {
			err = errors.New("it must be true or false, such as a != b")
		}
		return keep, whereError(m.Where, err)
	}, nil
}

// quotedText matches a string in an expression.
var quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'`)

func compileWhere(where *Value, names []string) (*vm.Program, error) {
	if where.Shape != Scalar {
		return nil, where.Place.Errorf("`where` must be an expression such as a != b, and is %s", where.Describe())
	}
	for _, quoted := range quotedText.FindAllString(where.Text, -1) {
		if name := reference.FindString(quoted); name != "" {
			return nil, where.Place.Errorf("where: %s in quotes is only text; write it without them", name)
		}
	}
	text := reference.ReplaceAllStringFunc(where.Text, func(written string) string { return strings.Trim(written, "${}") })
	unknown := &unknownNames{known: names}
	options := []expr.Option{expr.Patch(unknown)}
	for _, name := range names {
		options = append(options, expr.DisableBuiltin(name)) // An axis may be called count or values.
	}
	program, err := expr.Compile(text, options...)
	return program, whereError(where, errors.Join(unknown.err, err))
}

func whereError(where *Value, err error) error {
	if err == nil {
		return nil
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(located.Message)
	}
	return where.Place.Errorf("where: %w", err)
}

// unknownNames finds a name in an expression that is no parameter or axis.
type unknownNames struct {
	known []string
	err   error
}

func (u *unknownNames) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok && !slices.Contains(u.known, name.Value) {
		u.err = suggest.Unknown("parameter or axis", name.Value, u.known)
	}
}
