package workloads

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Layout says which pod is on which Node. It can be changed, to ask what the scheduler would then allow.
//
// It knows a pod by its address, and never changes a Pod or its Cluster. A Layout and its clones must stay on one goroutine.
type Layout struct {
	index *podIndex
	// nodes has a nil where a Node was removed. Clones share the entries, so an entry is replaced and never changed.
	nodes    []*layoutNode
	position map[string]int
	// podAt holds, by a pod's id, the position of its Node. Pods beyond its end are lifted.
	podAt []int32
	// coming are the Nodes of which a forecast may add copies. Their zones are spread domains before the first copy is there.
	coming []*layoutNode
	// lastCheck is kept until the layout changes, since callers ask about one pod on Node after Node.
	lastCheck *podCheck
}

const lifted = -1

// layoutNode is a Node with its pods.
type layoutNode struct {
	*Node
	// object is the Node as Kubernetes' own matchers take it. It has the taint of a cordon.
	object *corev1.Node
	pods   []*indexedPod
	free   Resources
	// packed is set once a Room has put a pod here.
	packed bool
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func isCordonTaint(taint corev1.Taint) bool { return taint.MatchTaint(&cordonTaint) }

func (n Node) object() *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}, Spec: corev1.NodeSpec{Taints: n.Taints}}
}

func newLayoutNode(node Node) *layoutNode {
	if node.Cordoned && !slices.ContainsFunc(node.Taints, isCordonTaint) {
		node.Taints = append(slices.Clip(node.Taints), cordonTaint)
	}
	return &layoutNode{Node: &node, object: node.object(), free: node.Allocatable}
}

// holding returns the Node with these pods in place of its own.
func (n layoutNode) holding(pods []*indexedPod) *layoutNode {
	n.pods, n.free = pods, n.Allocatable
	for _, pod := range pods {
		n.free = n.free.less(pod.Requests)
	}
	return &n
}

// with returns the Node with one more pod.
func (n layoutNode) with(pod *indexedPod) *layoutNode {
	n.pods = append(slices.Clip(n.pods), pod)
	n.free = n.free.less(pod.Requests)
	return &n
}

// isEmpty reports a Node that has no pods but those that belong to it.
func (n *layoutNode) isEmpty() bool {
	return !slices.ContainsFunc(n.pods, func(pod *indexedPod) bool { return !pod.BelongsToNode() })
}

// Layout returns all the Nodes with their pods. Terminating pods are left out, since they will soon have gone.
func (c *Cluster) Layout() *Layout {
	running := map[string][]*Pod{}
	for _, pod := range c.Pods {
		if !pod.Terminating() {
			running[pod.Node] = append(running[pod.Node], pod)
		}
	}
	layout := &Layout{index: newPodIndex(c), position: map[string]int{}}
	for _, node := range c.Nodes {
		layout.AddNode(node, running[node.Name])
	}
	return layout
}

// Clone returns a Layout that changes apart from this one.
func (l *Layout) Clone() *Layout {
	return &Layout{index: l.index, nodes: slices.Clone(l.nodes), position: maps.Clone(l.position), podAt: slices.Clone(l.podAt), coming: l.coming}
}

// AddNode adds a Node with its pods, in place of any that has its name.
// A pod that is already on another Node stays there, and this Node gets a copy, so one DaemonSet pod can stand for many.
func (l *Layout) AddNode(node Node, pods []*Pod) {
	l.RemoveNode(node.Name)
	position := len(l.nodes)
	l.position[node.Name] = position
	l.nodes = append(l.nodes, newLayoutNode(node))
	held := make([]*indexedPod, len(pods))
	for i, pod := range pods {
		if l.NodeOf(pod) != "" {
			twin := *pod
			twin.Node = node.Name
			pod = &twin
		}
		held[i] = l.index.of(pod)
		l.record(held[i], position)
	}
	l.replace(position, l.nodes[position].holding(held))
}

// RemoveNode removes a Node, which then is no longer a spread domain. The pods that it still has are lifted.
func (l *Layout) RemoveNode(name string) {
	position, known := l.position[name]
	if !known {
		return
	}
	for _, pod := range l.nodes[position].pods {
		l.record(pod, lifted)
	}
	delete(l.position, name)
	l.replace(position, nil)
}

// SetCordon acts as spec.unschedulable and its taint do.
func (l *Layout) SetCordon(name string, cordoned bool) {
	before := l.node(name)
	if before == nil {
		return
	}
	node := *before.Node
	node.Cordoned = cordoned
	node.Taints = slices.DeleteFunc(slices.Clone(node.Taints), isCordonTaint)
	l.replace(l.position[name], newLayoutNode(node).holding(before.pods))
}

// Lift takes a pod off its Node, if it is on one.
func (l *Layout) Lift(pod *Pod) {
	indexed := l.index.byPod[pod]
	node := l.nodeUnder(indexed)
	if node == nil {
		return
	}
	others := slices.DeleteFunc(slices.Clone(node.pods), func(other *indexedPod) bool { return other == indexed })
	l.replace(l.position[node.Name], node.holding(others))
	l.record(indexed, lifted)
}

// Put moves a pod to a Node, with no check. The pod may be one that the Cluster does not have. If there is no such Node, it is left lifted.
func (l *Layout) Put(pod *Pod, node string) {
	l.Lift(pod)
	position, known := l.position[node]
	if !known {
		return
	}
	indexed := l.index.of(pod)
	l.replace(position, l.nodes[position].with(indexed))
	l.record(indexed, position)
}

// NodeOf returns the name of a pod's Node, which is empty if the pod is lifted.
func (l *Layout) NodeOf(pod *Pod) string {
	if node := l.nodeUnder(l.index.byPod[pod]); node != nil {
		return node.Name
	}
	return ""
}

// PodsOn returns the pods of a Node, in the order in which they came.
func (l *Layout) PodsOn(node string) []*Pod { return plainPods(pick.Value(l.node(node)).pods) }

// Companions returns the other pods of a pod's Node that must move with it, because required hostname affinity ties them
// to it in either direction, directly or through one another. Pods that belong to the Node are never among them.
func (l *Layout) Companions(pod *Pod) []*Pod {
	first := l.index.byPod[pod]
	node := l.nodeUnder(first)
	if node == nil || pod.BelongsToNode() {
		return nil
	}
	tied := []*indexedPod{first}
	for i := 0; i < len(tied); i++ {
		for _, other := range node.pods {
			if (tied[i].follows(other) || other.follows(tied[i])) && !other.BelongsToNode() && !slices.Contains(tied, other) {
				tied = append(tied, other)
			}
		}
	}
	return plainPods(tied[1:])
}

// follows reports a pod whose affinity asks for a Node with a pod like the other.
func (p *indexedPod) follows(other *indexedPod) bool {
	byHostname := func(term termSpec) bool { return term.TopologyKey == corev1.LabelHostname }
	return slices.ContainsFunc(p.rules.Affinity, byHostname) && p.rules.partners.has(other)
}

func (l *Layout) node(name string) *layoutNode {
	if position, known := l.position[name]; known {
		return l.nodes[position]
	}
	return nil
}

// nodeUnder returns nil for a pod that is lifted, or nil itself.
func (l *Layout) nodeUnder(pod *indexedPod) *layoutNode {
	if pod == nil || pod.id >= len(l.podAt) || l.podAt[pod.id] == lifted {
		return nil
	}
	return l.nodes[l.podAt[pod.id]]
}

func (l *Layout) record(pod *indexedPod, position int) {
	for len(l.podAt) <= pod.id {
		l.podAt = append(l.podAt, lifted)
	}
	l.podAt[pod.id] = int32(position)
}

func (l *Layout) replace(position int, node *layoutNode) {
	l.nodes[position] = node
	l.lastCheck = nil
}

func plainPods(indexed []*indexedPod) []*Pod {
	pods := slices.Grow([]*Pod(nil), len(indexed))
	for _, pod := range indexed {
		pods = append(pods, pod.Pod)
	}
	return pods
}
