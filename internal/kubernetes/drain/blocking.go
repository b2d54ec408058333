package drain

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	maxPodsNamed        = 20
	budgetLookupTimeout = 5 * time.Second
)

// TimeoutError says what a drain was still waiting for when its time ran out.
type TimeoutError struct {
	Node    string
	Timeout time.Duration
	Pods    []BlockingPod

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
	if e.lastFailure != nil {
		message += "\n" + e.lastFailure.Error()
	}
	return message
}

// apiFailure keeps the error that ended a drain only if it tells of trouble
// with the API. It looks at the text, since kubectl flattens errors.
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

func (d *drainer) blocking() []BlockingPod {
	pods := make([]BlockingPod, len(d.left))
	for i := range d.left {
		pod := &d.left[i]
		pods[i] = BlockingPod{Namespace: pod.Namespace, Name: pod.Name, Reason: cmp.Or(d.reasons[pod.UID], reasonNotEvicted)}
	}
	return pods
}

// blockingWithBudgets looks the budgets up, because a refusal does not name
// them when several overlap. If the lookup fails, the reasons have to do.
func (d *drainer) blockingWithBudgets(ctx context.Context) []BlockingPod {
	ctx, cancel := context.WithTimeout(ctx, budgetLookupTimeout)
	defer cancel()
	pods := d.blocking()
	budgets := map[string][]policyv1.PodDisruptionBudget{}
	for i, pod := range pods {
		if pod.Reason == reasonTerminating {
			continue
		}
		if _, asked := budgets[pod.Namespace]; !asked {
			budgets[pod.Namespace] = nil
			if list, err := d.kube.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{}); err == nil {
				budgets[pod.Namespace] = list.Items
			}
		}
		for _, budget := range budgets[pod.Namespace] {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err == nil && selector.Matches(labels.Set(d.left[i].Labels)) {
				pods[i].Budgets = append(pods[i].Budgets, budget.Name)
			}
		}
	}
	return pods
}
