package workloads

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The rules that count pods by topology domain: spread, pod affinity and anti-affinity.
// A domain is all the Nodes that have one value of a label, which is called the topology key.

// domainCount counts the pods of a group in each domain.
type domainCount struct {
	topologyKey string
	group       *podGroup
	byDomain    map[string]int
	total       int
}

// countDomains counts on the Nodes that are included, or on all if included is nil. It is indexed by a Node's position.
func (l *Layout) countDomains(topologyKey string, group *podGroup, included []bool) domainCount {
	count := domainCount{topologyKey: topologyKey, group: group, byDomain: map[string]int{}}
	// Counting by Node first saves looking up a label for each pod of a large workload.
	byNode := make([]int32, len(l.nodes))
	for _, pod := range group.members {
		if pod.id < len(l.podAt) && l.podAt[pod.id] != lifted {
			byNode[l.podAt[pod.id]]++
		}
	}
	for position, pods := range byNode {
		if pods == 0 || (included != nil && !included[position]) {
			continue
		}
		if domain, has := l.nodes[position].Labels[topologyKey]; has {
			count.byDomain[domain] += int(pods)
			count.total += int(pods)
		}
	}
	return count
}

// around returns the count in a Node's domain, less the pods preempted from that Node. inDomain is false if the Node lacks the key.
func (c *domainCount) around(node *layoutNode, preempted []*indexedPod) (count int, inDomain bool) {
	domain, inDomain := node.Labels[c.topologyKey]
	if !inDomain {
		return 0, false
	}
	return c.byDomain[domain] - c.among(preempted), true
}

func (c *domainCount) among(pods []*indexedPod) (count int) {
	for _, pod := range pods {
		if c.group.has(pod) {
			count++
		}
	}
	return count
}

// domainRules are the counts that decide where one pod may go.
type domainRules struct {
	pod      *indexedPod
	spread   []spreadCount
	partners []domainCount
	// avoided counts the pods that this one's anti-affinity selects, and those whose anti-affinity selects this one.
	avoided []domainCount
}

type spreadCount struct {
	domainCount
	// lowest is the count of the emptiest domain. A domain takes the pod if it is at most lead above that.
	lowest, lead int
	// candidates are the Nodes whose domains count. Once isThinned is set, there is only one of each domain.
	candidates []*layoutNode
	isThinned  bool
}

func (l *Layout) domainRulesOf(pod *indexedPod) *domainRules {
	rules := &domainRules{pod: pod}
	for i, spec := range pod.rules.Spread {
		rules.spread = append(rules.spread, l.countSpread(pod, spec, pod.rules.spreadGroups[i]))
	}
	for _, term := range pod.rules.Affinity {
		rules.partners = append(rules.partners, l.countDomains(term.TopologyKey, pod.rules.partners, nil))
	}
	for _, term := range pod.rules.antiTerms {
		rules.avoided = append(rules.avoided, l.countDomains(term.topologyKey, term.selected, nil))
	}
	own := len(rules.avoided)
	for _, group := range pod.groups {
		for _, term := range group.avoidedBy {
			rules.avoided = append(rules.avoided, l.countDomains(term.topologyKey, term.owners, nil))
		}
	}
	// A pod's groups are in no fixed order, and the same layout must always give the same refusal.
	slices.SortFunc(rules.avoided[own:], func(a, b domainCount) int { return strings.Compare(a.topologyKey, b.topologyKey) })
	return rules
}

func (l *Layout) countSpread(pod *indexedPod, spec spreadSpec, group *podGroup) spreadCount {
	included := make([]bool, len(l.nodes))
	candidates := make([]*layoutNode, 0, len(l.nodes)+len(l.coming))
	for position, node := range l.nodes {
		if node != nil && spec.includes(pod, node) {
			included[position] = true
			candidates = append(candidates, node)
		}
	}
	for _, node := range l.coming {
		if spec.TopologyKey != corev1.LabelHostname && spec.includes(pod, node) {
			candidates = append(candidates, node)
		}
	}
	count := l.countDomains(spec.TopologyKey, group, included)
	lead := spec.MaxSkew
	if group.has(pod) {
		lead--
	}
	return spreadCount{domainCount: count, lowest: lowestCount(pod, spec, &count, candidates), lead: lead, candidates: candidates}
}

// includes reports whether a Node and its pods count for the constraint. It must have the keys of all the pod's constraints.
func (s *spreadSpec) includes(pod *indexedPod, node *layoutNode) bool {
	for i := range pod.rules.Spread {
		if _, has := node.Labels[pod.rules.Spread[i].TopologyKey]; !has {
			return false
		}
	}
	if s.HonorsAffinity && !selects(pod.Pod, node.object) {
		return false
	}
	return !s.HonorsTaints || tolerates(pod.Pod, node.Taints)
}

// lowestCount returns the count of the emptiest domain of the Nodes, or 0 if they have fewer domains than minDomains.
func lowestCount(pod *indexedPod, spec spreadSpec, count *domainCount, nodes []*layoutNode) int {
	lowest := math.MaxInt
	domains := map[string]bool{}
	for _, node := range nodes {
		domain := node.Labels[spec.TopologyKey]
		if len(domains) < spec.MinDomains {
			domains[domain] = true
		}
		// A Room fills one Node after another, where the scheduler would have left room on each for its share of this workload.
		// So a Node that a Room has filled does not hold the others down.
		if pods := count.byDomain[domain]; pods < lowest && (!node.packed || node.lacks(pod).Rule == NoRule) {
			lowest = pods
		}
		if lowest == 0 {
			return 0
		}
	}
	if len(domains) < spec.MinDomains {
		return 0
	}
	return lowest
}

func (r *domainRules) refusal(node *layoutNode, preempted []*indexedPod) Refusal {
	for i := range r.spread {
		// Preemption can lower the lowest count only by making this domain the emptiest, and then the pod passes either way.
		spread := &r.spread[i]
		if count, inDomain := spread.around(node, preempted); !inDomain || count-spread.lowest > spread.lead {
			return Refusal{SpreadRule, spread.topologyKey}
		}
	}
	for i := range r.partners {
		partners := &r.partners[i]
		if count, inDomain := partners.around(node, preempted); !inDomain || (count == 0 && !r.isFirstOfItsKind(preempted)) {
			return Refusal{PodAffinityRule, partners.topologyKey}
		}
	}
	for i := range r.avoided {
		if count, _ := r.avoided[i].around(node, preempted); count > 0 {
			return Refusal{AntiAffinityRule, r.avoided[i].topologyKey}
		}
	}
	return Refusal{}
}

// isFirstOfItsKind reports a pod that matches its own affinity while no other does. It may go to any domain.
func (r *domainRules) isFirstOfItsKind(preempted []*indexedPod) bool {
	hasPartner := slices.ContainsFunc(r.partners, func(count domainCount) bool { return count.total > count.among(preempted) })
	return !hasPartner && r.pod.rules.partners.has(r.pod)
}
