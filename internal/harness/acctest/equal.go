package acctest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Equal fails unless got and want, which must have one type, are equal. An empty slice or map equals a nil one.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !cmp.Equal(got, want, cmpopts.EquateEmpty()) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
