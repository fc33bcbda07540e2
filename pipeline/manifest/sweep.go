package manifest

import (
	"slices"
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
