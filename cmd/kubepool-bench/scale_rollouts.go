package main

import (
	"context"
	"fmt"
	"time"
)

// scaleRollouts compares a blue-green change of 12 nodes with one of 120. The cloud answers and ends
// each transition at once, so that the time is the work of the provider and of Kubernetes.
func scaleRollouts(ctx context.Context, b *bench, s *section) error {
	small, err := b.changeOnAFastCloud(ctx, s, rolloutNodes)
	if err != nil {
		return err
	}
	large, err := b.changeOnAFastCloud(ctx, s, 10*rolloutNodes)
	if err != nil {
		return err
	}
	const work = "blue-green change of 120 nodes"
	s.tenfold(work, small, large)
	s.atMost(work+": CPU time over that of a tenth", ratio(large, small, cpuSeconds), 10)
	return nil
}

func (b *bench) changeOnAFastCloud(ctx context.Context, s *section, nodes int) (samples, error) {
	pool := changingPool{Nodes: nodes, NodeType: oldType, Strategy: "blue_green"}
	w, err := b.openWithPods(ctx, pool)
	if err != nil {
		return nil, err
	}
	defer w.close()
	pool.NodeType, pool.keptNodes = newType, nodes
	if err := w.configure(pool); err != nil {
		return nil, err
	}
	w.cloud.SetLatency(0)
	w.cloud.SetStep(10 * time.Minute)
	got, err := w.apply(ctx)
	if err != nil {
		return nil, err
	}
	s.measured(fmt.Sprintf("blue-green change of %d nodes with pods, on a fast cloud", nodes), b.ours, samples{got})
	return samples{got}, w.checkPods(ctx, newType)
}
