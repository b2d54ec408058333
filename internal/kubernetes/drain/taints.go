package drain

import (
	"context"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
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

// HoldTurn keeps the other pools of the apply from moving pods until AwaitTaint ends, since those could land on Nodes that are about to throw them out.
// It then checks again, because the others may have taken the room meanwhile.
func (p *Pool) HoldTurn(ctx context.Context) error {
	if p.mirror == nil {
		return nil
	}
	if err := p.Waiter.Until(ctx, func(context.Context) (string, error) { return p.takeTurn(), nil }); err != nil {
		return err
	}
	p.holdsTurn = true
	v, err := p.look(ctx)
	if err != nil || p.rules.Outage {
		return err
	}
	if stop := p.rehearse(v); stop != nil {
		return p.stopFor(*stop)
	}
	return nil
}

// AwaitTaint gives the cloud a while to put the taint on the Nodes, since pods could come back once the cordons are lifted.
// On some kinds it never reaches the Nodes that exist.
func (p *Pool) AwaitTaint(ctx context.Context) error {
	if p.mirror == nil {
		return nil
	}
	defer p.dropTurn()
	deadline := time.Now().Add(p.rules.Grace())
	return p.Waiter.Until(ctx, func(context.Context) (string, error) {
		v, err := p.look(ctx)
		if err != nil || time.Now().After(deadline) {
			return "", err
		}
		for name := range v.namesOf(pick.Where(p.seen.Members, func(m scaling.Member) bool { return v.Change.InPlace || !m.Outdated })) {
			if v.Change.HasYetToTaint(*v.Node(name)) {
				return "the new taint to reach Node " + name, nil
			}
		}
		return "", nil
	})
}
