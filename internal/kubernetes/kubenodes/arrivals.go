package kubenodes

import (
	"context"
	"errors"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// arrivals tracks which members have finished joining. A Node is Ready before
// its network, storage and other agents are, and a pod that lands then may fail.
type arrivals struct {
	// settled holds the keys of the members that need no more checking.
	settled map[string]bool
	// goingBack is set if the rollout keeps members that served before it began.
	goingBack bool
	// old is the cluster as the rollout found it, which shows the DaemonSets that were broken already.
	old *view
}

// meet takes in the first look of an operation.
func (a *arrivals) meet(seen rollout.Observation) {
	if a.settled != nil {
		return
	}
	a.settled = map[string]bool{}
	a.goingBack = scaling.GoesBack(seen.Members, seen.Progress)
	for _, m := range seen.Members {
		a.settled[key(m)] = isRunning(m) && (!seen.Progress.Unfinished() || a.goingBack && !m.Outdated)
	}
}

// holdBackArrivals makes a new member Pending until its startup taints are gone and its DaemonSet pods are ready.
func (p *Pool) holdBackArrivals(ctx context.Context, members []scaling.Member, nodes byMachine) error {
	for i := range members {
		m := &members[i]
		if m.Outdated || !isRunning(*m) || p.arrivals.settled[key(*m)] {
			continue
		}
		own := nodes.of(*m)
		awaited, err := p.awaitedOn(ctx, own[slices.IndexFunc(own, isReady)])
		if errors.Is(err, kubeapi.ErrUnreachable) {
			awaited, err = kubeapi.ErrUnreachable.Error(), nil
		}
		if err != nil {
			return err
		}
		if awaited == "" {
			p.arrivals.settled[key(*m)] = true
		} else {
			m.State, m.Detail = scaling.Pending, awaited
		}
	}
	return nil
}

// awaitedOn says what a Ready Node still waits for, if anything.
func (p *Pool) awaitedOn(ctx context.Context, node kubeapi.Node) (string, error) {
	cluster := p.cluster
	if taint := node.StartupTaint(cluster.StartupTaints); taint != "" {
		return "Node " + node.Name + " still has the startup taint " + taint, nil
	}
	pods, err := cluster.client.PodsOn(ctx, node.Name)
	if err != nil {
		return "", cluster.skipIfForbidden(err, kubeapi.ListPods)
	}
	daemons, err := cluster.client.Daemons(ctx)
	if err := cluster.skipIfForbidden(err, kubeapi.ListDaemonSets); err != nil {
		return "", err
	}
	if workloads.AwaitedDaemon(node.Node, pods, daemons, nil) == "" {
		return "", nil
	}
	excused, err := p.brokenDaemons(ctx, daemons)
	return workloads.AwaitedDaemon(node.Node, pods, daemons, excused), err
}

func (p *Pool) brokenDaemons(ctx context.Context, daemons []workloads.Daemon) (map[workloads.Workload]bool, error) {
	if p.arrivals.old == nil {
		v, err := p.look(ctx)
		if err != nil {
			return nil, err
		}
		p.arrivals.old = v
	}
	v := p.arrivals.old
	if len(v.Old) > 0 {
		return v.BrokenDaemons(v.Old, daemons), nil
	}
	// With no old Node left, all those that are not arriving have to stand in.
	arriving := namesOf(v.nodes.of(slices.DeleteFunc(p.successors(), func(m scaling.Member) bool { return p.arrivals.settled[key(m)] })...))
	others := workloads.Names{}
	for _, node := range v.Nodes {
		others[node.Name] = !arriving[node.Name]
	}
	return v.BrokenDaemons(others, daemons), nil
}
