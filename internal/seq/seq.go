// Package seq makes and applies lists of positions, such as rows of a table or axes of a tensor.
package seq

import "math"

// UpTo is 0, 1, …, n−1.
func UpTo(n int) []int { return From(0, n) }

// From is n numbers, counting from first.
func From(first, n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}

// Pick is the values at these positions, in that order.
func Pick[T any](values []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = values[at]
	}
	return picked
}

// Spread is at most so many of the positions up to n, spread evenly but out of step with any regular order.
func Spread(n, most int) []int {
	if n <= most {
		return UpTo(n)
	}
	kept := make([]int, most)
	for i := range kept {
		from, to := i*n/most, (i+1)*n/most
		_, along := math.Modf(float64(i) * math.Phi)
		kept[i] = from + int(along*float64(to-from))
	}
	return kept
}

// Thin is the values at the positions that [Spread] gives.
func Thin[T any](values []T, most int) []T { return Pick(values, Spread(len(values), most)) }
