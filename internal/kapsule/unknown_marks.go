package kapsule

import (
	"maps"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// unknownMarks are those that a later release has put on a pool. Every write to that pool sends them back.
type unknownMarks struct {
	tags                  []string
	labels                map[string]string
	taints, startupTaints []*k8s.CoreV1Taint
}

func unknownMarksOf(p *k8s.Pool) unknownMarks {
	isUnknown := func(taint *k8s.CoreV1Taint) bool { return ownership.Unknown(taint.Key) }
	unknown := unknownMarks{
		tags: ownership.UnknownTags(p.Tags), labels: ownership.UnknownEntries(p.Labels),
		taints: pick.Where(p.Taints, isUnknown), startupTaints: pick.Where(p.StartupTaints, isUnknown),
	}
	if ownership.FromTags(p.Tags).Owner != "" {
		return unknown
	}
	// Scaleway's conversion may have moved the tags into the labels. See marksOf.
	converted := ownership.UnknownEntries(markLabels(p.Labels))
	for _, key := range slices.Sorted(maps.Keys(converted)) {
		if tag := key + "=" + converted[key]; !slices.Contains(unknown.tags, tag) {
			unknown.tags = append(unknown.tags, tag)
		}
	}
	return unknown
}

// allTags gives the whole list of tags to write to the pool.
func (p *Pool) allTags(user []string, marks ownership.Marks) *[]string {
	tags := slices.Concat(user, marks.Tags(), p.unknown.tags)
	// During a pause, and with the manual strategy, the state names the new pool while the old one is still there.
	if marks.Progress != nil || marks.Kept || p.needsProof {
		tags = append(tags, ownership.Tag(ownership.SelfKey, p.ID))
	}
	return &tags
}
