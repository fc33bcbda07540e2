package covariates

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

const (
	// entryLevel is the p-value at which a term enters. It is liberal: a needless
	// term costs a little power, and a missing one biases the test.
	entryLevel = 0.1
	// With many candidates the level falls, so that about falseEntries enter by chance.
	falseEntries = 2
	// leastBias is the shift of a z statistic that is worth a term. Left out, a term
	// with an excess χ² of x in both traits shifts it by up to x/√rows.
	leastBias = 0.03
	// binsWeight makes it harder for a number's bins to enter, as its curve is there already.
	binsWeight = 0.1
	mostRounds = 8
	// batchSize candidates are held at once.
	batchSize = 16
	// With more than mostForTriples covariates, a product of three is tried only once one of two has entered.
	mostForTriples = 8
	// mostWidth bounds the columns that selection adds. The absorbed factor's levels do not count.
	mostWidth = 512
	// freeShare of the rows is always left to the residuals.
	freeShare = 0.2
)

// Select adds, by forward selection, the interactions that the responses depend
// on. The responses come in sets, whose columns are tested together, and set j,
// from 1, is tested at 1/j² of the level.
//
// The first candidates are the products of two or three covariates, and each number's
// bins. A term that enters makes candidates of its products with one more
// covariate, and of its next degrees. It reports whether any entered.
func (m *Model) Select(responses ...[][]float64) (entered bool) {
	untried := slices.Clone(m.candidates)
	for round := 0; round < mostRounds && len(untried) > 0; round++ {
		before := len(m.terms)
		if untried = m.selectOnce(untried, responses); len(m.terms) == before {
			break
		}
		m.refit()
		entered = true
	}
	return entered
}

// selectOnce takes the candidates from the strongest down. Each must still pass
// once those before it are swept out of the residuals. It returns the candidates
// for the next round: the new ones, and those that passed only the first time.
func (m *Model) selectOnce(candidates []term, responses [][][]float64) (next []term) {
	s := screen{model: m, level: min(entryLevel, falseEntries/float64(len(m.candidates))), free: float64(m.rows - m.rank)}
	residuals := m.Residuals(slices.Concat(responses...)...)
	for _, set := range responses {
		s.residuals, residuals = append(s.residuals, residuals[:len(set)]), residuals[len(set):]
	}
	var passed []trial
	for batch := range slices.Chunk(candidates, batchSize) {
		for i, column := range m.newParts(batch...) {
			if tried := s.try(batch[i], column); tried.p <= s.level {
				passed = append(passed, tried)
			}
		}
	}
	slices.SortStableFunc(passed, func(a, b trial) int { return cmp.Or(cmp.Compare(a.p, b.p), cmp.Compare(b.f, a.f)) })
	for _, first := range passed {
		column := m.newParts(first.term)[0]
		again := s.try(first.term, column)
		if again.p > s.level || !m.hasRoom(first.term) {
			next = append(next, first.term)
			continue
		}
		for _, r := range slices.Concat(s.residuals...) {
			column.remove(r)
		}
		s.free -= again.df
		next = append(next, m.enter(first.term)...)
	}
	return next
}

// A screen tests terms against the residuals of a model.
type screen struct {
	model       *Model
	residuals   [][][]float64
	level, free float64
}

// A trial is a term's F test: its least weighted p-value, and its largest F.
type trial struct {
	term     term
	p, f, df float64
}

// newParts evaluates terms. From a product of numbers it takes what the regression already
// spans, which may be nearly all of it: the rest would then pass unseen.
func (m *Model) newParts(terms ...term) (columns []blockColumn) {
	var products [][]float64
	for _, t := range terms {
		if columns = append(columns, m.evaluate(t)); m.cellCount(t, -1) == 1 {
			products = append(products, columns[len(columns)-1].values)
		}
	}
	for i, residuals := range m.Residuals(products...) {
		copy(products[i], residuals)
	}
	return columns
}

// try normalises the term's column.
func (s *screen) try(t term, column blockColumn) trial {
	result, weight := trial{term: t, p: 1, df: float64(column.normalize())}, 1.0
	for i, p := range t {
		// The term without a factor spans one level's worth of the term with it.
		if v := s.model.variables[p.variable]; v.curve == nil && s.model.includes(slices.Delete(slices.Clone(t), i, i+1)) {
			result.df *= 1 - 1/float64(v.levels)
		}
	}
	if len(t) == 1 {
		weight = binsWeight
	}
	left := s.free - result.df
	if result.df == 0 || left < freeShare*float64(s.model.rows) {
		return result
	}
	for j, set := range s.residuals {
		share, count := explainedShare(column, set)
		if excess := share*s.free - result.df; excess > leastBias*math.Sqrt(float64(s.model.rows)) {
			p := mathext.RegIncBeta(count*left/2, count*result.df/2, 1-share)
			result.p = min(result.p, p*float64((j+1)*(j+1))/weight)
			result.f = max(result.f, share/result.df)
		}
	}
	return result
}

// explainedShare is the mean share of the residuals' squares that lies along the
// column, over the count of them that are not zero.
func explainedShare(column blockColumn, residuals [][]float64) (share, count float64) {
	for _, r := range residuals {
		if total := floats.Dot(r, r); total > 0 {
			along := column.dots(r)
			share += floats.Dot(along, along) / total
			count++
		}
	}
	return math.Min(1, share/max(1, count)), count
}

// includes reports whether the model has a term. The empty term is the intercept.
func (m *Model) includes(t term) bool {
	return len(t) == 0 || slices.ContainsFunc(m.terms, func(other term) bool { return slices.Equal(t, other) })
}

func (m *Model) hasRoom(t term) bool {
	terms := append(slices.Clone(m.terms), t)
	absorbed := m.absorbedFactor(terms)
	selected := slices.DeleteFunc(terms, func(t term) bool { return len(t) == 1 })
	return m.width(selected, absorbed) <= mostWidth
}

// enter adds a term, and returns the candidates that it brings.
func (m *Model) enter(t term) []term {
	m.terms = append(m.terms, t)
	m.candidates = slices.DeleteFunc(m.candidates, func(other term) bool { return slices.Equal(t, other) })
	before := len(m.candidates)
	for i, v := range m.variables {
		if !v.binned && !t.has(i) {
			m.propose(t.times(power{i, 1}))
		}
	}
	for i := range t {
		// A symmetric curve has only every other degree.
		for step := 1; step <= 2; step++ {
			higher := slices.Clone(t)
			higher[i].degree += step
			m.propose(higher)
		}
	}
	return m.candidates[before:]
}

// proposeProducts proposes a variable's products with one before it, with or without
// their squares, and with two. Such a term may matter although none of its parts does.
func (m *Model) proposeProducts(last int, triples bool) {
	for second, v := range m.variables[:last] {
		if v.binned {
			continue
		}
		for degrees := range 4 {
			m.propose(term{{second, 1 + degrees%2}, {last, 1 + degrees/2}})
		}
		for first, v := range m.variables[:second] {
			if triples && !v.binned {
				m.propose(term{{first, 1}, {second, 1}, {last, 1}})
			}
		}
	}
}

// propose makes a term a candidate, if it is new, its degrees exist and it has no more cells than rows.
func (m *Model) propose(t term) {
	key := fmt.Sprint(t)
	beyond := func(p power) bool { return p.degree > max(1, len(m.variables[p.variable].curve)) }
	if !m.seen[key] && !slices.ContainsFunc(t, beyond) && m.cellCount(t, -1) <= m.rows {
		m.seen[key], m.candidates = true, append(m.candidates, t)
	}
}
