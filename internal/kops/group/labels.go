package group

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// labelPrefix makes the cloud controller manager copy a tag to the Node verbatim.
const labelPrefix = "noprefix="

// JoinLabels gives the server tags for the two arguments.
func JoinLabels(tags []string, labels map[string]string) []string {
	all := slices.Clone(tags)
	for key, value := range labels {
		all = append(all, labelPrefix+key+"="+value)
	}
	return kops.UserTags(all)
}

// SplitLabels undoes JoinLabels. A tag in asTags stays a tag even if it spells a label.
func SplitLabels(all, asTags []string) (tags []string, labels map[string]string) {
	labels = map[string]string{}
	for _, tag := range all {
		label, prefixed := strings.CutPrefix(tag, labelPrefix)
		key, value, paired := strings.Cut(label, "=")
		_, repeated := labels[key]
		valid := prefixed && paired && kubemeta.CheckKey(key) == nil && kubemeta.CheckValue(value) == nil && !ownership.Reserved(key)
		if valid && !repeated && !slices.Contains(asTags, tag) {
			labels[key] = value
		} else {
			tags = append(tags, tag)
		}
	}
	return tags, labels
}

// NotKopsLabel refuses a label whose tag would pass for one of kops's.
func NotKopsLabel(key string) error { return kops.NotKopsTag(labelPrefix + key + "=") }
