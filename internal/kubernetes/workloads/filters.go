package workloads

import (
	"slices"
	"strconv"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// Rule is one of the scheduler's filters.
type Rule int

// The rules, in the order in which they are checked. Preemption cannot help against those before RoomRule.
const (
	NoRule Rule = iota
	// NotReadyRule also covers a Node that does not exist. Unlike the scheduler, it holds for a pod that tolerates such a Node.
	NotReadyRule
	CordonRule
	TaintRule
	SelectorRule
	VolumeRule
	RoomRule
	PortRule
	VolumeLimitRule
	SpreadRule
	PodAffinityRule
	AntiAffinityRule
)

func (r Rule) String() string {
	return [...]string{
		"none", "not ready", "cordon", "taint", "selector", "volume", "room", "host port", "volume limit", "spread", "pod affinity", "anti-affinity",
	}[r]
}

// Refusal is the first rule that keeps a pod off a Node. It is zero if the pod fits. Layout.Explain puts it into words.
type Refusal struct {
	Rule Rule
	// Subject is what the rule is about: a taint's key, a claim, a resource, a port, a CSI driver or a topology key.
	Subject string
}

// Refusal judges a lifted pod on a Node, with no preemption.
func (l *Layout) Refusal(pod *Pod, node string) Refusal {
	return l.check(pod).refusal(l.node(node), nil)
}

// podCheck judges one pod on any Node of a layout that stays as it is.
type podCheck struct {
	layout *Layout
	pod    *indexedPod
	// domains is counted when the first Node passes the other rules.
	domains *domainRules
}

func (l *Layout) check(pod *Pod) *podCheck {
	if l.lastCheck == nil || l.lastCheck.pod.Pod != pod {
		l.lastCheck = &podCheck{layout: l, pod: l.index.of(pod)}
	}
	return l.lastCheck
}

// refusal applies every rule. preempted are pods that the layout has on this Node, and that node no longer holds.
func (c *podCheck) refusal(node *layoutNode, preempted []*indexedPod) Refusal {
	if node == nil || !node.Ready {
		return Refusal{Rule: NotReadyRule}
	}
	if node.Cordoned && !tolerates(c.pod.Pod, []corev1.Taint{cordonTaint}) {
		return Refusal{Rule: CordonRule}
	}
	if refusal := c.layout.index.cluster.barredBy(c.pod.Pod, node.object); refusal.Rule != NoRule {
		return refusal
	}
	if refusal := node.lacks(c.pod); refusal.Rule != NoRule {
		return refusal
	}
	if c.domains == nil {
		c.domains = c.layout.domainRulesOf(c.pod)
	}
	return c.domains.refusal(node, preempted)
}

// barredBy applies the rules that do not depend on other pods.
func (c *Cluster) barredBy(pod *Pod, node *corev1.Node) Refusal {
	if taint, found := untolerated(pod, node.Spec.Taints, keepsPodsOut); found {
		return Refusal{TaintRule, taint.Key}
	}
	if !selects(pod, node) {
		return Refusal{Rule: SelectorRule}
	}
	for _, claim := range pod.Claims {
		if !c.Volumes[claim].reaches(node) {
			return Refusal{VolumeRule, claim.Name}
		}
	}
	return Refusal{}
}

// allows reports whether a pod could run on a Node, were there no other pods.
func (c *Cluster) allows(pod *Pod, node Node) bool {
	return c.barredBy(pod, node.object()).Rule == NoRule
}

func selects(pod *Pod, node *corev1.Node) bool {
	matches, _ := pod.Affinity.Match(node)
	return matches
}

func tolerates(pod *Pod, taints []corev1.Taint) bool {
	_, found := untolerated(pod, taints, keepsPodsOut)
	return !found
}

func keepsPodsOut(taint *corev1.Taint) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule
}

func untolerated(pod *Pod, taints []corev1.Taint, counts func(*corev1.Taint) bool) (corev1.Taint, bool) {
	if len(taints) == 0 {
		return corev1.Taint{}, false
	}
	// The API server accepts the operators Gt and Lt only where the scheduler follows them.
	return scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Tolerations, counts, true)
}

// lacks applies the rules about what the Node's own pods use up: resources, host ports and volume attachments.
func (n *layoutNode) lacks(pod *indexedPod) Refusal {
	if resource := n.free.Lacks(&pod.Requests); resource != "" {
		return Refusal{RoomRule, string(resource)}
	}
	for _, port := range pod.rules.Ports {
		if n.userOf(port) != nil {
			return Refusal{PortRule, strconv.Itoa(int(port.Number))}
		}
	}
	for _, volume := range pod.volumes {
		if n.exceedsVolumeLimit(pod, volume.driver) {
			return Refusal{VolumeLimitRule, volume.driver}
		}
	}
	return Refusal{}
}

func (n *layoutNode) userOf(port hostPort) *indexedPod {
	for _, pod := range n.pods {
		if slices.ContainsFunc(pod.rules.Ports, port.clashesWith) {
			return pod
		}
	}
	return nil
}

// exceedsVolumeLimit counts a volume once, however many pods use it. A pod that brings no new volume passes even on a Node over its limit.
func (n *layoutNode) exceedsVolumeLimit(pod *indexedPod, driver string) bool {
	limit, limited := n.VolumeLimits[driver]
	if !limited {
		return false
	}
	attached := make([]string, 0, 32)
	attach := func(user *indexedPod) {
		for _, volume := range user.volumes {
			if volume.driver == driver && !slices.Contains(attached, volume.name) {
				attached = append(attached, volume.name)
			}
		}
	}
	for _, other := range n.pods {
		attach(other)
	}
	before := len(attached)
	attach(pod)
	return len(attached) > max(before, limit)
}
