package kubetest

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// Machine is a running simulated machine.
type Machine struct {
	// Type is in its cloud's spelling: DEV1-M, standard.medium.
	ID, Name, Type, ProviderID string
	// Node is its Node's name.
	Node string
}

// Kubelets plays the kubelets of a simulator's machines.
type Kubelets struct {
	cluster *Cluster
	cloud   *sim.Sim

	mu       sync.Mutex
	ready    map[string]bool
	notReady func(Machine) bool
	onJoin   func(Machine)
}

// RunKubelets registers a Node for each running Scaleway server, Kapsule node and Exoscale instance,
// whenever the code under test lists Nodes. A machine joins once; when it stops or
// goes, its Node stays and is no longer Ready.
//
// Parallel tests see each other's Nodes, so each simulator needs a Seed of its own.
func (c *Cluster) RunKubelets(cloud *sim.Sim) *Kubelets {
	k := &Kubelets{cluster: c, cloud: cloud, ready: map[string]bool{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kubelets = k
	return k
}

// NodeOf names the Node of the machine with this ID.
func (k *Kubelets) NodeOf(machineID string) string { return k.cluster.Namespace + "-" + machineID }

// KeepNotReady holds back the Nodes of the machines that match, or none if it is nil.
func (k *Kubelets) KeepNotReady(match func(Machine) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.notReady = match
}

// OnJoin calls f for each Node that is registered from now on, to give it pods, say.
func (k *Kubelets) OnJoin(f func(Machine)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.onJoin = f
}

// Sync brings the Nodes up to date now, and returns the running machines, oldest first.
func (k *Kubelets) Sync() []Machine {
	k.mu.Lock()
	defer k.mu.Unlock()
	machines := k.running()
	wanted := map[string]bool{}
	for _, m := range machines {
		wanted[m.Node] = k.notReady == nil || !k.notReady(m)
		if _, joined := k.ready[m.Node]; !joined {
			k.ready[m.Node] = wanted[m.Node]
			k.cluster.AddNode(m.Node, m.ProviderID, wanted[m.Node])
			if k.onJoin != nil {
				k.onJoin(m)
			}
		}
	}
	for node, ready := range k.ready {
		if ready == wanted[node] {
			continue
		}
		k.ready[node] = wanted[node]
		status := corev1.ConditionUnknown
		if wanted[node] {
			status = corev1.ConditionTrue
		}
		if k.cluster.Node(node) != nil {
			k.cluster.SetReady(node, status, time.Now())
		}
	}
	return machines
}

func (k *Kubelets) running() []Machine {
	var machines []Machine
	for _, s := range k.cloud.Instance.Servers() {
		if s.State == instance.Running {
			machines = append(machines, Machine{ID: s.ID, Name: s.Name, Type: s.Type, ProviderID: s.ProviderID(), Node: k.NodeOf(s.ID)})
		}
	}
	for _, n := range k.cloud.Kapsule.Nodes("") {
		if n.Status == kapsule.StatusReady {
			machines = append(machines, Machine{ID: n.ID, Name: n.Name, Type: n.NodeType, ProviderID: n.ProviderID, Node: k.NodeOf(n.ID)})
		}
	}
	for _, i := range k.cloud.Exoscale.Instances("") {
		if i.State == exoscale.StateRunning {
			machines = append(machines, Machine{ID: i.ID, Name: i.Name, Type: i.Type, ProviderID: i.ProviderID, Node: k.NodeOf(i.ID)})
		}
	}
	return machines
}
