package sizing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// aftermath is a cluster that has lost some Nodes, once the scheduler has done what it can.
type aftermath struct {
	layout *workloads.Layout
	// survivors are the Nodes that were offered to the pods, and left are the pods that none took.
	survivors []string
	left      []*workloads.Pod
	// zone is empty unless a whole one was lost.
	zone string
}

// lose removes Nodes, and scatters the pods of those that are among the hosts over the other hosts.
// Nobody chooses the order in which pods come back, so the hardest come last.
func lose(before *workloads.Layout, lost, hosts []string) aftermath {
	after, isLost := aftermath{layout: before.Clone()}, workloads.Names{}
	for _, name := range lost {
		isLost[name] = true
		after.layout.RemoveNode(name)
	}
	var displaced []*workloads.Pod
	for _, name := range hosts {
		if isLost[name] {
			displaced = append(displaced, pick.Where(before.PodsOn(name), func(pod *workloads.Pod) bool { return !pod.BelongsToNode() })...)
		} else {
			after.survivors = append(after.survivors, name)
		}
	}
	displaced = hardestFirst(displaced)
	slices.Reverse(displaced)
	after.left = after.layout.Scatter(displaced, after.survivors)
	return after
}

// loseZone also takes the Nodes with no zone label, which may be in that zone.
func loseZone(before *workloads.Layout, zone string, hosts []string) aftermath {
	after := lose(before, namesOf(pick.Where(before.Nodes(), func(node workloads.Node) bool { return node.Zone() == zone || node.Zone() == "" })), hosts)
	after.zone = zone
	return after
}

func namesOf(nodes []workloads.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// survives returns a pod that a loss leaves with no Node, though more Nodes would save it. The pool's pods must stay on the pool:
// if two pools counted on each other's room, following the advice for both would leave neither any.
func (p *pool) survives(s *shape, layout *workloads.Layout, pool, worthLosing []string) *misfit {
	if p.Survive == NoLoss {
		return nil
	}
	if p.Survive == ZoneLoss {
		for _, zone := range p.zones {
			if unfit := loseZone(layout, zone, pool).avoidableMisfit(s); unfit != nil {
				return unfit
			}
		}
	}
	for _, name := range worthLosing {
		if unfit := lose(layout, []string{name}, pool).avoidableMisfit(s); unfit != nil {
			return unfit
		}
	}
	return nil
}

func (a aftermath) avoidableMisfit(s *shape) *misfit {
	for _, pod := range a.left {
		if a.isAvoidable(s, pod) {
			return explain(a.layout, pod, a.survivors)
		}
	}
	return nil
}

// isAvoidable reports whether a larger pool would have had a place for the pod.
func (a aftermath) isAvoidable(s *shape, pod *workloads.Pod) bool {
	// A pod that must be beside another finds room there once all Nodes are emptier.
	needsPartner := workloads.Refusal{Rule: workloads.PodAffinityRule, Subject: corev1.LabelHostname}
	return slices.ContainsFunc(s.next, func(next workloads.NextNode) bool {
		if a.zone != "" && next.Node.Zone() == a.zone {
			return false
		}
		grown := a.layout.Clone()
		grown.AddNode(next.Node, nil)
		refusal := grown.Refusal(pod, next.Node.Name)
		return refusal.Rule == workloads.NoRule || refusal == needsPartner
	})
}
