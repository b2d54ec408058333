package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

const suggestions = 3

// Nearest gives up to three candidates that are spelled most like the name,
// the closest first. Case, and dashes against underscores, make no difference.
func Nearest(name string, candidates []string) []string {
	name = scaleway.InstanceType(strings.TrimSpace(name))
	likeness := make(map[string]float64, len(candidates))
	for _, candidate := range candidates {
		// Match favours a common prefix, which is the type's family.
		likeness[candidate] = levenshtein.Match(name, scaleway.InstanceType(candidate), levenshtein.NewParams().BonusThreshold(0))
		// Levenshtein counts two swapped letters as two slips.
		if slices.Equal(lettersOf(name), lettersOf(scaleway.InstanceType(candidate))) {
			likeness[candidate]++
		}
	}
	sorted := slices.Compact(slices.SortedFunc(slices.Values(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(likeness[b], likeness[a]), cmp.Compare(a, b))
	}))
	return sorted[:min(len(sorted), suggestions)]
}

func lettersOf(name string) []byte { return slices.Sorted(slices.Values([]byte(name))) }
