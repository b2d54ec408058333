package scaleway

import (
	"regexp"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

const (
	// LabelPrefix starts the keys that Scaleway makes of tags, and its own labels.
	LabelPrefix          = "k8s.scaleway.com/"
	excludeFromBalancers = "node.kubernetes.io/exclude-from-external-load-balancers"
	taintTag, bareKeyTag = "taint=", "noprefix="
)

var separators = regexp.MustCompile(`[=: ]+`)

// FromTags returns the labels and taints that Scaleway makes of the tags of a pool or a server. Like Scaleway, it skips what is invalid.
func FromTags(tags []string) (labels map[string]string, taints []kubemeta.Taint) {
	labels = map[string]string{}
	for _, tag := range tags {
		if text, isTaint := strings.CutPrefix(tag, taintTag); isTaint {
			// The effect follows the last colon. Scaleway's cloud controller manager drops any other colon.
			parts := strings.Split(text, ":")
			pair, effect := strings.Join(parts[:len(parts)-1], ""), parts[len(parts)-1]
			if key, value, ok := parsePair(pair); ok && kubemeta.CheckEffect(effect) == nil {
				taints = append(taints, kubemeta.Taint{Key: key, Value: value, Effect: effect})
			}
		} else if tag == excludeFromBalancers {
			labels[tag] = "managed-by-scaleway-ccm"
		} else if key, value, ok := parsePair(tag); ok {
			labels[key] = value
		}
	}
	return labels, taints
}

func parsePair(text string) (key, value string, ok bool) {
	text, bare := strings.CutPrefix(text, bareKeyTag)
	parts := append(separators.Split(text, 3), "")
	key, value = parts[0], parts[1]
	if !bare {
		key = LabelPrefix + key
	}
	return key, value, kubemeta.CheckKey(key) == nil && kubemeta.CheckValue(value) == nil
}

// IsDirective reports a tag that is written in a form whose only purpose is to set a label or a taint.
func IsDirective(tag string) bool {
	return strings.HasPrefix(tag, taintTag) || strings.HasPrefix(tag, bareKeyTag) || tag == excludeFromBalancers
}
