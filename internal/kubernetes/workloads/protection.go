package workloads

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The annotations by which a pod speaks to cluster-autoscaler and to Karpenter.
const (
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// DoNotDisrupt can also stand on a Node.
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// Protection returns the annotation by which the pod, ready or not, asks not to be evicted at that time. It is empty if there is none.
func (p *Pod) Protection(now time.Time) string {
	expired := !p.ProtectedUntil.IsZero() && !now.Before(p.ProtectedUntil)
	if expired || p.Finished {
		return ""
	}
	return p.ProtectedBy
}

// protectionOf returns the request that lasts longest. until is zero if it has no known end.
func protectionOf(pod *corev1.Pod) (annotation string, until time.Time) {
	quote := func(key string) string { return fmt.Sprintf("%s: %q", key, pod.Annotations[key]) }
	if value := pod.Annotations[safeToEvict]; value == "false" || value == "on-completion" {
		return quote(safeToEvict), time.Time{}
	}
	value := pod.Annotations[DoNotDisrupt]
	if value == "true" {
		return quote(DoNotDisrupt), time.Time{}
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return "", time.Time{}
	}
	if pod.Status.StartTime != nil {
		until = pod.Status.StartTime.Add(duration)
	}
	return quote(DoNotDisrupt), until
}
