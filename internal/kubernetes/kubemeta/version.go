package kubemeta

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Minor returns 1.35 for 1.35.3 or v1.35.3. It returns a text that is no version unchanged.
func Minor(text string) string {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return text
	}
	return fmt.Sprintf("%d.%d", parsed.Major(), parsed.Minor())
}

// OlderMinor reports whether a has an earlier minor version than b. It is false if either is no version.
func OlderMinor(a, b string) bool {
	first, errFirst := version.ParseGeneric(Minor(a))
	second, errSecond := version.ParseGeneric(Minor(b))
	return errFirst == nil && errSecond == nil && first.LessThan(second)
}
