package kapsule

import (
	"maps"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
)

// Worker is a node that has a server, as Kubernetes would see it.
type Worker struct {
	ID, Name, ProviderID, Version string
	Hardware                      catalog.Type
	DiskSize, MaxPods             uint64
	// Labels and Taints include those that tags give.
	Labels                map[string]string
	Taints, StartupTaints []Taint
	// UserData joins all of the pool's entries.
	UserData string
	// Running means that its kubelet is up.
	Running bool
	// Draining means that it waits for FinishDrain, which is due after DrainLimit of wall time at the latest.
	Draining   bool
	DrainLimit time.Duration
}

// Workers lists the nodes that have a server, oldest first.
func (k *Kapsule) Workers() []Worker {
	defer k.cloud.Lock()()
	var workers []Worker
	for _, n := range k.nodes.All() {
		if n.server != nil {
			workers = append(workers, k.worker(n))
		}
	}
	return workers
}

func (k *Kapsule) worker(n *node) Worker {
	p := n.pool
	w := Worker{
		ID: n.ID, Name: n.Name, ProviderID: n.ProviderID, Version: n.Version,
		Hardware: k.catalog.Hardware(p.Zone, p.NodeType), DiskSize: p.RootVolumeSize, MaxPods: p.maxPods(),
		StartupTaints: list(p.StartupTaints),
		Running:       n.Status == StatusReady || (n.evicting && (n.Status == StatusRebooting || k.removals[n.removal].Status == StatusReady)),
		Draining:      n.evicting, DrainLimit: k.world.WallTime(p.gracePeriod()),
	}
	for _, content := range p.UserData {
		w.UserData += string(content) + "\n"
	}

	tags := n.serverTags()
	if k.tagsConverted {
		tags = n.kapsuleTags(nil)
	}
	w.Labels, w.Taints = ReadTags(tags)
	maps.Copy(w.Labels, k.standardLabels(p))
	maps.Copy(w.Labels, p.Labels)
	if w.Hardware.GPUs > 0 {
		w.Labels[gpuLabel] = "true"
	}
	for _, native := range p.Taints {
		w.Taints = withTaint(w.Taints, native)
	}
	return w
}

// standardLabels are those that the kubelet and the cloud controller manager give every node of the pool.
func (k *Kapsule) standardLabels(p *pool) map[string]string {
	return map[string]string{
		"kubernetes.io/os":                 "linux",
		"kubernetes.io/arch":               k.catalog.Hardware(p.Zone, p.NodeType).KubernetesArch(),
		"node.kubernetes.io/instance-type": p.serverType(),
		"topology.kubernetes.io/zone":      p.Zone,
		"topology.kubernetes.io/region":    p.Region,
	}
}

// serverType is the node type in the Instance API's spelling.
func (p *pool) serverType() string { return strings.ReplaceAll(strings.ToUpper(p.NodeType), "_", "-") }
