package ownership

import (
	"slices"
	"strings"
)

// Scaleway copies each tag to the labels of Nodes, unless its key has a slash. Monitoring often copies those labels on, and starts
// new series whenever one changes. So the marks that change during an operation have a slash. Releases 0.1 and 0.2 wrote them without.
const workPrefix = Prefix + "work/"

const (
	// TurnKey holds a claim to the turn of a kops control plane.
	TurnKey = Prefix + "turn"
	// SelfKey holds the ID or the name of the object that it was written on. On a copy, that is another's.
	SelfKey = Prefix + "self"
)

var workKeys = []string{startKey, surgeKey, stopKey, statusKey, activityKey, courseKey, targetKey, sharesKey, RunKey, TurnKey, SelfKey}

// Tag writes one mark as a tag.
func Tag(key, value string) string {
	if slices.Contains(workKeys, key) {
		key = workPrefix + strings.TrimPrefix(key, Prefix)
	}
	return key + "=" + value
}

// markKey undoes what Tag does to a key.
func markKey(tagKey string) string {
	if name, isWork := strings.CutPrefix(tagKey, workPrefix); isWork {
		return Prefix + name
	}
	return tagKey
}

// LabelsIn returns the marks among tags, by their keys.
func LabelsIn(tags []string) map[string]string {
	labels := map[string]string{}
	for _, tag := range tags {
		if key, value, _ := strings.Cut(tag, "="); Reserved(key) {
			labels[markKey(key)] = value
		}
	}
	return labels
}

// HasWorkTags reports an object on which a release after 0.2 has been at work.
func HasWorkTags(tags []string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, workPrefix) })
}
