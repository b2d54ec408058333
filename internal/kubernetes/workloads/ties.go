package workloads

// This file finds what ties a pod or a volume to one Node.

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

func toleratesCordon(pod *corev1.Pod) bool {
	cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, cordon, true)
}

// isPinnedByName looks for a client that owns spec.nodeName. A scheduler's binding leaves the field with no owner.
// So does a mutating webhook, whose choice of a Node therefore goes unseen. The PodScheduled condition
// cannot tell, since the kubelet sets it on every pod.
func isPinnedByName(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && slices.ContainsFunc(pod.ManagedFields, ownsNodeName)
}

func ownsNodeName(entry metav1.ManagedFieldsEntry) bool {
	if entry.FieldsV1 == nil || entry.Subresource != "" {
		return false
	}
	// The search spares nearly every pod the parsing.
	fields := entry.FieldsV1.GetRawBytes()
	if !bytes.Contains(fields, []byte("nodeName")) {
		return false
	}
	var owned struct {
		Spec struct {
			NodeName *struct{} `json:"f:nodeName"`
		} `json:"f:spec"`
	}
	err := json.Unmarshal(fields, &owned)
	return err == nil && owned.Spec.NodeName != nil
}

func ephemeralClaimsOf(pod *corev1.Pod) []Claim {
	var claims []Claim
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil {
			claims = append(claims, Claim{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, volume)})
		}
	}
	return claims
}

func hostPathsOf(spec *corev1.PodSpec) []string {
	holdsNoData := []corev1.HostPathType{corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev}
	var paths []string
	for _, volume := range spec.Volumes {
		if volume.HostPath == nil || slices.Contains(holdsNoData, pick.Value(volume.HostPath.Type)) {
			continue
		}
		writes := func(container corev1.Container) bool {
			return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name && !mount.ReadOnly })
		}
		if slices.ContainsFunc(spec.Containers, writes) || slices.ContainsFunc(spec.InitContainers, writes) {
			paths = append(paths, volume.HostPath.Path)
		}
	}
	return paths
}

// TiedTo returns the only Node on which the volume can ever be used, or nothing. Storage drivers name Nodes by labels
// of their own, so any label counts that no other Node shares, unless it is a zone or a region.
// A hostPath volume with no affinity is tied to no Node, although it is Local.
func (c *Cluster) TiedTo(volume Volume) (node string) {
	if !everyTermHas(volume.Affinity, mayNameNodes) {
		return ""
	}
	reached := c.nodesMatching(volume.Affinity.NodeSelectorTerms...)
	if len(reached) != 1 {
		return ""
	}
	only := reached[0]
	for _, term := range volume.Affinity.NodeSelectorTerms {
		if slices.ContainsFunc(term.MatchFields, namesNodes) {
			return only.Name
		}
		for _, requirement := range term.MatchExpressions {
			if c.singlesOut(requirement, only) {
				return only.Name
			}
		}
	}
	return ""
}

// singlesOut reports a requirement that only this Node meets, and that a new Node beside it would not.
func (c *Cluster) singlesOut(requirement corev1.NodeSelectorRequirement, node *Node) bool {
	value := node.Labels[requirement.Key]
	isPlace := value == zoneOf(node.Labels) || value == node.Labels[corev1.LabelTopologyRegion]
	if isPlace || !mayNameNodes(requirement) {
		return false
	}
	matching := c.nodesMatching(corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}})
	return slices.Equal(matching, []*Node{node})
}

func (c *Cluster) nodesMatching(terms ...corev1.NodeSelectorTerm) []*Node {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms})
	var matching []*Node
	var candidate corev1.Node
	for i := range c.Nodes {
		candidate.Name, candidate.Labels = c.Nodes[i].Name, c.Nodes[i].Labels
		if matches, _ := selector.Match(&candidate); matches {
			matching = append(matching, &c.Nodes[i])
		}
	}
	return matching
}

// everyTermHas reports an affinity that no Node can meet without meeting such a requirement.
func everyTermHas(affinity *corev1.NodeSelector, such func(corev1.NodeSelectorRequirement) bool) bool {
	terms := pick.Value(affinity).NodeSelectorTerms
	for _, term := range terms {
		if !slices.ContainsFunc(term.MatchExpressions, such) && !slices.ContainsFunc(term.MatchFields, such) {
			return false
		}
	}
	return len(terms) > 0
}

func namesNodes(requirement corev1.NodeSelectorRequirement) bool {
	isName := requirement.Key == corev1.LabelHostname || requirement.Key == metav1.ObjectNameField
	return isName && requirement.Operator == corev1.NodeSelectorOpIn
}

// mayNameNodes rules out the keys that plainly name a zone or a region.
func mayNameNodes(requirement corev1.NodeSelectorRequirement) bool {
	key := strings.ToLower(requirement.Key)
	isPlace := strings.HasSuffix(key, "zone") || strings.HasSuffix(key, "region")
	return !isPlace && requirement.Operator == corev1.NodeSelectorOpIn
}
