package ownership

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// knownKeys are those of every mark that this release or an earlier one has written, on any kind of object.
// A write clears the ones that it does not set, so a retired key stays in the list.
var knownKeys = []string{
	ownerKey, creatingKey, startKey, surgeKey, stopKey, statusKey, activityKey, courseKey, targetKey, sharesKey,
	generationKey, fallbackKey, repairKey, keptKey, networkKey, inputsKey, RunKey, SelfKey,
	// Kapsule
	Prefix + "name", Prefix + "outdated",
	// kops
	Prefix + "user-data", Prefix + "floor", Prefix + "leaving", Prefix + "server", Prefix + "server-id",
	Prefix + "destroy", TurnKey, Prefix + "volume-id", Prefix + "peer", Prefix + "awaits",
	// Exoscale
	Prefix + "changing", Prefix + "draining", Prefix + "min-available", Prefix + "version",
}

// UntilPrefix starts the keys of Exoscale's labels that end with a time.
const UntilPrefix = Prefix + "until-"

// Unknown reports a tag, label key or taint key that a later release must have written. Every write keeps it.
func Unknown(text string) bool {
	key, _, _ := strings.Cut(text, "=")
	return Reserved(key) && !slices.Contains(knownKeys, markKey(key)) && !strings.HasPrefix(key, UntilPrefix)
}

// UnknownTags gives the tags that are Unknown.
func UnknownTags(tags []string) []string { return pick.Where(tags, Unknown) }

// UnknownEntries gives the labels or taints whose keys are Unknown, in a map that is never nil.
func UnknownEntries[Value any](entries map[string]Value) map[string]Value {
	unknown := map[string]Value{}
	maps.Copy(unknown, entries)
	maps.DeleteFunc(unknown, func(key string, _ Value) bool { return !Unknown(key) })
	return unknown
}
