package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// progressInterval is how often a drain that makes no progress says so.
const progressInterval = 30 * time.Second

// DrainOptions tune one drain.
type DrainOptions struct {
	// Timeout of zero leaves only the context's deadline.
	Timeout time.Duration
	// LastCall is for a Node that will be removed whatever the outcome. The drain evicts even the pods that ask
	// not to be, does not hold critical pods back, and does not wait for a pod that a budget refuses.
	LastCall bool
	// Skipped, if set, is told of a verb that the credential lacks.
	Skipped func(Verb)
}

// Drain takes the Node out of load balancers, cordons it, and evicts its pods within their disruption budgets, critical
// ones last. It then waits until they are gone and their volumes are detached. An absent Node is drained.
//
// It chooses pods as kubectl does with --force, --ignore-daemonsets and --delete-emptydir-data: DaemonSet, mirror
// and finished pods stay, and the others go. A pod that asks not to be evicted is waited for.
//
// When the timeout passes, the error is a *TimeoutError. The Node stays cordoned whatever the outcome.
func (c *Client) Drain(ctx context.Context, node string, options DrainOptions) error {
	limited := ctx
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, options.Timeout)
		defer cancel()
	}
	// A drain outlasts a control plane that is itself rolling, so only its own timeout bounds a request.
	d := &drainer{
		Client: c.WithPatience(0), DrainOptions: options, node: node,
		holdups: map[string]holdup{}, orphaned: map[workloads.Workload]bool{}, leftBehind: map[string]bool{},
	}
	err := d.evictAll(limited)
	if err == nil {
		err = d.awaitDetach(limited)
	}
	switch {
	case err == nil:
		tflog.Debug(ctx, "Drained Node "+node)
		return nil
	case limited.Err() == nil:
		return fmt.Errorf("draining Node %s: %w", node, err)
	case ctx.Err() != nil:
		return fmt.Errorf("draining Node %s: %w%s", node, errors.Join(ctx.Err(), apiFailure(err)), describe(d.blocking()))
	default:
		return d.timeoutError(ctx, err)
	}
}

// drainer is one drain in progress.
type drainer struct {
	*Client
	DrainOptions
	node string
	// seen is the Node as last read, or nil if it is absent.
	seen *corev1.Node
	// first holds the pods of the first list after the cordon, by UID.
	first map[string]*workloads.Pod
	// left holds the pods that the drain is waiting for, and holdups says why, by UID.
	left    []*workloads.Pod
	holdups map[string]holdup
	// staying are the pods that go with the machine. leftBehind holds the UIDs of those that the drain has given up on.
	staying    []*workloads.Pod
	leftBehind map[string]bool
	// orphaned says of each DaemonSet that was looked up whether it is gone.
	orphaned map[workloads.Workload]bool
	// attached names the volumes that the drain is waiting for.
	attached []string
}

func (d *drainer) evictAll(ctx context.Context) error {
	var logged string
	var loggedAt time.Time
	for {
		if err := d.observe(ctx); err != nil || len(d.left) == 0 {
			return err
		}
		if err := d.evictThoseDue(ctx); err != nil {
			return err
		}
		progress := fmt.Sprintf("Draining Node %s, pods left: %d%s", d.node, len(d.left), describe(d.blocking()))
		if progress != logged || time.Since(loggedAt) >= progressInterval {
			tflog.Debug(ctx, progress)
			logged, loggedAt = progress, time.Now()
		}
		if err := cloudapi.Sleep(ctx, d.pollInterval); err != nil {
			return err
		}
	}
}

// observe makes sure of the cordon and finds the pods that are left.
func (d *drainer) observe(ctx context.Context) error {
	node, err := d.withdraw(ctx, d.node)
	if err != nil {
		return err
	}
	d.seen = node
	if node == nil {
		d.left = nil
		return nil
	}
	pods, err := d.PodsOn(ctx, d.node)
	if err != nil {
		return err
	}
	if d.first == nil {
		d.first = map[string]*workloads.Pod{}
		for _, pod := range pods {
			d.first[pod.UID] = pod
		}
	}
	if err := d.findOrphans(ctx, pods); err != nil {
		return err
	}
	d.staying = pick.Where(pods, d.stays)
	d.left = pick.Where(pods, func(pod *workloads.Pod) bool { return !d.stays(pod) })
	return nil
}

func (d *drainer) stays(pod *workloads.Pod) bool {
	// A replacement that ignores the cordon would come back after every eviction.
	cameBack := d.first[pod.UID] == nil && pod.ToleratesCordon
	return pod.BelongsToNode() && !d.orphaned[pod.Workload] || cameBack || d.leftBehind[pod.UID] || isStuck(pod, d.seen)
}

// findOrphans looks up the pods' DaemonSets, since the pod of one that is gone is evicted like any other.
func (d *drainer) findOrphans(ctx context.Context, pods []*workloads.Pod) error {
	for _, pod := range pods {
		if _, known := d.orphaned[pod.Workload]; known || pod.Workload.Kind != workloads.DaemonSet {
			continue
		}
		err := d.do(ctx, d.onWorkload(d.rest.Get(), pod.Workload), &appsv1.DaemonSet{})
		if err != nil && !isGone(err) {
			return fmt.Errorf("reading %s: %w", pod.Workload, err)
		}
		d.orphaned[pod.Workload] = err != nil
	}
	return nil
}

func (d *drainer) evictThoseDue(ctx context.Context) error {
	othersLeft := slices.ContainsFunc(d.left, func(pod *workloads.Pod) bool { return !pod.Critical })
	for _, pod := range d.left {
		var err error
		switch {
		case pod.Terminating():
			d.holdups[pod.UID] = terminating
		case pod.Protection(time.Now()) != "" && !d.neverReady(pod) && !d.LastCall:
			d.holdups[pod.UID] = holdup{reason: "asks not to be evicted, with the annotation " + pod.ProtectedBy}
		case pod.Critical && othersLeft && !d.LastCall:
			d.holdups[pod.UID] = holdup{reason: "is critical, so it goes last"}
		default:
			err = d.remove(ctx, pod)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// neverReady reports a pod that was unready when the drain began, and still is.
func (d *drainer) neverReady(pod *workloads.Pod) bool {
	return !pod.Ready && !pick.Value(d.first[pod.UID]).Ready
}

// remove evicts a pod. A budget that is not met also guards its unready pods, which serve
// nothing and would keep it from ever being met. So such a pod is deleted, or else left to go with the machine.
func (d *drainer) remove(ctx context.Context, pod *workloads.Pod) error {
	eviction, err := d.Evict(ctx, pod)
	if err != nil {
		return err
	}
	outcome := holdup{reason: eviction.Reason, byBudget: eviction.Outcome == RefusedByBudget, byAPI: eviction.Outcome == APIFailure}
	if eviction.Outcome == Evicted {
		outcome = terminating
	}
	d.holdups[pod.UID] = outcome
	if !outcome.byBudget {
		return nil
	}
	if !d.neverReady(pod) {
		d.leftBehind[pod.UID] = d.LastCall
		return nil
	}
	_, err = d.DeleteUnready(ctx, pod)
	if IsForbidden(err) {
		d.leftBehind[pod.UID] = true
		d.skip(DeletePods)
		return nil
	}
	return err
}

func (d *drainer) skip(verb Verb) {
	if d.Skipped != nil {
		d.Skipped(verb)
	}
}

// isStuck is true of a terminating pod whose end no kubelet will confirm. A
// kubelet that is unwell but still reports gets the pod's grace period.
func isStuck(pod *workloads.Pod, node *corev1.Node) bool {
	if !pod.Terminating() {
		return false
	}
	switch readyCondition(node).Status {
	case corev1.ConditionTrue:
		return false
	case corev1.ConditionFalse:
		return time.Now().After(pod.DeleteBy)
	default:
		return true
	}
}
