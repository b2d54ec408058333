package kubetest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Mark forgets the evictions, the moves and the lowest ready counts so far.
func (c *FullCluster) Mark() { c.watcher.read((*podHistory).mark) }

// Reading is what has happened to a workload since the cluster's Mark.
type Reading struct {
	// AtMark, Lowest and Now count the pods that were ready and not terminating.
	AtMark, Lowest, Now int
	// LowestInBalancers is Lowest for the pods on Nodes that are in the external load balancers.
	LowestInBalancers int
	// Succeeded counts the ready pods that have since finished their work.
	Succeeded int
	// Moves says, by a pod's name, how often it and its successors have left a Node, by eviction or in any other way.
	// It lacks the pods that have stayed, and those of DaemonSets.
	Moves map[string]int
}

// Readings holds the Reading of every workload that has had a pod, by its name, all taken at one moment.
func (c *FullCluster) Readings() map[string]Reading {
	readings := map[string]Reading{}
	c.watcher.readWithNodes(func(h *podHistory) {
		inBalancers := h.balancers.lowest(h.markedAt, h.completeUpTo)
		for name, lowest := range h.lowest {
			readings[name] = Reading{
				AtMark: h.atMark[name], Lowest: lowest, Now: h.ready[name],
				LowestInBalancers: inBalancers[name], Succeeded: h.succeeded[name], Moves: h.successions.moves(name),
			}
		}
	})
	return readings
}

// Reading returns the workload's entry in Readings.
func (w *Workload) Reading() Reading { return w.cluster.Readings()[w.Name] }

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
