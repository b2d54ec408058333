package kubetest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Mark forgets the evictions and the lowest ready counts so far.
func (c *FullCluster) Mark() { c.watcher.read((*podHistory).mark) }

// Evictions lists the evictions since the mark, in order, whoever asked for them.
func (c *FullCluster) Evictions() (evictions []Eviction) {
	c.watcher.read(func(h *podHistory) { evictions = slices.Clone(h.evictions) })
	return evictions
}

// RepeatedEvictions keeps the Evictions of pods that had themselves replaced an evicted one.
func (c *FullCluster) RepeatedEvictions() []Eviction {
	var repeated []Eviction
	for _, eviction := range c.Evictions() {
		if eviction.Count > 1 {
			repeated = append(repeated, eviction)
		}
	}
	return repeated
}

// Ready counts the pods that are ready and not terminating.
func (w *Workload) Ready() (count int) {
	w.cluster.watcher.read(func(h *podHistory) { count = h.ready[w.Name] })
	return count
}

// LowestReady is the least that Ready has been at any moment since the cluster's Mark.
func (w *Workload) LowestReady() (count int) {
	w.cluster.watcher.read(func(h *podHistory) { count = h.lowest[w.Name] })
	return count
}

// WaitForReady waits until exactly so many pods are ready.
func (w *Workload) WaitForReady(count int) {
	t, watcher := w.cluster.t, w.cluster.watcher
	t.Helper()
	if w.Ready() == count || watcher.waitUntil(func() bool { return watcher.history.ready[w.Name] == count }) {
		return
	}
	for _, pod := range w.Pods() {
		t.Logf("%s is %s on %q %s", pod.Name, pod.Status.Phase, pod.Spec.NodeName, conditionOf(&pod, corev1.PodScheduled).Message)
	}
	t.Fatalf("%s has %d ready pods, want %d", w.Name, w.Ready(), count)
}
