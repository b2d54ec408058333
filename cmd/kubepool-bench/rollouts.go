package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const (
	rolloutNodes = 12
	// Both types have four cores, so the pods need as many nodes of one as of the other.
	oldType = "PRO2-XS"
	newType = "GP1-XS"
	// referenceType has them too, and is sold in all three zones.
	referenceType = "POP2-4C-16G"
)

// changingPool is a scenario of one pool whose type is changed under its pods.
type changingPool struct {
	ClusterID  string   `json:"cluster_id"`
	Nodes      int      `json:"nodes"`
	NodeType   string   `json:"node_type"`
	Strategy   string   `json:"strategy,omitempty"`
	MaxSurge   string   `json:"max_surge,omitempty"`
	Zones      []string `json:"zones,omitempty"`
	CanaryTime string   `json:"canary_time,omitempty"`

	// keptNodes are the old nodes that a blue-green change keeps for its soak.
	keptNodes int
}

func (changingPool) files(*provider) []string { return []string{"kubepool-rollout.tf"} }

func (s changingPool) prepare(*sim.Sim, *provider) (scenario, error) {
	s.ClusterID = kapsule.ClusterRegion + "/" + kapsule.ClusterID
	return s, nil
}

func (s changingPool) check(inventory core.Items) error {
	return expect(inventory, kapsule.KindNode, kapsule.StatusReady, s.Nodes+s.keptNodes)
}

// prepareUndo changes the type of two pools that differ only in their strategy. The row then measures the way back of each.
func prepareUndo(ctx context.Context, b *bench) (measureFunc, error) {
	rollingPool := changingPool{Nodes: rolloutNodes, NodeType: oldType, MaxSurge: "1"}
	blueGreenPool := rollingPool
	blueGreenPool.Strategy = "blue_green"

	rolling, _, err := b.openChanged(ctx, rollingPool, 0)
	if err != nil {
		return nil, err
	}
	blueGreen, blue, err := b.openChanged(ctx, blueGreenPool, rolloutNodes)
	if err != nil {
		rolling.close()
		return nil, err
	}
	return func(ctx context.Context, b *bench, s *section) error {
		var rolledBack, undone sample
		var group errgroup.Group
		group.Go(func() (err error) {
			defer rolling.close()
			rolledBack, err = rolling.measureReplacement(ctx, rollingPool)
			return err
		})
		group.Go(func() (err error) {
			defer blueGreen.close()
			undone, err = blueGreen.measureChange(ctx, blueGreenPool)
			if left := blueGreen.nodeIDs(); err == nil && !slices.Equal(left, blue) {
				err = fmt.Errorf("undoing the blue-green change left the nodes %v, want the kept ones, %v", left, blue)
			}
			return err
		})
		if err := group.Wait(); err != nil {
			return err
		}
		s.measured("roll 12 nodes with pods back, `max_surge = 1`", b.ours, samples{rolledBack})
		s.measured("undo a blue-green change of 12 nodes with pods, `max_surge = 1`", b.ours, samples{undone})
		s.atLeast("going back on 12 nodes: time node by node over that of blue-green", seconds(rolledBack)/seconds(undone), 5)
		return nil
	}, nil
}

// openChanged sets up a pool with pods and changes its type on the fast clock. It also returns the nodes from before the change.
func (b *bench) openChanged(ctx context.Context, pool changingPool, keptNodes int) (*podWorkspace, []string, error) {
	w, err := b.openWithPods(ctx, pool)
	if err != nil {
		return nil, nil, err
	}
	before := w.nodeIDs()
	pool.NodeType, pool.keptNodes = newType, keptNodes
	err = w.configure(pool)
	if err == nil {
		err = w.setUp(ctx)
	}
	if err == nil {
		err = w.checkPods(ctx, newType)
	}
	if err != nil {
		w.close()
		return nil, nil, err
	}
	return w, before, nil
}

// measureReplacement is measureChange for an apply that must keep none of the nodes.
func (w *podWorkspace) measureReplacement(ctx context.Context, pool changingPool) (sample, error) {
	before := w.nodeIDs()
	got, err := w.measureChange(ctx, pool)
	if err == nil && slices.ContainsFunc(w.nodeIDs(), func(id string) bool { return slices.Contains(before, id) }) {
		err = errors.New("the rollout kept one of the old nodes")
	}
	return got, err
}

// measureChange applies a new type in real time. The run counts only if the provider itself moved every pod, and harmed none.
func (w *podWorkspace) measureChange(ctx context.Context, pool changingPool) (sample, error) {
	if err := w.configure(pool); err != nil {
		return sample{}, err
	}
	w.slowPods()
	w.cluster.evictions.Store(0)
	got, err := w.watched(func() (sample, error) { return w.apply(ctx) }, w.startingPods)
	if err != nil {
		return got, err
	}
	if evictions := w.cluster.evictions.Load(); evictions < int64(w.replicas) {
		return got, fmt.Errorf("the provider asked for %d evictions, want at least %d:\n%s", evictions, w.replicas, got.output)
	}
	for _, node := range w.cloud.Kapsule.Workers() {
		if node.Hardware.Name != pool.NodeType {
			return got, fmt.Errorf("node %s is a %s, want a %s", node.Name, node.Hardware.Name, pool.NodeType)
		}
	}
	return got, w.checkPods(ctx, pool.NodeType)
}

func (w *podWorkspace) nodeIDs() []string {
	var ids []string
	for _, node := range w.cloud.Kapsule.Nodes("") {
		ids = append(ids, node.ID)
	}
	slices.Sort(ids)
	return ids
}
