package kubenodes

import (
	"context"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// reading is all that the checks read of a cluster, whichever pool they are for.
type reading struct {
	workloads.Cluster
	nodes []kubeapi.Node
	// missing are the verbs for want of which a part was left empty.
	missing []kubeapi.Verb
}

func read(ctx context.Context, client *kubeapi.Client) (*reading, error) {
	r := &reading{}
	optional := func(err error, verb kubeapi.Verb) error {
		if kubeapi.IsForbidden(err) {
			r.missing = append(r.missing, verb)
			return nil
		}
		return err
	}
	var err error
	r.nodes, err = client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	r.Pods, err = client.Pods(ctx, "")
	if err != nil {
		return r, optional(err, kubeapi.ListPods)
	}
	r.Budgets, err = client.Budgets(ctx, "")
	err = optional(err, kubeapi.ListBudgets)
	if err != nil || !slices.ContainsFunc(r.Pods, func(pod *workloads.Pod) bool { return len(pod.Claims) > 0 }) {
		return r, err
	}
	r.Volumes, err = client.Volumes(ctx)
	return r, optional(err, kubeapi.ListVolumes)
}

// Readings lets the plans of a cluster's pools share one reading, or one failure. The zero value is ready.
type Readings struct{ byServer sync.Map }

func (r *Readings) get(ctx context.Context, client *kubeapi.Client) (*reading, error) {
	once, _ := r.byServer.LoadOrStore(client.Server(), sync.OnceValues(func() (*reading, error) { return read(ctx, client) }))
	return once.(func() (*reading, error))()
}

// Forget must follow every operation that may have moved pods.
func (r *Readings) Forget() { r.byServer.Clear() }

// view is a reading as one pool sees it.
type view struct {
	workloads.Cluster
	workloads.Rollout
	nodes byMachine
	// pool holds the Nodes of all the members that are not leaving.
	pool workloads.Names
}

// viewOf sorts the Nodes by the members' fates.
func (c *Cluster) viewOf(ctx context.Context, r *reading, members []scaling.Member, goal scaling.Goal) (*view, error) {
	for _, verb := range r.missing {
		c.skip(verb)
	}
	v := &view{Cluster: r.Cluster, nodes: c.index(r.nodes)}
	staying := pick.Where(members, func(m scaling.Member) bool { return m.State != scaling.Leaving })
	kept := pick.Where(staying, func(m scaling.Member) bool { return !goal.Replaces(m) && isRunning(m) })
	v.pool = namesOf(v.nodes.of(staying...))
	v.Old = namesOf(v.nodes.of(pick.Where(staying, goal.Replaces)...))
	v.New = namesOf(pick.Where(v.nodes.of(kept...), isReady))

	all := namesOf(v.nodes.of(members...))
	for _, node := range r.nodes {
		switch {
		case all[node.Name] && !v.pool[node.Name]:
			node.Cordoned = true // it is leaving
		case v.pool[node.Name] && !v.Old[node.Name] && node.CordonedByUs:
			node.Cordoned = false // an earlier apply left that, and this one lifts it
		}
		if !node.Cordoned {
			// Kubernetes takes a moment to remove the taint that goes with a cordon.
			node.Taints = pick.Where(node.Taints, func(taint corev1.Taint) bool { return taint.Key != corev1.TaintNodeUnschedulable })
		}
		v.Nodes = append(v.Nodes, node.Node)
	}
	if !goal.Policy.MoveSingleReplicas || slices.Contains(c.report.missing, kubeapi.MoveDeployments) {
		return v, nil
	}
	var err error
	v.Controllers, err = c.client.Deployments(ctx)
	return v, c.skipIfForbidden(err, kubeapi.MoveDeployments)
}

// look reads the cluster afresh. Kubernetes must be available.
func (p *Pool) look(ctx context.Context) (*view, error) {
	r, err := read(ctx, p.cluster.client)
	if err != nil {
		return nil, p.cluster.explain(err)
	}
	v, err := p.cluster.viewOf(ctx, r, p.machines, p.goal)
	if err != nil {
		return nil, p.cluster.explain(err)
	}
	p.gate.meet(v.Pods)
	v.Change, err = p.cluster.change(ctx)
	return v, err
}

// lookPatiently outlasts an API server that is away for a while, as it is when the control plane itself rolls.
func (p *Pool) lookPatiently(ctx context.Context) (v *view, err error) {
	var failure error
	err = p.poll(ctx, func(ctx context.Context) (string, error) {
		v, failure = p.look(ctx)
		if errors.Is(failure, kubeapi.ErrUnreachable) {
			return apiServerToAnswer, nil
		}
		return "", failure
	})
	if errors.Is(err, errOutOfTime) {
		return nil, failure
	}
	return v, err
}

// change asks once, since the first write of an apply makes the pool look as configured.
func (c *Cluster) change(ctx context.Context) (workloads.Change, error) {
	if c.Change == nil {
		return workloads.Change{}, nil
	}
	change, err := c.Change(ctx)
	if err == nil {
		c.Change = func(context.Context) (workloads.Change, error) { return change, nil }
	}
	return change, err
}
