package kapsule

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const (
	// scalewayPrefix goes before the key of every tag that does not start with noprefix=.
	scalewayPrefix = "k8s.scaleway.com/"
	markPrefix     = "kubepool-"

	// This tag is the only one that becomes a label with a value of Scaleway's choosing.
	excludeFromBalancersTag   = "node.kubernetes.io/exclude-from-external-load-balancers"
	excludeFromBalancersValue = "managed-by-scaleway-ccm"
)

// tagSeparators are what Scaleway's cloud controller manager accepts between a key and its value.
var tagSeparators = regexp.MustCompile(`[ :=]+`)

// ConvertTags turns every pool's tags into native labels and taints, as Scaleway will on 28 February 2027.
// Tags that a pool gets afterwards set no labels or taints.
func (k *Kapsule) ConvertTags() {
	defer k.cloud.Lock()()
	k.tagsConverted = true
	for _, p := range k.pools.All() {
		k.convertTags(p)
	}
}

func (k *Kapsule) convertTags(p *pool) {
	modes := k.world.Modes
	labels := map[string]string{}
	var taints []Taint
	var remaining []string
	for _, tag := range p.Tags {
		converted := false
		taint, isTaint := taintOf(tag)
		key, value, isLabel := labelOf(tag)
		switch {
		case strings.HasPrefix(tag, markPrefix) && modes.ConvertedMarks == core.Off:
		case isTaint:
			taints = withTaint(taints, taint)
			converted = true
		case isLabel:
			labels[key] = value
			converted = true
		}
		if !converted || modes.ConvertedTags == core.TagsKeep {
			remaining = append(remaining, tag)
		}
	}
	// The native fields go in last, so that they win over a tag with the same key.
	maps.Copy(labels, p.Labels)
	for _, native := range p.Taints {
		taints = withTaint(taints, native)
	}
	slices.SortStableFunc(taints, func(a, b Taint) int { return strings.Compare(a.Key, b.Key) })
	p.Tags, p.Labels, p.Taints = remaining, labels, taints
	p.UpdatedAt = k.world.Stamp()
}

// ReadTags returns the labels and taints that Scaleway's cloud controller manager makes of a server's tags.
func ReadTags(tags []string) (map[string]string, []Taint) {
	labels := map[string]string{}
	var taints []Taint
	for _, tag := range tags {
		taint, isTaint := taintOf(tag)
		key, value, isLabel := labelOf(tag)
		switch {
		case isTaint:
			taints = withTaint(taints, taint)
		case isLabel:
			labels[key] = value
		}
	}
	return labels, taints
}

// withTaint adds a taint in place of any with the same key and effect.
func withTaint(taints []Taint, added Taint) []Taint {
	others := slices.DeleteFunc(taints, func(t Taint) bool { return t.Key == added.Key && t.Effect == added.Effect })
	return append(others, added)
}

// labelOf reads a tag such as a=b or noprefix=a=b.
func labelOf(tag string) (key, value string, ok bool) {
	switch {
	case tag == excludeFromBalancersTag:
		return tag, excludeFromBalancersValue, true
	case strings.HasPrefix(tag, "taint="):
		return "", "", false
	default:
		return pairOf(tag)
	}
}

// taintOf reads a tag such as taint=a=b:NoSchedule or taint=noprefix=a=b:NoSchedule.
func taintOf(tag string) (Taint, bool) {
	text, isTaint := strings.CutPrefix(tag, "taint=")
	colon := strings.LastIndex(text, ":")
	if !isTaint || colon < 0 || !slices.Contains(taintEffects, text[colon+1:]) {
		return Taint{}, false
	}
	// The cloud controller manager drops the other colons, and does not take them as separators.
	key, value, ok := pairOf(strings.ReplaceAll(text[:colon], ":", ""))
	return Taint{key, value, text[colon+1:]}, ok
}

// pairOf reads a key and an optional value, ignores whatever follows them, and reports whether Kubernetes allows both.
func pairOf(text string) (key, value string, ok bool) {
	text, unprefixed := strings.CutPrefix(text, "noprefix=")
	parts := tagSeparators.Split(text, -1)
	key = parts[0]
	if !unprefixed {
		key = scalewayPrefix + key
	}
	if len(parts) > 1 {
		value = parts[1]
	}
	return key, value, checkPair("tags", key, value) == nil
}
