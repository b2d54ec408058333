package kapsule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/sweep"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func withNeighbours(t *testing.T) *acctest.Workspace {
	w := acctest.New(t, core.Modes{DeleteNodeAtMin: core.Refuse})
	for _, neighbour := range []kapsule.PoolSpec{
		{Name: "web-2", Tags: []string{"kubepool-owner=someone", "kubepool-creating=true"}, Labels: map[string]string{"kubepool-name": "web-2"}},
		{Name: "web-a1b2c"},
		{Name: "my-web"},
	} {
		neighbour.NodeType, neighbour.Size, neighbour.MaxSize = "PRO2-XS", 1, 1
		_, err := w.Kapsule.AddPool(neighbour)
		w.Must(err)
	}
	return w
}

func describePools(w *acctest.Workspace) string {
	var lines []string
	for _, p := range w.Kapsule.Pools() {
		tags := slices.DeleteFunc(slices.Clone(p.Tags), func(tag string) bool { return strings.HasPrefix(tag, "kubepool-owner=") })
		lines = append(lines, fmt.Sprint(p.Zone, p.NodeType, p.Autoscaling, p.MinSize, p.Size, p.MaxSize, tags, p.Labels, p.Taints, p.StartupTaints))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// limits counts our nodes, which are never of the neighbours' type.
func limits(floor, ceiling int) func(*acctest.Workspace) error {
	return func(w *acctest.Workspace) error {
		ready, total := 0, 0
		for _, node := range w.Kapsule.Nodes("") {
			if strings.EqualFold(strings.ReplaceAll(node.NodeType, "_", "-"), "PRO2-XS") {
				continue
			}
			if total++; node.Status == kapsule.StatusReady {
				ready++
			}
		}
		for _, removal := range w.Kapsule.Removals() {
			if !removal.Drained {
				return fmt.Errorf("node %s went undrained", removal.NodeName)
			}
		}
		if ready < floor || total > ceiling {
			return fmt.Errorf("%d ready of %d nodes, outside %d to %d", ready, total, floor, ceiling)
		}
		return nil
	}
}

func TestSweepKapsulePool(t *testing.T) {
	const settings = "labels = { a = \"b\" }\ntaints = [{ key = \"k\", effect = \"NoSchedule\" }]\ntags = [\"t\"]"
	grown := func(w *acctest.Workspace) { w.Must(w.Kapsule.Autoscale("web", 3)) }
	scenarios := []sweep.Scenario{
		{Name: "create", After: pool("web", bounds(2, 4), settings)},
		{Name: "grow", Before: pool("web", bounds(1, 2)), After: pool("web", bounds(3, 4), settings), Limits: limits(1, 3)},
		{Name: "shrink", Before: pool("web", bounds(4, 5)), After: pool("web", bounds(1, 2)), Limits: limits(2, 4)},
		{
			Name: "rollout", Before: pool("web", bounds(1, 6)), Drift: grown, After: pool("web", bounds(1, 6), `node_type = "GP1-XS"`, settings),
			Revertible: true, Limits: limits(3, 4), Sample: 6,
		},
		{
			Name: "rollout_without_surge", Before: pool("web", "min_size = 2", "max_size = 2"),
			After:      pool("web", "min_size = 2", "max_size = 2", `rollout = { max_surge = 0, max_unavailable = 1, triggers = { a = "b" } }`),
			Revertible: true, Limits: limits(1, 3), Sample: 4,
		},
		{Name: "destroy", Before: pool("web", "size = 2"), Sample: 2},
		{Name: "destroy_draining", Before: pool("web", bounds(2, 3), "drain_on_destroy = true"), Limits: limits(0, 2)},
	}
	scenarios = append(scenarios, zoneScenarios()...)
	for i := range scenarios {
		scenarios[i].New, scenarios[i].Describe = withNeighbours, describePools
	}
	sweep.Run(t, scenarios...)
}

func zoneScenarios() []sweep.Scenario {
	spread := func(arguments ...string) string { return pool("web", append(arguments, threeZones, everywhere)...) }
	inOneZone := pool("web", everywhere, bounds(3, 6))
	soldOut := func(w *acctest.Workspace) { w.Must(w.Catalog.SetStock("fr-par-2", "PRO2-S", 0)) }
	return []sweep.Scenario{
		{Name: "zones_create", After: spread(bounds(2, 6)), Sample: 2},
		{Name: "zones_grow", Before: spread(bounds(2, 3)), After: spread(bounds(4, 6)), Limits: limits(2, 4), Sample: 1},
		{Name: "zones_shrink", Before: spread(bounds(5, 6)), After: spread(bounds(1, 3)), Limits: limits(3, 5), Sample: 1},
		{
			Name: "zones_rollout", Before: spread(bounds(3, 6)), After: pool("web", threeZones, alsoEverywhere, bounds(3, 6)),
			Revertible: true, Limits: limits(3, 4), Sample: 2,
		},
		{Name: "zones_from_one", Before: inOneZone, After: spread(bounds(3, 6)), Revertible: true, Limits: limits(3, 4), Sample: 2},
		{
			// The zone is named because, once the move has ended, an unset one means where the pool is.
			Name: "zones_move", Before: pool("web", `zone = "fr-par-1"`, everywhere, bounds(3, 6)), After: pool("web", `zone = "fr-par-2"`, everywhere, bounds(3, 6)),
			Revertible: true, Limits: limits(3, 4), Sample: 1,
		},
		{
			Name: "zones_fallback", Before: spread("size = 3"), Drift: soldOut,
			After:  pool("web", threeZones, alsoEverywhere, "size = 3", `fallback_node_types = ["PRO2-M"]`),
			Limits: limits(3, 4), Sample: 1,
		},
		{Name: "zones_destroy", Before: spread("size = 3"), Sample: 1},
	}
}
