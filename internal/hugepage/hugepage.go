// Package hugepage asks the system for huge pages, which spare a large array most of its page faults.
package hugepage

import "unsafe"

// least is the fewest bytes that are sure to hold a huge page.
const least = 4 << 20

// Make is make([]T, n), in huge pages if it is large.
func Make[T any](n int) []T {
	values := make([]T, n)
	Advise(values)
	return values
}

// Advise asks for huge pages wherever the values have not been touched yet.
func Advise[T any](values []T) {
	if size := len(values) * int(unsafe.Sizeof(*new(T))); size >= least {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
}
