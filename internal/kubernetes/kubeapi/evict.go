package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Outcome is how a request for an eviction ended.
type Outcome string

const (
	// Evicted means that the pod is terminating or gone.
	Evicted Outcome = "evicted"
	// RefusedByBudget is also the outcome for a pod that has several budgets.
	RefusedByBudget Outcome = "refused by a disruption budget"
	// RefusedByWebhook is a denial by an admission webhook, or by an admission policy.
	RefusedByWebhook Outcome = "refused by a webhook"
	// APIFailure is trouble that may pass. If only the answer was lost, the pod has been evicted all the same.
	APIFailure Outcome = "not judged by the API server"
)

// Eviction is the answer to Evict.
type Eviction struct {
	Outcome Outcome
	// Reason is in Kubernetes's words or the webhook's. It is empty for a pod that was evicted.
	Reason string
}

// denial matches the words with which the API server passes on a denial. A webhook chooses all the rest, the status code too.
var denial = regexp.MustCompile(`^admission webhook "[^"]*" denied the request|ValidatingAdmissionPolicy '.*' denied request`)

// Evict asks once for a pod's eviction, and spares a new pod of the same name. An error is a failure that waiting does not cure.
func (c *Client) Evict(ctx context.Context, pod *workloads.Pod) (Eviction, error) {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(pod.UID)},
	}
	// Without MaxRetries, client-go would sit out a budget's Retry-After up to ten times.
	err := c.do(ctx, onPod(c.rest.Post(), pod).SubResource("eviction").Body(eviction).MaxRetries(0), nil)

	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case answered && denial.MatchString(status.Error()):
		return Eviction{Outcome: RefusedByWebhook, Reason: status.Error()}, nil
	case err == nil || isGone(err):
		c.writes.podRemoved(pod)
		return Eviction{Outcome: Evicted}, nil
	case ctx.Err() != nil:
		return Eviction{}, ctx.Err()
	case answered && budgetRefusal(status) != "":
		return Eviction{Outcome: RefusedByBudget, Reason: budgetRefusal(status)}, nil
	case mayPass(err):
		return Eviction{Outcome: APIFailure, Reason: err.Error()}, nil
	}
	return Eviction{}, fmt.Errorf("evicting pod %s: %w", pod, err)
}

// DeleteUnready deletes a pod that is not ready, whatever its budget says. It reports
// false, and leaves the pod, if that has changed since it was read: it may be ready by now.
func (c *Client) DeleteUnready(ctx context.Context, pod *workloads.Pod) (deleted bool, err error) {
	if pod.Ready {
		return false, nil
	}
	unchanged := metav1.NewUIDPreconditions(pod.UID)
	unchanged.ResourceVersion = &pod.ResourceVersion
	err = c.do(ctx, onPod(c.rest.Delete(), pod).Body(&metav1.DeleteOptions{Preconditions: unchanged}), nil)
	switch {
	case err == nil || (isGone(err) && !denial.MatchString(err.Error())):
		c.writes.podRemoved(pod)
		return true, nil
	case apierrors.IsConflict(err):
		return false, nil
	}
	return false, fmt.Errorf("deleting the unready pod %s: %w", pod, err)
}

func onPod(request *rest.Request, pod *workloads.Pod) *rest.Request {
	return request.AbsPath(coreAPI).Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
}

func mayPass(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return errors.Is(err, ErrUnreachable) || isConnectionFailure(err)
	}
	return isTransientStatus(int(status.ErrStatus.Code)) || apierrors.IsConflict(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// budgetRefusal is empty unless a budget refused. It prefers the causes, which name the budget and its numbers.
func budgetRefusal(err *apierrors.StatusError) string {
	details := pick.Value(err.ErrStatus.Details)
	var causes []string
	for _, cause := range details.Causes {
		if cause.Type == policyv1.DisruptionBudgetCause {
			causes = append(causes, cause.Message)
		}
	}
	if len(causes) > 0 {
		return strings.Join(causes, "; ")
	}
	// A pod with several budgets gets a 500, with nothing but its text to tell it from a failure.
	overlap := strings.Contains(err.Error(), "more than one PodDisruptionBudget")
	// A budget whose controller is far behind gives a 403, which is not about the credential.
	behind := apierrors.IsForbidden(err) && details.Kind == "poddisruptionbudget"
	if overlap || behind {
		return err.Error()
	}
	return ""
}
