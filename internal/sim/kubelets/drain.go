package kubelets

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const evictionInterval = 200 * time.Millisecond

// drain takes Kapsule's own drain of a node one step further. The grace period is in wall time:
// with a clock that each request moves, a client's polling would use it up before any pod could start.
func (k *Kubelets) drain(ctx context.Context, kubelet *kubelet) error {
	if hasRebooted := kubelet.drainingID == "" && kubelet.running && !kubelet.drainStartedAt.IsZero(); hasRebooted {
		kubelet.drainStartedAt = time.Time{}
		return k.setCordon(ctx, kubelet, false)
	}
	if kubelet.drainingID == "" || time.Since(kubelet.evictedAt) < evictionInterval {
		return nil
	}
	kubelet.evictedAt = time.Now()
	if kubelet.drainStartedAt.IsZero() {
		if err := k.setCordon(ctx, kubelet, true); err != nil {
			return err
		}
	}
	overdue := hasPassed(&kubelet.drainStartedAt, kubelet.drainLimit)
	pods, err := k.movablePods(ctx, kubelet)
	switch {
	case err != nil:
		return err
	case len(pods) == 0:
		k.cloud.Kapsule.FinishDrain(kubelet.drainingID)
	case overdue:
		k.report.ForcedDrains = append(k.report.ForcedDrains, kubelet.name)
		k.cloud.Kapsule.FinishDrain(kubelet.drainingID)
	default:
		for _, pod := range pods {
			k.check(k.evict(ctx, pod))
		}
	}
	return nil
}

func (k *Kubelets) setCordon(ctx context.Context, kubelet *kubelet, cordoned bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	_, err := k.client.CoreV1().Nodes().Patch(ctx, kubelet.name, types.MergePatchType, patch, metav1.PatchOptions{})
	return ignoreNotFound(err)
}

// evict treats a disruption budget's refusal as no error, since the drain asks again.
func (k *Kubelets) evict(ctx context.Context, pod corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	// The client would otherwise obey the refusal's Retry-After, and hold up every other machine.
	request := k.client.CoreV1().RESTClient().Post().MaxRetries(0)
	err := request.Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").Body(eviction).Do(ctx).Error()
	if apierrors.IsTooManyRequests(err) {
		return nil
	}
	return err
}

// movablePods lists the pods that a drain must move. It asks the API server, because the cache may still hold one that has left.
func (k *Kubelets) movablePods(ctx context.Context, kubelet *kubelet) ([]corev1.Pod, error) {
	list, err := k.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + kubelet.name})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return staysOnNode(&pod) || hasFinished(&pod) }), nil
}
