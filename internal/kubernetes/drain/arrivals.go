package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// arrivals tracks which members have finished joining. A Node is Ready before
// its network, storage and device agents are, and a pod that lands then may fail.
type arrivals struct {
	// settled holds the keys of the members that need no more checking.
	settled map[string]bool
	// excused are the DaemonSets that were broken already. It is nil until the cluster has been seen.
	excused map[workloads.Workload]bool
	// resources are the extended resources that the pods of the old Nodes request.
	resources []string
}

func newArrivals(seen rollout.Observation) arrivals {
	a := arrivals{settled: map[string]bool{}}
	goesBack := scaling.GoesBack(seen.Members, seen.Progress)
	for _, m := range seen.Members {
		hasServed := !seen.Progress.Unfinished() || (goesBack && !m.Outdated)
		a.settled[kubenodes.Key(m)] = m.State == scaling.Ready && hasServed
	}
	return a
}

// meetOldNodes learns from the first snapshot what a new Node has to offer.
func (a *arrivals) meetOldNodes(v *view) {
	if a.excused != nil {
		return
	}
	models := v.Old
	if len(models) == 0 {
		// With no old Node left, all those that are not arriving have to stand in.
		models = workloads.Names{}
		for key, nodes := range v.nodes {
			for _, node := range nodes {
				models[node.Name] = a.settled[key] || !v.New[node.Name]
			}
		}
	}
	a.excused = v.BrokenDaemons(models, v.Daemons)
	// Pods that need a GPU can only be going to another pool if the new type has none.
	hasNoGPU := v.Change.Hardware != nil && v.Change.Hardware.GPU == 0
	for _, pod := range pick.Where(v.Evictable(v.Old), func(pod *workloads.Pod) bool { return !v.Ignores(pod) }) {
		for _, name := range pod.Requests.Extended() {
			if !slices.Contains(a.resources, name) && (!hasNoGPU || !isGPU(name)) {
				a.resources = append(a.resources, name)
			}
		}
	}
}

func isGPU(resource string) bool {
	return strings.HasPrefix(resource, "nvidia.com/") || strings.HasSuffix(resource, "/gpu")
}

// holdBackArrivals makes each new member Pending until its Node can run the pods.
func (p *Pool) holdBackArrivals(ctx context.Context, members []scaling.Member) ([]scaling.Member, error) {
	isArriving := func(m scaling.Member) bool {
		return !m.Outdated && m.State == scaling.Ready && !p.arrivals.settled[kubenodes.Key(m)]
	}
	if !slices.ContainsFunc(members, isArriving) {
		return members, nil
	}
	v, err := p.look(ctx)
	if err != nil && !errors.Is(err, kubeapi.ErrUnreachable) {
		return nil, err
	}
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		if !isArriving(*m) {
			continue
		}
		awaited := kubeapi.ErrUnreachable.Error()
		if v != nil {
			awaited = p.arrivals.awaitedOn(v, *m, p.cluster.StartupTaints, p.arrivals.resources)
		}
		if awaited == "" {
			p.arrivals.settled[kubenodes.Key(*m)] = true
		} else {
			m.State, m.Detail = scaling.Pending, awaited
		}
	}
	return members, nil
}

// awaitedOn says what a member's Node still waits for, if anything.
func (a *arrivals) awaitedOn(v *view, m scaling.Member, startupTaints []kubemeta.Taint, resources []string) string {
	nodes := v.nodes.Of(m)
	at := slices.IndexFunc(nodes, func(node kubeapi.Node) bool { return node.Ready })
	if at < 0 {
		return "its Node is not Ready"
	}
	node := nodes[at]
	if taint := node.StartupTaint(startupTaints); taint != "" {
		return "Node " + node.Name + " still has the startup taint " + taint
	}
	pods := pick.Where(v.Pods, func(pod *workloads.Pod) bool { return pod.Node == node.Name })
	if daemon := workloads.AwaitedDaemon(node.Node, pods, v.Daemons, a.excused); daemon != "" {
		return daemon
	}
	for _, resource := range resources {
		if !slices.Contains(node.Allocatable.Extended(), resource) {
			return "Node " + node.Name + " does not offer " + resource + " yet, which pods of the old Nodes request"
		}
	}
	return ""
}

// AwaitNode waits until a member that was just added can run pods.
func (p *Pool) AwaitNode(ctx context.Context, m scaling.Member) error {
	if p.mirror == nil {
		return nil
	}
	deadline := time.Now().Add(p.goal.Policy.ReadyTimeout)
	return p.Waiter.Until(ctx, func(context.Context) (string, error) {
		v, err := p.look(ctx)
		if err != nil {
			return "", err
		}
		awaited := p.arrivals.awaitedOn(v, m, p.cluster.StartupTaints, nil)
		if awaited != "" && time.Now().After(deadline) {
			return "", cloudapi.Permanent(fmt.Errorf("new member %s could not run pods within %s: %s", m.Name, p.goal.Policy.ReadyTimeout, awaited))
		}
		return awaited, nil
	})
}
