package workloads

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Obstacle says why a pod cannot run on the configured machine, and what to do about it.
type Obstacle struct {
	Pod    *Pod
	Reason string
}

func (c *Cluster) obstacle(pod *Pod, next *host, before *Node) Obstacle {
	found := Obstacle{Pod: pod}
	switch c.barredBy(pod, next.node) {
	case taintRule:
		taint, _ := untolerated(pod, next.node.Spec.Taints, keepsPodsOut)
		found.Reason = fmt.Sprintf("does not tolerate the taint %s. Add a toleration, or remove the taint", taint.ToString())
	case selectorRule:
		found.Reason = "has a node selector or required node affinity that " + whichLabels(pod, next.node, before) + ". Change it first"
	case volumeRule:
		claim := c.unreachableClaim(pod, next.node)
		found.Reason = fmt.Sprintf("has the volume %s (claim %s), which is tied to another zone or to one Node. Move its data first",
			c.Volumes[*claim].Name, claim.Name)
	case noRule:
		found.Reason = fmt.Sprintf("requests more %s than an empty Node has beside its DaemonSets. Choose a larger type, or lower the request",
			next.free.lacks(&pod.Requests))
	}
	return found
}

// whichLabels finds the label of its present Node that a pod would miss.
func whichLabels(pod *Pod, next *corev1.Node, before *Node) string {
	var needed []string
	for _, key := range slices.Sorted(maps.Keys(pick.Value(before).Labels)) {
		restored := next.DeepCopy()
		restored.Labels[key] = before.Labels[key]
		if matches, _ := pod.Affinity.Match(restored); matches {
			needed = append(needed, key+"="+before.Labels[key])
		}
	}
	if len(needed) == 0 {
		return "the labels will not match"
	}
	return "needs the label " + strings.Join(needed, " or ") + ", which will be gone"
}
