package exoscale

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// One page of Exoscale's documentation says that a label's value has no dot, and does not begin with a digit. Such a
// value of ours is sent after escapePrefix, with "_" for each dot. That is a stored format. Releases 0.1 and 0.2 sent it as it is.
const escapePrefix = "v_"

// labelSet holds a pool's labels, with our marks as the rest of the provider spells them.
type labelSet map[string]string

func (l labelSet) MarshalJSON() ([]byte, error) {
	return json.Marshal(mapMarks(l, func(value string) string {
		if strings.IndexFunc(value, unicode.IsDigit) != 0 && !strings.Contains(value, ".") {
			return value
		}
		return escapePrefix + strings.ReplaceAll(value, ".", "_")
	}))
}

func (l *labelSet) UnmarshalJSON(raw []byte) error {
	var sent map[string]string
	err := json.Unmarshal(raw, &sent)
	*l = Unescaped(sent)
	return err
}

// Unescaped reads a pool's labels as the API gives them.
func Unescaped(labels map[string]string) map[string]string {
	return mapMarks(labels, func(value string) string {
		if escaped, is := strings.CutPrefix(value, escapePrefix); is {
			return strings.ReplaceAll(escaped, "_", ".")
		}
		return value
	})
}

func mapMarks(labels map[string]string, change func(string) string) map[string]string {
	changed := make(map[string]string, len(labels))
	for key, value := range labels {
		if ownership.Reserved(key) && !ownership.Unknown(key) {
			value = change(value)
		}
		changed[key] = value
	}
	return changed
}
