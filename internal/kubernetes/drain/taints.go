package drain

import (
	"context"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// Kubernetes evicts the pods that do not tolerate a NoExecute taint all at once, whatever their budgets say. So they move before it is set.

// TaintEvicts reports whether the pool's Nodes have pods that its new taint would evict. Check must have passed.
func (p *Pool) TaintEvicts(ctx context.Context) (bool, error) {
	if p.mirror == nil {
		return false, nil
	}
	v, err := p.look(ctx)
	return err == nil && slices.ContainsFunc(v.Evictable(v.namesOf(p.seen.Members)), v.Change.ThrowsOut), err
}

// AwaitTaint gives the cloud a while to put the taint on the Nodes, since pods could come back once the cordons are lifted.
// On some kinds it never reaches the Nodes that exist.
func (p *Pool) AwaitTaint(ctx context.Context) error {
	deadline := time.Now().Add(p.rules.Grace())
	return p.Waiter.Until(ctx, func(context.Context) (string, error) {
		v, err := p.look(ctx)
		if err != nil || time.Now().After(deadline) {
			return "", err
		}
		for name := range v.namesOf(p.seen.Members) {
			if workloads.LacksTaintsOf(*v.Node(name), v.Change) {
				return "the new taint to reach Node " + name, nil
			}
		}
		return "", nil
	})
}
