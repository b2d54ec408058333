// Package pick selects from slices without changing them, so it is safe on shared lists.
package pick

import "slices"

// Where copies the items that pass.
func Where[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) })
}

// First gives the first item that passes, or nil.
func First[T any](items []*T, passes func(*T) bool) *T {
	if i := slices.IndexFunc(items, passes); i >= 0 {
		return items[i]
	}
	return nil
}

// Count is the number of items that pass.
func Count[T any](items []T, passes func(T) bool) (n int) {
	for _, item := range items {
		if passes(item) {
			n++
		}
	}
	return n
}

// Value gives what the pointer points to, or the zero value for nil.
func Value[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// FirstValue is First for values. It returns the zero value if none passes.
func FirstValue[T any](items []T, keep func(T) bool) (found T) {
	if i := slices.IndexFunc(items, keep); i >= 0 {
		found = items[i]
	}
	return found
}
