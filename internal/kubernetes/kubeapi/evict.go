package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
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

// Evict asks once for a pod's eviction. It reports false if that was refused for a reason that may pass.
func (c *Client) Evict(ctx context.Context, pod *workloads.Pod) (evicted bool, err error) {
	outcome, err := c.evict(ctx, pod)
	return outcome == terminating, err
}

func onPod(request *rest.Request, pod *workloads.Pod) *rest.Request {
	return request.AbsPath(coreAPI).Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
}

// onlyThisPod spares a StatefulSet's new pod of the same name.
func onlyThisPod(pod *workloads.Pod) *metav1.DeleteOptions {
	return &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(pod.UID)}
}

func (c *Client) evict(ctx context.Context, pod *workloads.Pod) (holdup, error) {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: onlyThisPod(pod)}
	// Without MaxRetries, client-go would sit out a budget's Retry-After up to ten times.
	err := c.do(ctx, onPod(c.rest.Post(), pod).SubResource("eviction").Body(eviction).MaxRetries(0), nil)

	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil || isGone(err):
		return terminating, nil
	case ctx.Err() != nil:
		return notEvicted, ctx.Err()
	case answered && mayPass(status):
		return refusal(status.ErrStatus), nil
	case !answered && isConnectionFailure(err):
		return holdup{reason: err.Error(), byAPI: true}, nil
	}
	return notEvicted, fmt.Errorf("evicting pod %s: %w", pod, err)
}

func (c *Client) deletePod(ctx context.Context, pod *workloads.Pod) error {
	err := c.do(ctx, onPod(c.rest.Delete(), pod).Body(onlyThisPod(pod)), nil)
	if err != nil && !isGone(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting the unready pod %s: %w", pod, err)
	}
	return nil
}

func mayPass(refusal *apierrors.StatusError) bool {
	return isTransientStatus(int(refusal.ErrStatus.Code)) || apierrors.IsConflict(refusal) ||
		apierrors.HasStatusCause(refusal, corev1.NamespaceTerminatingCause)
}

// refusal prefers the causes, which name the budget and its numbers.
func refusal(status metav1.Status) holdup {
	var causes []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Type == policyv1.DisruptionBudgetCause {
				causes = append(causes, cause.Message)
			}
		}
	}
	if len(causes) > 0 {
		return holdup{reason: strings.Join(causes, "; "), byBudget: true}
	}
	// A pod with several budgets gets a 500, with nothing but its text to tell it from a failure.
	overlap := strings.Contains(status.Message, "more than one PodDisruptionBudget")
	// An operator's webhook refuses with a 429 until it has moved the pod itself.
	byWebhook := status.Code == http.StatusTooManyRequests && strings.Contains(status.Message, "admission webhook")
	return holdup{reason: status.Message, byBudget: overlap, byAPI: !overlap && !byWebhook}
}
