package workloads

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// host is a Node with the room that it has left.
type host struct {
	node *corev1.Node
	free Resources
	// guests are the pods that have been given room here, and do not run here yet.
	guests []*Pod
}

func newHost(node Node, pods []*Pod) *host {
	h := &host{
		node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}, Spec: corev1.NodeSpec{Taints: node.Taints}},
		free: node.Allocatable,
	}
	for _, pod := range pods {
		h.free = h.free.less(pod.Requests)
	}
	return h
}

func (h *host) clone() *host {
	return &host{node: h.node, free: h.free, guests: slices.Clip(h.guests)}
}

// hosts returns the chosen Nodes that take new pods. A terminating pod takes no room, since it will soon have gone.
func (c *Cluster) hosts(chosen func(Node) bool) []*host {
	running := map[string][]*Pod{}
	for _, pod := range c.Pods {
		if !pod.Terminating() {
			running[pod.Node] = append(running[pod.Node], pod)
		}
	}
	var hosts []*host
	for _, node := range c.Nodes {
		if node.Ready && !node.Cordoned && chosen(node) {
			hosts = append(hosts, newHost(node, running[node.Name]))
		}
	}
	return hosts
}

// rule is one of the scheduler's rules, other than room, that we check.
type rule int

const (
	noRule rule = iota
	taintRule
	selectorRule
	volumeRule
)

// barredBy returns the first rule, other than room, that keeps a pod off a Node.
func (c *Cluster) barredBy(pod *Pod, node *corev1.Node) rule {
	if _, found := untolerated(pod, node.Spec.Taints, keepsPodsOut); found {
		return taintRule
	}
	if matches, _ := pod.Affinity.Match(node); !matches {
		return selectorRule
	}
	if c.unreachableClaim(pod, node) != nil {
		return volumeRule
	}
	return noRule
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

func (c *Cluster) unreachableClaim(pod *Pod, node *corev1.Node) *Claim {
	for _, claim := range pod.Claims {
		if !c.Volumes[claim].reaches(node) {
			return &claim
		}
	}
	return nil
}

func (c *Cluster) fits(pod *Pod, h *host) bool {
	return h.free.lacks(&pod.Requests) == "" && c.barredBy(pod, h.node) == noRule
}

// place puts a pod on the first host that takes it, and reports whether one did.
func (c *Cluster) place(pod *Pod, hosts []*host) bool {
	for _, h := range hosts {
		if c.fits(pod, h) {
			h.free = h.free.less(pod.Requests)
			h.guests = append(h.guests, pod)
			return true
		}
	}
	return false
}

// largestFirst is the order in which first-fit packs well.
func largestFirst(pods []*Pod) []*Pod {
	// A core weighs as much as 4 GiB, which is how most machines are cut.
	const bytesPerMillicore = 4 << 20
	size := func(pod *Pod) int64 { return pod.Requests.MilliCPU + pod.Requests.Memory/bytesPerMillicore }
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(b.Requests.GPU, a.Requests.GPU), cmp.Compare(size(b), size(a)))
	})
}

// waiting returns the pods that will take any room that appears. Those that may be waiting for something else are left out.
func (c *Cluster) waiting() []*Pod {
	return pick.Where(c.Pods, func(pod *Pod) bool {
		return pod.Node == "" && !pod.Terminating() && !pod.HasOtherRules && len(pod.Claims) == 0
	})
}

// WithoutRoom returns the ready pods of the leaving Nodes that fit on none of the others.
func (c *Cluster) WithoutRoom(leaving Names) []*Pod {
	room := c.Room(func(node Node) bool { return !leaving[node.Name] })
	return room.Take(pick.Where(c.moving(leaving), func(pod *Pod) bool { return pod.Ready }))
}

// Room is the free space on some Nodes, which pods are put into one set after another.
type Room struct {
	cluster *Cluster
	hosts   []*host
}

// Room returns the space on the chosen Nodes, less what the pods that are already waiting will take.
func (c *Cluster) Room(chosen func(Node) bool) *Room {
	room := &Room{cluster: c, hosts: c.hosts(chosen)}
	room.Take(c.waiting())
	return room
}

// Take puts pods into the room, and returns those that it cannot hold.
func (r *Room) Take(pods []*Pod) (left []*Pod) {
	for _, pod := range largestFirst(pods) {
		if !r.cluster.place(pod, r.hosts) {
			left = append(left, pod)
		}
	}
	return left
}

// TakeNodes puts the pods of the Nodes into the room if all that serve fit, and otherwise changes nothing.
func (r *Room) TakeNodes(nodes Names) bool {
	trial := &Room{cluster: r.cluster}
	pods := r.cluster.moving(nodes)
	for _, h := range r.hosts {
		if nodes[h.node.Name] {
			// The pods that were counting on this Node need room again.
			pods = append(pods, h.guests...)
		} else {
			trial.hosts = append(trial.hosts, h.clone())
		}
	}
	if len(trial.Take(pick.Where(pods, (*Pod).Serves))) > 0 {
		return false
	}
	trial.Take(pick.Where(pods, func(pod *Pod) bool { return !pod.Serves() }))
	r.hosts = trial.hosts
	return true
}
