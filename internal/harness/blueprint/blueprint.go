// Package blueprint describes clusters like real ones, runs them on a kubetest.FullCluster, and judges what a change did to their pods.
//
//	b := poolkind.ThreeZones.NewBed(t, &planes)
//	config, running := b.Build(blueprint.Reference())
//	b.Configure(config.On(poolkind.Large)).Apply()
//	running.ExpectPace()
package blueprint

import (
	"fmt"
	"slices"
	"strings"
)

// NodeMillicores is what the simulator leaves for pods on a Node of four CPUs.
const NodeMillicores = 3900

// Cluster is a pool of four-CPU Nodes, split evenly over zones, and what runs on them.
type Cluster struct {
	Nodes, Zones int
	Workloads    []Workload
}

// Kind is what makes a workload's pods.
type Kind string

// The kinds of workload.
const (
	Deployment  Kind = "Deployment"
	StatefulSet Kind = "StatefulSet"
	// Operated pods belong to a custom kind, whose operator makes them again.
	Operated  Kind = "Operated"
	Job       Kind = "Job"
	DaemonSet Kind = "DaemonSet"
)

// Rule is a hard limit on where a workload's pods may run in relation to each other.
type Rule string

// The spreads have a maxSkew of 1 and the default policies.
const (
	SpreadOverZones Rule = "spread over zones"
	SpreadOverNodes Rule = "spread over Nodes"
	OnePerZone      Rule = "anti-affinity by zone"
	OnePerNode      Rule = "anti-affinity by Node"
	HostPort        Rule = "a host port"
	// HonorsTaints follows a spread, and leaves cordoned Nodes out of it.
	HonorsTaints Rule = "nodeTaintsPolicy: Honor"
)

// Volume is the CSI volume that each of a workload's pods has.
type Volume string

const (
	// ZonalVolume is ReadWriteOnce and stays in one zone. It is for a StatefulSet, which always has one, or for a single replica.
	ZonalVolume Volume = "a zonal volume"
	// EphemeralVolume is made and deleted with its pod.
	EphemeralVolume Volume = "an ephemeral volume"
)

// Budget is a PodDisruptionBudget. Set one of its fields. The zero value is no budget.
type Budget struct{ MaxUnavailable, MinAvailable int }

// Workload is one part of a Cluster. Only Name, Kind, Millicores and, except for a DaemonSet, Replicas are required.
type Workload struct {
	Name     string
	Kind     Kind
	Replicas int
	// Millicores is the CPU that each pod requests.
	Millicores int
	Budget     Budget
	Rules      []Rule
	// Beside names a workload that must have a pod on each Node where this one has.
	Beside   string
	Volume   Volume
	Priority int
	// LocalTraffic adds a LoadBalancer Service with externalTrafficPolicy Local.
	LocalTraffic bool
	// Recreate gives a Deployment that strategy.
	Recreate bool
	// Broken is how many of a Deployment's replicas belong to a stalled update, and crash on any Node.
	Broken int
	// Finished has a Job complete before the test begins. Otherwise its pods run until the test completes it.
	Finished bool
}

// With returns the same cluster with more workloads.
func (c Cluster) With(workloads ...Workload) Cluster {
	c.Workloads = slices.Concat(c.Workloads, workloads)
	return c
}

// Without returns the same cluster without the named workloads.
func (c Cluster) Without(names ...string) Cluster {
	c.Workloads = slices.DeleteFunc(slices.Clone(c.Workloads), func(w Workload) bool { return slices.Contains(names, w.Name) })
	return c
}

// InOneZone returns the part of the cluster that needs no more than one zone, and so runs on every kind of pool.
func (c Cluster) InOneZone() Cluster {
	c.Zones = 1
	c.Workloads = slices.DeleteFunc(slices.Clone(c.Workloads), func(w Workload) bool { return w.has(SpreadOverZones) || w.has(OnePerZone) })
	return c
}

// Pods counts the pods that take up room.
func (c Cluster) Pods() (count int) {
	for _, w := range c.Workloads {
		count += w.pods(c.Nodes)
	}
	return count
}

// Fullness is the percentage of the Nodes' CPU that the pods request.
func (c Cluster) Fullness() int {
	requested := 0
	for _, w := range c.Workloads {
		requested += w.pods(c.Nodes) * w.Millicores
	}
	return 100 * requested / (c.Nodes * NodeMillicores)
}

// String describes the cluster in full, with a line for each workload.
func (c Cluster) String() string {
	zones := "1 zone"
	if c.Zones > 1 {
		zones = fmt.Sprintf("%d zones", c.Zones)
	}
	lines := []string{fmt.Sprintf("%d Nodes in %s, %d%% full with %d pods", c.Nodes, zones, c.Fullness(), c.Pods())}
	for _, w := range c.Workloads {
		line := fmt.Sprintf("  %-12s %-11s %2d x %3dm  %s", w.Name, w.Kind, w.pods(c.Nodes), w.Millicores, strings.Join(w.traits(), ", "))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return strings.Join(lines, "\n")
}

func (w Workload) traits() []string {
	var traits []string
	add := func(holds bool, trait string) {
		if holds {
			traits = append(traits, trait)
		}
	}
	add(w.Budget.MaxUnavailable > 0, fmt.Sprintf("a budget of %d down", w.Budget.MaxUnavailable))
	add(w.Budget.MinAvailable > 0, fmt.Sprintf("a budget of %d up", w.Budget.MinAvailable))
	for _, rule := range w.Rules {
		traits = append(traits, string(rule))
	}
	add(w.Beside != "", "beside "+w.Beside)
	add(w.Volume != "", string(w.Volume))
	add(w.Priority != 0, fmt.Sprintf("priority %d", w.Priority))
	add(w.LocalTraffic, "local traffic")
	add(w.Recreate, "Recreate")
	add(w.Broken > 0, fmt.Sprintf("%d already crashing", w.Broken))
	add(w.Finished, "finished")
	return traits
}

func (w Workload) has(rule Rule) bool { return slices.Contains(w.Rules, rule) }

func (w Workload) hasZonalVolume() bool { return w.Volume == ZonalVolume || w.Kind == StatefulSet }

// isConstrained reports whether a Node with room may still be closed to one of its pods.
func (w Workload) isConstrained() bool {
	return len(w.Rules) > 0 || w.Beside != "" || w.hasZonalVolume() || w.Kind == DaemonSet
}

// pods counts those that take up room in a cluster of so many Nodes.
func (w Workload) pods(nodes int) int {
	switch {
	case w.Kind == DaemonSet:
		return nodes
	case w.Finished:
		return 0
	default:
		return w.Replicas
	}
}
