package scheduler_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// podsPerCrowd are offered one after another, since each verdict depends on the ones before.
const podsPerCrowd = 120

const (
	bothAccept  = "both accept"
	bothPreempt = "both preempt, among pods of equal priority"
	sameVictims = "both preempt the same pods"
	neverPolicy = "both refuse a pod that may not preempt"
)

// schedulersWords are what the scheduler says when it refuses by each of our rules.
var schedulersWords = map[workloads.Rule]string{
	workloads.CordonRule: "were unschedulable", workloads.TaintRule: "untolerated taint", workloads.SelectorRule: "node affinity/selector",
	workloads.RoomRule: "Insufficient cpu", workloads.PortRule: "free ports", workloads.VolumeLimitRule: "max volume count",
	workloads.SpreadRule: "topology spread constraints", workloads.PodAffinityRule: "pod affinity rules", workloads.AntiAffinityRule: "anti-affinity rules",
}

func TestRulesBetweenPodsAgreeWithTheScheduler(t *testing.T) {
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*clusters; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := newCrowd(t, draws{rand.New(rand.NewPCG(uint64(seed), 1))})
			for i := range podsPerCrowd {
				if i%20 == 0 {
					c.heartbeat()
				}
				pod, node := c.draw.sociablePod(c.namespaces), c.nodes[c.draw.IntN(len(c.nodes))]
				pod.Name = fmt.Sprint("pod-", i)
				if c.draw.oneIn(4) {
					// The selector mostly fits this Node, since it is here to leave others out of the spread.
					pod.Spec.NodeSelector = map[string]string{"tier": c.draw.oneOf(node.Labels["tier"], node.Labels["tier"], node.Labels["tier"], "1")}
				}
				tally[c.compare(pod, node.Name)]++
			}
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%5d  %s", tally[outcome], outcome)
	}
	wanted := []string{bothAccept, sameVictims, neverPolicy}
	for rule := workloads.RoomRule; rule <= workloads.AntiAffinityRule; rule++ {
		wanted = append(wanted, bothRefuse+rule.String())
	}
	for _, outcome := range wanted {
		if tally[outcome] == 0 {
			t.Errorf("no pod had the outcome %q, so that was not compared", outcome)
		}
	}
}

// compare offers a pod to a Node, holds our verdict against the scheduler's, and brings the layout up to date.
func (c *crowd) compare(offered *corev1.Pod, node string) (outcome string) {
	created, theirs := c.schedule(offered, node)
	pod := workloads.PodOf(created)
	refusal := c.layout.Refusal(pod, node)
	ours, found := c.layout.Find(pod, []string{node})
	disagree := func(how string) {
		c.t.Fatalf("%s on %s: %s\nwe: %+v, %+v\nthe scheduler: %+v\nlabels: %v\n%s", pod, node, how, refusal, ours, theirs, pod.Labels, &created.Spec)
	}
	if found != (theirs.refusal == "") || (len(ours.Preempted) == 0) != (len(theirs.preempted) == 0) {
		disagree("the verdicts differ")
	}
	if !found {
		// The scheduler names the first rule that fails too, but it checks ports before room.
		portsFirst := refusal.Rule == workloads.RoomRule && strings.Contains(theirs.refusal, schedulersWords[workloads.PortRule])
		if !strings.Contains(theirs.refusal, schedulersWords[refusal.Rule]) && !portsFirst {
			disagree("the reasons differ")
		}
		if c.wouldPreempt(created, node) {
			return neverPolicy
		}
		return bothRefuse + refusal.Rule.String()
	}

	outcome = bothAccept
	if len(ours.Preempted) > 0 {
		outcome = bothPreempt
		if !c.hasTies(ours) {
			outcome = sameVictims
		}
	}
	if outcome == sameVictims && !maps.Equal(setOf(ours.Preempted), setOf(theirs.preempted)) {
		disagree("the victims differ")
	}
	for _, victim := range theirs.preempted {
		c.layout.Lift(victim)
	}
	if c.layout.Refusal(pod, node).Rule != workloads.NoRule {
		disagree("we still refuse once the scheduler's victims have gone")
	}
	c.layout.Put(pod, node)
	return outcome
}

// wouldPreempt reports a refused pod that only its preemption policy keeps out.
func (c *crowd) wouldPreempt(refused *corev1.Pod, node string) bool {
	eager := refused.DeepCopy()
	eager.Spec.PreemptionPolicy = nil
	_, found := c.layout.Find(workloads.PodOf(eager), []string{node})
	return found
}

// hasTies reports a victim that has the priority of another pod on its Node. The scheduler chooses between them by their start times.
func (c *crowd) hasTies(spot workloads.Spot) bool {
	return slices.ContainsFunc(spot.Preempted, func(victim *workloads.Pod) bool {
		return pick.Count(c.layout.PodsOn(spot.Node), func(other *workloads.Pod) bool { return other.Priority == victim.Priority }) > 1
	})
}

func setOf(pods []*workloads.Pod) map[*workloads.Pod]bool {
	set := map[*workloads.Pod]bool{}
	for _, pod := range pods {
		set[pod] = true
	}
	return set
}
