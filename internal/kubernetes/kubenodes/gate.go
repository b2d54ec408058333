package kubenodes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
)

// gate is the state of the health gate.
//
// What it waits for is also written on a new Node. Otherwise each retry of a failed apply would take the
// pods that are down for "already unready", and evict more. Going back ignores the record, since its Node is then outdated.
type gate struct {
	// awaited is what the last eviction has to make good, and open is set until it has.
	awaited []workloads.Expectation
	open    bool
	// passed is what earlier evictions have made good. A pod with no readiness probe can be ready for a moment and then crash.
	passed []workloads.Expectation
	// records names the Nodes that bear a record. inherited is set once those of an earlier apply have been looked for.
	records   workloads.Names
	inherited bool
	// earlier holds the UIDs of the pods that were there before this apply.
	earlier map[string]bool
	evicted bool
	// failed is what was still short when the gate gave up.
	failed []workloads.Shortfall
}

func (g *gate) meet(pods []*workloads.Pod) {
	if g.earlier != nil {
		return
	}
	g.earlier = map[string]bool{}
	for _, pod := range pods {
		g.earlier[pod.UID] = true
	}
}

// inherit takes over what an earlier apply was waiting for.
func (g *gate) inherit(successors []kubeapi.Node) {
	if g.inherited {
		return
	}
	g.inherited = true
	for _, node := range successors {
		if len(node.Expected) > 0 {
			g.awaited, g.open = append(g.awaited, node.Expected...), true
			g.records[node.Name] = true
		}
	}
}

// expect must precede the eviction of the pods.
func (p *Pool) expect(ctx context.Context, v *view, pods []*workloads.Pod) error {
	g := &p.gate
	g.evicted = true
	for _, expectation := range v.Expect(pods) {
		// An expectation that is still open is from before the last eviction, and so is the higher one.
		if !slices.ContainsFunc(g.awaited, func(open workloads.Expectation) bool { return open.Workload == expectation.Workload }) {
			g.awaited, g.open = append(g.awaited, expectation), true
		}
	}
	return p.record(ctx, v.New, g.awaited)
}

// record writes expectations on one of the Nodes.
func (p *Pool) record(ctx context.Context, nodes workloads.Names, expected []workloads.Expectation) error {
	if len(nodes) == 0 || len(expected) == 0 {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(nodes)))
	p.gate.records[name] = true
	return p.cluster.explain(p.cluster.client.ExpectPods(ctx, name, expected))
}

// awaitPods waits for the last eviction. With untilSuccessors, pods that only lack a Node are left for awaitEarlierPods.
func (p *Pool) awaitPods(ctx context.Context, untilSuccessors bool) error {
	g := &p.gate
	if !g.open {
		return nil
	}
	left, err := p.awaitWorkloads(ctx, g.awaited, func(short workloads.Shortfall) bool { return !untilSuccessors || !short.NeedsOnlyNodes() })
	if err != nil || len(left) > 0 {
		return err
	}
	for _, expectation := range g.awaited {
		g.passed = slices.DeleteFunc(g.passed, func(old workloads.Expectation) bool { return old.Workload == expectation.Workload })
		g.passed = append(g.passed, expectation)
	}
	g.awaited, g.open = nil, false
	for name := range g.records {
		if err := p.cluster.client.ExpectPods(ctx, name, nil); err != nil {
			return p.cluster.explain(err)
		}
		delete(g.records, name)
	}
	return nil
}

// awaitEarlierPods comes before each batch and before the end. It waits for
// what is still open, and for replacements that have stopped being ready since they passed.
func (p *Pool) awaitEarlierPods(ctx context.Context) error {
	if err := p.awaitPods(ctx, false); err != nil {
		return err
	}
	_, err := p.awaitWorkloads(ctx, p.gate.passed, func(short workloads.Shortfall) bool {
		return slices.ContainsFunc(short.Unready, func(pod *workloads.Pod) bool { return !p.gate.earlier[pod.UID] })
	})
	return err
}

// awaitWorkloads waits up to ready_timeout until no shortfall matters, and returns the others.
func (p *Pool) awaitWorkloads(
	ctx context.Context, expected []workloads.Expectation, matters func(workloads.Shortfall) bool,
) (others []workloads.Shortfall, err error) {
	if len(expected) == 0 {
		return nil, nil
	}
	var all []workloads.Shortfall
	var failure error
	err = p.poll(ctx, func(ctx context.Context) (string, error) {
		all, failure = p.shortfalls(ctx, expected)
		if errors.Is(failure, kubeapi.ErrUnreachable) {
			return apiServerToAnswer, nil
		}
		i := slices.IndexFunc(all, matters)
		if failure != nil || i < 0 {
			return "", failure
		}
		return fmt.Sprintf("%s to have %s again", all[i].Workload, problem.Count(all[i].Ready, "ready pod")), nil
	})
	switch {
	case !errors.Is(err, errOutOfTime):
		return all, err
	case failure != nil:
		return nil, p.cluster.explain(failure)
	}
	return nil, p.podsFailed(pick.Where(all, matters))
}

func (p *Pool) podsFailed(short []workloads.Shortfall) error {
	const maxNamed = 10
	p.gate.failed = short
	var lines strings.Builder
	for _, shortfall := range short[:min(len(short), maxNamed)] {
		lines.WriteString("\n  - " + shortfall.Describe(p.gate.earlier) + ".")
	}
	if more := len(short) - maxNamed; more > 0 {
		lines.WriteString("\n  - and " + problem.Count(more, "other workload"))
	}
	if p.progress.In(scaling.Soaking) && !p.gate.evicted {
		return rollout.PodsFailed{Cause: problem.Errorf("", "Pods have failed during the soak of "+p.cluster.what,
			"Fewer are ready than when the soak began:%s\n\nThe old members are still kept. Fix the cause and apply again, "+
				"or restore the earlier configuration to go back. %s", &lines, goOnAnyway)}
	}
	return rollout.PodsFailed{Cause: problem.Errorf("", "Pods did not come back during the rollout of "+p.cluster.what,
		"They were not ready again within %s (rollout.ready_timeout):%s\n\n"+
			"The rollout has stopped, and the old members that are left take pods again. "+
			"Fix the cause and apply again, or restore the earlier configuration to go back. %s",
		p.goal.Policy.ReadyTimeout, &lines, goOnAnyway)}
}

// shortfalls leaves out the workloads that have as many ready pods as they now want.
func (p *Pool) shortfalls(ctx context.Context, expected []workloads.Expectation) ([]workloads.Shortfall, error) {
	pods, err := p.podsOf(ctx, expected)
	if err != nil {
		return nil, err
	}
	var found []workloads.Shortfall
	for _, short := range workloads.Shortfalls(expected, pods) {
		// Too few pods, ready or not, mean a controller that lags or fails, or a workload that was scaled down.
		if short.HasReplicas() && short.Have+len(short.Unready) < short.Ready {
			replicas, err := p.cluster.client.Replicas(ctx, short.Workload)
			if err == nil && short.Have >= replicas {
				continue
			}
			if err := p.cluster.skipIfForbidden(err, kubeapi.GetWorkloads); err != nil {
				return nil, err
			}
		}
		found = append(found, short)
	}
	return found, nil
}

// podsOf lists the namespaces of the workloads, or the whole cluster if that takes fewer requests.
func (p *Pool) podsOf(ctx context.Context, expected []workloads.Expectation) ([]*workloads.Pod, error) {
	const maxNamespaces = 20
	namespaces := map[string]bool{}
	for _, expectation := range expected {
		namespaces[expectation.Namespace] = true
	}
	if len(namespaces) > maxNamespaces {
		namespaces = map[string]bool{"": true}
	}
	var pods []*workloads.Pod
	for namespace := range namespaces {
		own, err := p.cluster.client.Pods(ctx, namespace)
		if err != nil {
			return nil, err
		}
		pods = append(pods, own...)
	}
	return pods, nil
}

// eraseRecordIfMet follows a failure of something other than the gate, such as a
// blocked drain. If pods are missing, or cannot be read, the record stays for the next apply.
func (p *Pool) eraseRecordIfMet(ctx context.Context) error {
	g := &p.gate
	if !g.open || len(g.failed) > 0 {
		return nil
	}
	if short, err := p.shortfalls(ctx, g.awaited); err == nil && len(short) == 0 {
		g.awaited = nil
		return p.awaitPods(ctx, false)
	}
	return nil
}

// recordFailedGate leaves a record for the next apply, and steers pods away from the new Nodes on which they failed.
func (p *Pool) recordFailedGate(ctx context.Context) error {
	if len(p.gate.failed) == 0 {
		return nil
	}
	nodes, err := p.cluster.nodesIfAvailable(ctx)
	if nodes == nil {
		return err
	}
	successors := nodes.of(p.successors()...)
	var expected []workloads.Expectation
	hosts := workloads.Names{}
	for _, short := range p.gate.failed {
		expected = append(expected, short.Expectation)
		for _, pod := range short.Unready {
			hosts[pod.Node] = true
		}
	}
	suspects := pick.Where(successors, func(node kubeapi.Node) bool { return hosts[node.Name] })
	return errors.Join(p.record(ctx, namesOf(successors), expected), p.cluster.onNodes(ctx, p.cluster.client.MarkOutdated, suspects))
}

const apiServerToAnswer = "the Kubernetes API server to answer"

var errOutOfTime = errors.New("rollout.ready_timeout has passed")

// poll is cloudapi.Waiter.Until for a wait on Kubernetes. It ends with errOutOfTime after ready_timeout.
func (p *Pool) poll(ctx context.Context, check func(context.Context) (pending string, err error)) error {
	const shortestInterval = 20 * time.Millisecond
	deadline := time.Now().Add(p.goal.Policy.ReadyTimeout)
	waiter := cloudapi.Waiter{Interval: max(p.cluster.client.PollInterval(), shortestInterval)}
	return waiter.Until(ctx, func(ctx context.Context) (string, error) {
		pending, err := check(ctx)
		if err == nil && pending != "" && time.Now().After(deadline) {
			return "", errOutOfTime
		}
		return pending, cloudapi.Permanent(err)
	})
}
