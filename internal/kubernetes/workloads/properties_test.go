package workloads_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// world is a random cluster in which every pod fits where it runs. Its pool's Nodes are all alike.
type world struct {
	workloads.Cluster
	*rand.Rand
	pool workloads.Names
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), pool: workloads.Names{}}
	oneDongle := func(n *workloads.Node) { n.Allocatable.Other = map[corev1.ResourceName]int64{dongle: 1} }
	for i := range 1 + w.IntN(5) {
		name := fmt.Sprint("old-", i)
		w.pool[name] = true
		w.fill(node(name, labelled("tier", "web"), oneDongle))
	}
	for i := range w.IntN(3) {
		w.fill(node(fmt.Sprint("other-", i), labelled("tier", []string{"web", "db"}[w.IntN(2)]), oneDongle))
	}
	return w
}

func (w *world) fill(n workloads.Node) {
	w.Nodes = append(w.Nodes, n)
	w.Pods = append(w.Pods, pod("agent-"+n.Name, n.Name, 200, daemon, pinned))
	milliCPU, memory := n.Allocatable.MilliCPU-200, n.Allocatable.Memory
	for i := range w.IntN(10) {
		p := pod(fmt.Sprintf("app%d-%d", w.IntN(5), len(w.Pods)), n.Name, 100*w.Int64N(20))
		p.Requests.Memory = gib * w.Int64N(7)
		if i == 0 && w.IntN(2) == 0 {
			p.Requests.Other = map[corev1.ResourceName]int64{dongle: 1}
		}
		edits := []podEdit{unready, bare, job, protected, tolerating("gpu"), selecting("tier", n.Labels["tier"])}
		if choice := w.IntN(2 * len(edits)); choice < len(edits) {
			edits[choice](p)
		}
		if p.Requests.MilliCPU <= milliCPU && p.Requests.Memory <= memory {
			milliCPU, memory = milliCPU-p.Requests.MilliCPU, memory-p.Requests.Memory
			w.Pods = append(w.Pods, p)
		}
	}
}

func (w *world) change() workloads.Change {
	change := cores(1 + w.Int64N(8))
	change.Before = tier("web")
	change.After = []workloads.Traits{tier("web"), tier("db"), taints("gpu", "NoSchedule"), taints("gpu", "NoExecute")}[w.IntN(4)]
	return change
}

// inEveryWorld stops at the first seed that fails.
func inEveryWorld(t *testing.T, check func(w *world)) {
	t.Helper()
	for seed := range uint64(300) {
		check(newWorld(seed))
		if t.Failed() {
			t.Fatalf("the seed is %d", seed)
		}
	}
}

func total(all pods) (milliCPU, memory, dongles int64) {
	for _, p := range all {
		milliCPU, memory, dongles = milliCPU+p.Requests.MilliCPU, memory+p.Requests.Memory, dongles+p.Requests.Other[dongle]
	}
	return milliCPU, memory, dongles
}

func TestANodeIsNeverOverfilledAndRefusesNoPodThatWouldFit(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		target := w.Nodes[0]
		fit := func(all pods) bool {
			milliCPU, memory, dongles := total(all)
			return milliCPU <= target.Allocatable.MilliCPU && memory <= target.Allocatable.Memory && dongles <= 1
		}
		offered := pick.Where(w.Evictable(w.pool), func(p *workloads.Pod) bool { return p.Node != target.Name })
		left := w.Room(func(n workloads.Node) bool { return n.Name == target.Name }).Take(offered)
		held := pick.Where(w.Pods, func(p *workloads.Pod) bool {
			return p.Node == target.Name || slices.Contains(offered, p) && !slices.Contains(left, p)
		})
		equal(t, "the pods that it holds fit", fit(held), true)
		for _, p := range left {
			equal(t, "the refused pod "+p.Name+" fits", fit(append(held, p)), false)
		}
	})
}

func TestOneEmptyNodeMakesRoomForAnyNodeLikeIt(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		spare := w.Nodes[0]
		spare.Name = "new"
		w.Nodes = slices.Insert(w.Nodes, w.IntN(len(w.Nodes)+1), spare)
		for name := range w.pool {
			onlyNew := func(n workloads.Node) bool { return n.Name == spare.Name }
			expectPods(t, "pods of "+name+" that are left", w.Room(onlyNew).Take(w.Evictable(names(name))), "")
		}
	})
}

func TestTheSameMachineStrandsNothingAndNeedsNoMoreNodes(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		got := w.Forecast(workloads.Rollout{Old: w.pool})
		if len(got.Stranded) > 0 || got.Wanted > len(w.pool) {
			t.Errorf("the forecast for %d Nodes is %+v", len(w.pool), got)
		}
	})
}

func TestTheNodesNeededHoldWhatThePodsRequest(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.Nodes = w.Nodes[:len(w.pool)]
		change := w.change()
		got := w.Forecast(workloads.Rollout{Old: w.pool, Change: change})
		placed := pick.Where(w.Evictable(w.pool), func(p *workloads.Pod) bool {
			return p.Serves() && !slices.ContainsFunc(got.Stranded, func(o workloads.Obstacle) bool { return o.Pod == p })
		})
		milliCPU, memory, dongles := total(placed)
		needed := int64(got.Needed)
		if milliCPU > needed*change.Hardware.MilliCPU || memory > needed*change.Hardware.Memory || dongles > needed {
			t.Errorf("%d Nodes of %+v cannot hold %d millicores, %d bytes and %d dongles", needed, change.Hardware, milliCPU, memory, dongles)
		}
		if got.Needed > len(placed) || got.Wanted < got.Needed {
			t.Errorf("the forecast for %d pods is %+v", len(placed), got)
		}
	})
}

func TestRelabellingHarmsOnlyThePodsThatTheChangeConcerns(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		equal(t, "no change", w.Relabel(w.pool, workloads.Change{Before: tier("web"), After: tier("web")}), workloads.Relabelling{})
		got := w.Relabel(w.pool, workloads.Change{After: taints("gpu", "NoExecute")})
		equal(t, "evicted", got.Evicted, pick.Where(w.Pods, func(p *workloads.Pod) bool { return w.pool[p.Node] && len(p.Tolerations) == 0 }))
		for _, obstacle := range got.Stranded {
			equal(t, obstacle.Pod.Name+" is among the evicted", slices.Contains(got.Evicted, obstacle.Pod), true)
		}
	})
}

// The pools of a cluster share one snapshot.
func TestTheRulesLeaveTheSnapshotAsItWas(t *testing.T) {
	seed := uint64(0)
	inEveryWorld(t, func(w *world) {
		change := w.change()
		w.Forecast(workloads.Rollout{Old: w.pool, Change: change})
		w.Relabel(w.pool, change)
		w.Room(anyNode).Take(w.Evictable(w.pool))
		equal(t, "snapshot", w.Cluster, newWorld(seed).Cluster)
		seed++
	})
}
