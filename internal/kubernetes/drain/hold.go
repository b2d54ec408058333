package drain

import (
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Held implements rollout.Pods.
func (p *Pool) Held() error {
	if p.mirror == nil {
		return nil
	}
	if hold := findHold(p.cluster, p.mirror.Holds(), p.seen, p.goal); hold != nil {
		hold.Detail += "\n\nNothing more is evicted or deleted, and any Node that was being drained takes pods again."
		return rollout.Held{Problem: *hold}
	}
	return nil
}

// findHold returns nil unless the annotation stops this work. It stops neither a destroy, nor going back.
func findHold(cluster *kubenodes.Cluster, holds kubeapi.Holds, seen rollout.Observation, goal scaling.Goal) *problem.Problem {
	if goal.Cause == scaling.Teardown || goal.Retreats() || scaling.GoesBack(seen.Members, seen.Progress) {
		return nil
	}
	reason, kind, name := holds.Cluster, "namespace", "kube-system"
	for _, node := range cluster.Index(holds.Nodes).Of(seen.Members...) {
		if reason == "" {
			reason, kind, name = node.Hold, "node", node.Name
		}
	}
	if reason == "" {
		return nil
	}
	return new(problem.Errorf("", "Changes to the Nodes of "+cluster.What+" are on hold",
		"The %s %s has the annotation %s: %.200q. To go on, run `kubectl annotate %[1]s %[2]s %[3]s-` and apply again. "+
			"Going back to the earlier configuration is allowed meanwhile.", kind, name, kubeapi.HoldAnnotation, reason))
}
