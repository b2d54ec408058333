// Package kubemeta holds Kubernetes' rules for node labels and taints.
package kubemeta

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The taint effects.
const (
	NoSchedule       = "NoSchedule"
	PreferNoSchedule = "PreferNoSchedule"
	NoExecute        = "NoExecute"
)

// Taint is a node taint.
type Taint struct {
	Key, Value, Effect string
}

// SameSlot reports whether two taints have the same key and effect, of which a node holds only one.
func (t Taint) SameSlot(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

// MergeTaints returns the sorted taints that a node holds after being given each list in turn.
func MergeTaints(lists ...[]Taint) []Taint {
	var merged []Taint
	for _, taint := range slices.Concat(lists...) {
		merged = append(slices.DeleteFunc(merged, taint.SameSlot), taint)
	}
	return SortedTaints(merged)
}

// SortedTaints gives taints in one order, so that two sets can be compared.
func SortedTaints(taints []Taint) []Taint {
	return slices.Compact(slices.SortedFunc(slices.Values(taints), func(a, b Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Value, b.Value))
	}))
}

// CheckKey explains a bad label or taint key.
func CheckKey(key string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf(`%q is not a Kubernetes key; use up to 63 letters, digits, "-", "_" and ".", starting and ending with a letter or digit, after an optional prefix like "example.com/"`, key)
	}
	return nil
}

// CheckValue explains a bad label or taint value. Empty is valid.
func CheckValue(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf(`%q is not a Kubernetes label value; use up to 63 letters, digits, "-", "_" and ".", starting and ending with a letter or digit`, value)
	}
	return nil
}

// CheckEffect explains a bad taint effect.
func CheckEffect(effect string) error {
	if effect != NoSchedule && effect != PreferNoSchedule && effect != NoExecute {
		return fmt.Errorf("%q is not a taint effect; use %s, %s or %s", effect, NoSchedule, PreferNoSchedule, NoExecute)
	}
	return nil
}
