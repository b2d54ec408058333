package drain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kubectl "k8s.io/kubectl/pkg/drain"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

const (
	// progressInterval is how often a drain that makes no progress says so.
	progressInterval = 30 * time.Second

	reasonNotEvicted  = "not evicted yet"
	reasonTerminating = "still terminating"
)

// Drain cordons the Node and evicts its pods within their disruption budgets,
// then waits until they are gone. DaemonSet, mirror and finished pods stay;
// pods with an emptyDir or with no controller go. An absent Node is drained.
//
// When timeout passes, the error is a *TimeoutError; zero leaves only the
// context's deadline. The Node stays cordoned whatever the outcome.
func (c *Client) Drain(ctx context.Context, node string, timeout time.Duration) error {
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	d := &drainer{Client: c, node: node, reasons: map[types.UID]string{}}
	err := d.run(limited)
	switch {
	case err == nil:
		tflog.Info(ctx, "Drained Node "+node)
		return nil
	case limited.Err() == nil:
		return fmt.Errorf("draining Node %s: %w", node, err)
	case ctx.Err() != nil:
		return fmt.Errorf("draining Node %s: %w%s", node, errors.Join(ctx.Err(), apiFailure(err)), describe(d.blocking()))
	default:
		return &TimeoutError{Node: node, Timeout: timeout, Pods: d.blockingWithBudgets(ctx), lastFailure: apiFailure(err)}
	}
}

// drainer is one drain in progress. kubectl chooses the pods, but its eviction
// loop is not used: that sleeps through cancellation, stops at the first 5xx,
// and evicts by name alone.
type drainer struct {
	*Client
	node string
	// first holds the pods of the first list after the cordon.
	first map[types.UID]bool
	// left holds the pods that the drain is waiting for, and reasons says why.
	left    []corev1.Pod
	reasons map[types.UID]string
}

func (d *drainer) run(ctx context.Context) error {
	var logged string
	var loggedAt time.Time
	for {
		if err := d.observe(ctx); err != nil || len(d.left) == 0 {
			return err
		}
		for i := range d.left {
			if err := d.evict(ctx, &d.left[i]); err != nil {
				return err
			}
		}
		progress := fmt.Sprintf("Draining Node %s, pods left: %d%s", d.node, len(d.left), describe(d.blocking()))
		if progress != logged || time.Since(loggedAt) >= progressInterval {
			tflog.Info(ctx, progress)
			logged, loggedAt = progress, time.Now()
		}
		if err := cloudapi.Sleep(ctx, d.pollInterval); err != nil {
			return err
		}
	}
}

// observe makes sure of the cordon and finds the pods that are left.
func (d *drainer) observe(ctx context.Context) error {
	node, err := d.cordon(ctx, d.node)
	if err != nil {
		return err
	}
	if node == nil {
		d.left = nil
		return nil
	}
	helper := kubectl.Helper{
		Ctx: ctx, Client: d.kube, ChunkSize: pageSize, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
	}
	list, errs := helper.GetPodsForDeletion(d.node)
	if len(errs) > 0 {
		return fmt.Errorf("listing pods: %w", errors.Join(errs...))
	}
	pods := list.Pods()
	if d.first == nil {
		d.first = map[types.UID]bool{}
		for i := range pods {
			d.first[pods[i].UID] = true
		}
	}
	d.left = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		// A replacement that ignores the cordon would come back after every eviction.
		cameBack := !d.first[pod.UID] && toleratesCordon(&pod)
		return cameBack || isFinished(&pod) || isStuck(&pod, node)
	})
	return nil
}

// evict asks once. It notes a refusal that may pass, and returns any other.
func (d *drainer) evict(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		d.reasons[pod.UID] = reasonTerminating
		return nil
	}
	// The UID spares a StatefulSet's new pod of the same name. Without MaxRetries,
	// client-go would sit out a budget's Retry-After up to ten times.
	err := d.kube.PolicyV1().RESTClient().Post().
		AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
		}).MaxRetries(0).Do(ctx).Error()

	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil || isGone(err):
		d.reasons[pod.UID] = reasonTerminating
	case ctx.Err() != nil:
		return ctx.Err()
	case answered && mayPass(status):
		d.reasons[pod.UID] = refusal(status.ErrStatus)
	case !answered && isConnectionFailure(err):
		d.reasons[pod.UID] = err.Error()
	default:
		return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

func mayPass(refusal *apierrors.StatusError) bool {
	return isTransientStatus(int(refusal.ErrStatus.Code)) || apierrors.IsConflict(refusal) ||
		apierrors.HasStatusCause(refusal, corev1.NamespaceTerminatingCause)
}

// refusal prefers the causes, which name the budget and its numbers.
func refusal(status metav1.Status) string {
	var causes []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Type == policyv1.DisruptionBudgetCause {
				causes = append(causes, cause.Message)
			}
		}
	}
	if len(causes) == 0 {
		return status.Message
	}
	return strings.Join(causes, "; ")
}

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// isStuck is true of a terminating pod whose end no kubelet will confirm. A
// kubelet that is unwell but still reports gets the pod's grace period.
func isStuck(pod *corev1.Pod, node *corev1.Node) bool {
	if pod.DeletionTimestamp == nil {
		return false
	}
	switch readyCondition(node).Status {
	case corev1.ConditionTrue:
		return false
	case corev1.ConditionFalse:
		return time.Now().After(pod.DeletionTimestamp.Time)
	default:
		return true
	}
}

func toleratesCordon(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}
