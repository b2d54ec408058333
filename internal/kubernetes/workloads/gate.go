package workloads

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// The health gate: after an eviction, a rollout waits until each workload is back at the ready count that it had before.

// Expectation is the ready count that a workload has to get back to. Its JSON is kept on a Node, so it is a stored format.
type Expectation struct {
	Workload
	Ready int `json:"ready"`
}

// ReadyCounts counts the pods that serve, by workload.
func ReadyCounts(pods []*Pod) map[Workload]int {
	counts := map[Workload]int{}
	for _, pod := range pods {
		if pod.Serves() {
			counts[pod.Workload]++
		}
	}
	return counts
}

// Expect returns what the gate waits for once the pods are evicted. Jobs, bare pods and unready pods add nothing to it.
func (c *Cluster) Expect(evicted []*Pod) []Expectation {
	counts := ReadyCounts(c.Pods)
	var expected []Expectation
	for workload := range ReadyCounts(evicted) {
		expected = append(expected, Expectation{Workload: workload, Ready: counts[workload]})
	}
	slices.SortFunc(expected, func(a, b Expectation) int { return cmp.Compare(a.String(), b.String()) })
	return expected
}

// Shortfall is a workload that is not back yet.
type Shortfall struct {
	Expectation
	Have int
	// Unready are its pods that could make up the difference.
	Unready []*Pod
}

// Shortfalls holds pods against what is expected.
func Shortfalls(expected []Expectation, pods []*Pod) []Shortfall {
	counts, unready := ReadyCounts(pods), map[Workload][]*Pod{}
	for _, pod := range pods {
		if !pod.Ready && !pod.Terminating() {
			unready[pod.Workload] = append(unready[pod.Workload], pod)
		}
	}
	var short []Shortfall
	for _, want := range expected {
		if have := counts[want.Workload]; have < want.Ready {
			short = append(short, Shortfall{Expectation: want, Have: have, Unready: unready[want.Workload]})
		}
	}
	return short
}

// NeedsOnlyNodes reports a workload that would be back if its unscheduled pods had somewhere to run.
func (s Shortfall) NeedsOnlyNodes() bool {
	return s.Have+pick.Count(s.Unready, func(pod *Pod) bool { return pod.Node == "" }) >= s.Ready
}

// Describe gives the reason of one pod. It prefers one that is not among the earlier UIDs, which were unready for their own reasons.
func (s Shortfall) Describe(earlier map[string]bool) string {
	text := fmt.Sprintf("%s has %s and had %d", s.Workload, problem.Count(s.Have, "ready pod"), s.Ready)
	if len(s.Unready) == 0 {
		return text + ": its controller has made no replacement, and its events may say why"
	}
	pod := s.Unready[max(slices.IndexFunc(s.Unready, func(pod *Pod) bool { return !earlier[pod.UID] }), 0)]
	if pod.Node == "" {
		return fmt.Sprintf("%s: pod %s has no Node (%s)", text, pod.Name, pod.Trouble)
	}
	return fmt.Sprintf("%s: pod %s on Node %s is not ready (%s)", text, pod.Name, pod.Node, pod.Trouble)
}

// TrialPod chooses the single pod whose eviction tries the new Nodes at the least risk. It returns nil if none can go now.
// from are the Nodes to take it from, in order. It must fit on one of the new Nodes, if there are any.
// Workloads that have been tried come last, since their pods were seen to go elsewhere.
func (c *Cluster) TrialPod(from []string, newNodes Names, tried map[Workload]bool, suitable func(*Pod) bool) *Pod {
	counts, position, names := ReadyCounts(c.Pods), map[string]int{}, Names{}
	for i, name := range from {
		position[name], names[name] = i, true
	}
	flag := func(set bool) int {
		if set {
			return 1
		}
		return 0
	}
	candidates := pick.Where(c.Evictable(names), func(pod *Pod) bool { return pod.Serves() && pod.ProtectedBy == "" && suitable(pod) })
	slices.SortStableFunc(candidates, func(a, b *Pod) int {
		return cmp.Or(
			flag(counts[a.Workload] == 1)-flag(counts[b.Workload] == 1),
			flag(c.canSurge(b, counts))-flag(c.canSurge(a, counts)),
			flag(tried[a.Workload])-flag(tried[b.Workload]),
			flag(a.Critical)-flag(b.Critical),
			flag(len(a.Claims) > 0)-flag(len(b.Claims) > 0),
			position[a.Node]-position[b.Node],
			counts[b.Workload]-counts[a.Workload],
		)
	})
	room := c.Room(func(node Node) bool { return newNodes[node.Name] })
	for _, pod := range candidates {
		budgets := c.BudgetsOf(pod)
		allowed := len(budgets) == 0 || len(budgets) == 1 && budgets[0].Allowed > 0 || c.canSurge(pod, counts)
		if allowed && (len(newNodes) == 0 || len(room.Take([]*Pod{pod})) == 0) {
			return pod
		}
	}
	return nil
}

// Serving reports whether a pod of some workload is ready on one of the Nodes.
func Serving(pods []*Pod, nodes Names) bool {
	return slices.ContainsFunc(pods, func(pod *Pod) bool { return nodes[pod.Node] && pod.Serves() })
}
