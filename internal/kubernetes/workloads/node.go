package workloads

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// OutdatedTaint steers new pods away from a Node that is to be replaced.
// cluster-autoscaler leaves taints with this prefix out of its templates.
const OutdatedTaint = "status-taint.cluster-autoscaler.kubernetes.io/kubepool-outdated"

// CordonTaintKey is the taint that goes with a cordon.
const CordonTaintKey = corev1.TaintNodeUnschedulable

// Node is what the rules need of a Node.
type Node struct {
	Name                  string
	Labels                map[string]string
	Taints                []corev1.Taint
	Capacity, Allocatable Resources
	Ready, Cordoned       bool
	// OutOfBalancers is set if it bears the label that keeps it out of external load balancers.
	OutOfBalancers bool
	// Protected is set if the Node itself asks not to be disrupted.
	Protected bool
	// VolumeLimits says how many volumes each CSI driver can attach to it. A driver that is missing has no limit.
	VolumeLimits map[string]int
}

// Named returns the Node under another name, which is also its hostname.
func (n Node) Named(name string) Node {
	labels := map[string]string{}
	maps.Copy(labels, n.Labels)
	labels[corev1.LabelHostname] = name
	n.Name, n.Labels = name, labels
	return n
}

// Zone is empty for a Node with no such label.
func (n Node) Zone() string { return zoneOf(n.Labels) }

// Outdated reports a Node that some rollout is about to drain.
func (n Node) Outdated() bool {
	return slices.ContainsFunc(n.Taints, func(taint corev1.Taint) bool { return taint.Key == OutdatedTaint })
}

// StartupTaint returns the key of a taint that the Node has yet to shed, if any. own are those that its pool declares.
func (n Node) StartupTaint(own []kubemeta.Taint) string {
	for _, taint := range n.Taints {
		if isStartupTaint(taint.Key) || slices.ContainsFunc(own, leanTaint(taint).SameSlot) {
			return taint.Key
		}
	}
	return ""
}

func isStartupTaint(key string) bool {
	known := []string{corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable, "node.cloudprovider.kubernetes.io/uninitialized"}
	return slices.Contains(known, key) || strings.HasSuffix(key, "/agent-not-ready") ||
		strings.HasPrefix(key, "startup-taint.cluster-autoscaler.kubernetes.io/") ||
		strings.HasPrefix(key, "ignore-taint.cluster-autoscaler.kubernetes.io/")
}

// isPassing reports a taint that tells of one Node's state, and not of its pool.
func isPassing(key string) bool {
	return isStartupTaint(key) || strings.HasPrefix(key, "node.kubernetes.io/") || strings.HasSuffix(key, "ClusterAutoscaler") ||
		strings.HasPrefix(key, "status-taint.")
}

func leanTaint(taint corev1.Taint) kubemeta.Taint {
	return kubemeta.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)}
}

// Traits are the labels and taints that a pool gives its Nodes.
type Traits struct {
	Labels map[string]string
	Taints []kubemeta.Taint
}

// Hardware is a type of machine.
type Hardware struct {
	// Type and Arch are spelled as in a Node's labels. An empty one stays as it is.
	Type, Arch            string
	MilliCPU, Memory, GPU int64
	// These two are 0 unless it is known, or has been estimated, what the type leaves to pods.
	AllocatableCPU, AllocatableMemory int64
	// UnusableDrivers names the CSI drivers whose volumes the type cannot mount.
	UnusableDrivers []string
}

// Change is how the configuration makes a pool's Nodes differ from those that it has.
type Change struct {
	Before, After Traits
	// Hardware is nil if the type stays, or nothing is known of the new one.
	Hardware *Hardware
	// MaxPods is 0 if the limit stays.
	MaxPods int64
	// Zones are those in which new Nodes will be made. It is empty if they all stay in one.
	Zones []string
	// InPlace is set if the labels and taints can also reach the Nodes that exist.
	InPlace bool
	// Added are the taints that are new to any of the Nodes that exist. Without InPlace, that is only to those that stay.
	Added []kubemeta.Taint
}

// Reach notes that the change is written to Nodes that have these traits now.
func (c *Change) Reach(present Traits) {
	for _, taint := range c.After.Taints {
		if !slices.Contains(present.Taints, taint) && !slices.Contains(c.Added, taint) {
			c.Added = append(c.Added, taint)
		}
	}
}

// AltersTraits reports a change of labels or taints.
func (c Change) AltersTraits() bool {
	sameTaints := slices.Equal(kubemeta.SortedTaints(c.Before.Taints), kubemeta.SortedTaints(c.After.Taints))
	return !sameTaints || !maps.Equal(c.Before.Labels, c.After.Labels)
}

// appliedTo returns a Node with the configured labels and taints.
func (c Change) appliedTo(node Node) Node {
	labels := map[string]string{}
	maps.Copy(labels, node.Labels)
	for key := range c.Before.Labels {
		delete(labels, key)
	}
	maps.Copy(labels, c.After.Labels)
	node.Labels = labels

	replaced := slices.Concat(c.Before.Taints, c.After.Taints)
	node.Taints = pick.Where(node.Taints, func(taint corev1.Taint) bool {
		return !isPassing(taint.Key) && !slices.ContainsFunc(replaced, leanTaint(taint).SameSlot)
	})
	for _, taint := range c.After.Taints {
		if isStartupTaint(taint.Key) && slices.Contains(c.Before.Taints, taint) {
			continue // the Node has shed it
		}
		node.Taints = append(node.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return node
}

// successorOf predicts the Node that will take another's place.
func (c Change) successorOf(model Node) Node {
	node := c.appliedTo(model).Named("a-new-node")
	node.Ready, node.Cordoned = true, false
	// A pool can declare a startup taint among its others. An agent lifts it before the Node counts as ready.
	node.Taints = pick.Where(node.Taints, func(taint corev1.Taint) bool { return !isStartupTaint(taint.Key) })
	if c.MaxPods > 0 {
		node.Allocatable.Pods = c.MaxPods
	}
	hardware := c.Hardware
	if hardware == nil {
		return node
	}
	for key, value := range map[string]string{
		corev1.LabelInstanceTypeStable: hardware.Type, corev1.LabelInstanceType: hardware.Type,
		corev1.LabelArchStable: hardware.Arch, "beta.kubernetes.io/arch": hardware.Arch,
	} {
		if value != "" {
			node.Labels[key] = value
		}
	}
	node.VolumeLimits = map[string]int{}
	maps.Copy(node.VolumeLimits, model.VolumeLimits)
	for _, driver := range hardware.UnusableDrivers {
		node.VolumeLimits[driver] = 0
	}
	node.Allocatable.MilliCPU = cmp.Or(hardware.AllocatableCPU, allocatableOf(hardware.MilliCPU, model.Capacity.MilliCPU, model.Allocatable.MilliCPU))
	node.Allocatable.Memory = cmp.Or(hardware.AllocatableMemory, allocatableOf(hardware.Memory, model.Capacity.Memory, model.Allocatable.Memory))
	if hardware.GPU == 0 || model.Allocatable.GPU == 0 {
		node.Allocatable.GPU = hardware.GPU
	} else {
		// Time slicing and partitions make one card count as several, so the count is not lowered.
		node.Allocatable.GPU = max(hardware.GPU, model.Allocatable.GPU)
	}
	return node
}

// movedTo returns a Node as it would be in another zone. Storage drivers name the zone in labels of their own.
func (n Node) movedTo(zone string) Node {
	from := zoneOf(n.Labels)
	n.Labels = maps.Clone(n.Labels)
	for key, value := range n.Labels {
		if value == from && from != "" {
			n.Labels[key] = zone
		}
	}
	return n
}

// allocatableOf guesses what a machine leaves to pods from what another one does. The guess is generous, since a wrong
// stop cannot be corrected, while a wrong pass is caught when the first new Node gives the real figure.
func allocatableOf(capacity, modelCapacity, modelAllocatable int64) int64 {
	reserved := max(modelCapacity-modelAllocatable, 0)
	if capacity < modelCapacity {
		reserved = int64(float64(reserved) * float64(capacity) / float64(modelCapacity))
	}
	return capacity - reserved
}
