package kubenodes

import (
	"context"
	"errors"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// moveSinglesOff moves the one-replica Deployments that have room elsewhere. The
// Nodes stay in their load balancers meanwhile, since those pods still serve.
func (p *Pool) moveSinglesOff(ctx context.Context, v *view, nodes []kubeapi.Node) error {
	names := namesOf(nodes)
	movable, _ := v.Singles(names)
	noRoom := v.roomBeside(names).Take(movable)
	movable = pick.Where(movable, func(pod *workloads.Pod) bool { return !slices.Contains(noRoom, pod) })
	if len(movable) == 0 {
		return nil
	}
	if err := p.cluster.onNodes(ctx, p.cluster.client.Cordon, nodes); err != nil {
		return err
	}
	_, err := p.moveSingles(ctx, movable)
	return err
}

// moveSingles restarts the Deployments of pods on cordoned Nodes, and waits until each has stopped its old pod,
// which it does only once the new one is ready. It reports false if the credential may not restart them.
func (p *Pool) moveSingles(ctx context.Context, pods []*workloads.Pod) (moved bool, err error) {
	var expected []workloads.Expectation
	old := map[string]bool{}
	for _, pod := range pods {
		if err := p.cluster.client.Restart(ctx, pod.Workload); err != nil {
			return false, p.cluster.skipIfForbidden(err, kubeapi.MoveDeployments)
		}
		expected = append(expected, workloads.Expectation{Workload: pod.Workload, Ready: 1})
		old[pod.UID] = true
	}
	var short []workloads.Shortfall
	err = p.poll(ctx, func(ctx context.Context) (string, error) {
		all, err := p.podsOf(ctx, expected)
		if errors.Is(err, kubeapi.ErrUnreachable) {
			return apiServerToAnswer, nil
		}
		short = workloads.Shortfalls(expected, pick.Where(all, func(pod *workloads.Pod) bool { return !old[pod.UID] }))
		staying := pick.First(all, func(pod *workloads.Pod) bool { return old[pod.UID] && !pod.Terminating() })
		if err != nil || staying == nil {
			return "", err
		}
		return "the new pod of " + staying.Workload.String() + " to be ready", nil
	})
	if errors.Is(err, errOutOfTime) && len(short) > 0 {
		return false, p.podsFailed(short)
	}
	if errors.Is(err, errOutOfTime) {
		return true, nil // the new pods are ready, so the drain can evict the old ones
	}
	return err == nil, err
}
