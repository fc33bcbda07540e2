// Package seq makes and applies lists of positions, such as rows of a table or axes of a tensor.
package seq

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
