package drain

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
)

// Tell implements rollout.Pods. An Event goes on the Node of a member that it is about, or else on another of the pool's.
func (p *Pool) Tell(ctx context.Context, event rollout.Event) {
	tflog.Info(ctx, event.Message)
	if node := p.nodes.NodeFor(event.About); node != "" && p.records(ctx) {
		p.recorder.OnNode(node, kubeapi.Event{Reason: event.Reason, Message: event.Message, Warning: event.Warning})
	}
}

// tellOfPod says why a pod has been moved. how is "Evicted" or "Restarted".
func (p *Pool) tellOfPod(ctx context.Context, pod *workloads.Pod, how string, step moves.Step) {
	doing := "moving"
	switch {
	case step.Canary:
		doing = "moving the canary,"
	case step.RoomFor != (workloads.Workload{}):
		doing = fmt.Sprintf("making room for %s by moving", step.RoomFor)
	}
	message := fmt.Sprintf("%s: %s pod %s off Node %s", p.cluster.What, doing, pod, pod.Node)
	tflog.Info(ctx, message)
	if p.records(ctx) {
		p.recorder.OnPod(pod, kubeapi.Event{Reason: how, Message: message})
	}
}

// records reports whether Events can be written. Work that needs no Kubernetes does not contact it for their sake.
func (p *Pool) records(ctx context.Context) bool {
	if client := p.cluster.Client(); p.recorder == nil && client != nil && p.cluster.Reached() {
		p.recorder = client.NewRecorder(ctx)
	}
	return p.recorder != nil
}
