package kubeapi

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

const (
	maxPodsNamed        = 20
	budgetLookupTimeout = 5 * time.Second
)

// holdup is why a pod has not left its Node.
type holdup struct {
	reason string
	// byBudget is set if a disruption budget refused the eviction, and byAPI if the API server failed to judge it.
	byBudget, byAPI bool
}

var (
	terminating = holdup{reason: "still terminating"}
	notEvicted  = holdup{reason: "not evicted yet", byAPI: true}
)

// TimeoutError says what a drain was still waiting for when its time ran out.
type TimeoutError struct {
	Node    string
	Timeout time.Duration
	Pods    []BlockingPod
	// Volumes are those that are still attached, once the pods have gone.
	Volumes []string
	// Blocked is set if it is the pods or the volumes that hold the drain up, and not a failing API server.
	Blocked bool

	lastFailure error
}

// BlockingPod is a pod that has not left its Node.
type BlockingPod struct {
	Namespace string
	Name      string
	Reason    string
	// Budgets names the disruption budgets that cover a pod which is not yet evicted.
	Budgets []string
}

func (e *TimeoutError) Error() string {
	message := fmt.Sprintf("Node %s was not drained within %s%s", e.Node, e.Timeout, describe(e.Pods))
	for _, volume := range e.Volumes {
		message += "\n  volume " + volume + ": still attached"
	}
	if e.lastFailure != nil {
		message += "\n" + e.lastFailure.Error()
	}
	return message
}

// apiFailure keeps the error that ended a drain only if it tells of trouble
// with the API. It looks at the text, since client-go flattens some errors.
func apiFailure(err error) error {
	if strings.Contains(err.Error(), lastAttempt) {
		return err
	}
	return nil
}

// describe lists pods, each on a new line.
func describe(pods []BlockingPod) string {
	var text strings.Builder
	for _, pod := range pods[:min(len(pods), maxPodsNamed)] {
		fmt.Fprintf(&text, "\n  pod %s/%s", pod.Namespace, pod.Name)
		if len(pod.Budgets) > 0 {
			fmt.Fprintf(&text, " (PodDisruptionBudget %s)", strings.Join(pod.Budgets, ", "))
		}
		text.WriteString(": " + pod.Reason)
	}
	if more := len(pods) - maxPodsNamed; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
}

func (d *drainer) holdupOf(pod *workloads.Pod) holdup { return cmp.Or(d.holdups[pod.UID], notEvicted) }

func (d *drainer) blocking() []BlockingPod {
	pods := make([]BlockingPod, len(d.left))
	for i, pod := range d.left {
		pods[i] = BlockingPod{Namespace: pod.Namespace, Name: pod.Name, Reason: d.holdupOf(pod).reason}
	}
	return pods
}

// timeoutError looks the budgets up, because a refusal does not name them when
// several overlap. The lookup also shows whether the API server still answers.
func (d *drainer) timeoutError(ctx context.Context, cause error) *TimeoutError {
	failure := &TimeoutError{Node: d.node, Timeout: d.Timeout, Pods: d.blocking(), Volumes: d.attached, lastFailure: apiFailure(cause)}
	budgets, err := d.WithPatience(budgetLookupTimeout).Budgets(ctx, "")
	if err != nil && !IsForbidden(err) {
		failure.lastFailure = cmp.Or(failure.lastFailure, err)
	}
	failure.Blocked = failure.lastFailure == nil && len(d.left)+len(d.attached) > 0
	cluster := workloads.Cluster{Budgets: budgets}
	for i, pod := range d.left {
		failure.Blocked = failure.Blocked && !d.holdupOf(pod).byAPI
		if d.holdupOf(pod) == terminating {
			continue
		}
		for _, budget := range cluster.BudgetsOf(pod) {
			failure.Pods[i].Budgets = append(failure.Pods[i].Budgets, budget.Name)
		}
	}
	return failure
}
