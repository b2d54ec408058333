package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// referenceOf returns so many copies of the reference cluster's workloads, each on 12 nodes. They share the DaemonSets.
func referenceOf(copies int) blueprint.Cluster {
	original := blueprint.Reference()
	cluster := original
	cluster.Nodes = rolloutNodes * copies
	for number := 1; number < copies; number++ {
		for _, w := range original.Workloads {
			if w.Kind != blueprint.DaemonSet {
				w.Name = fmt.Sprint(w.Name, "-", number)
				cluster = cluster.With(w)
			}
		}
	}
	return cluster
}

// openReference returns once the pool exists and its workloads run. The caller closes the workspace.
func (b *bench) openReference(ctx context.Context, copies int, canaryTime string) (*podWorkspace, changingPool, *blueprint.Running, error) {
	cluster := referenceOf(copies)
	pool := changingPool{Nodes: cluster.Nodes, NodeType: oldType, Zones: []string{"fr-par-1", "fr-par-2", "fr-par-3"}, CanaryTime: canaryTime}
	var running *blueprint.Running
	w, err := b.openWith(ctx, pool, func(w *podWorkspace) error {
		running = cluster.Deploy(kubetest.ExitOnError{}, w.plane.Attach(kubetest.ExitOnError{}))
		return nil
	})
	pool.NodeType = referenceType
	return w, pool, running, err
}

// changeReference counts only a run that replaces every node, and keeps each workload's pace.
func (w *podWorkspace) changeReference(ctx context.Context, pool changingPool, running *blueprint.Running) (sample, error) {
	if err := w.configure(pool); err != nil {
		return sample{}, err
	}
	before := w.nodeIDs()
	w.cluster.requests.Store(0)
	got, err := w.watched(func() (sample, error) { return w.apply(ctx) }, w.startingPods)
	got.kubernetesRequests = int(w.cluster.requests.Load())
	if faults := running.Report().BelowPace(); err == nil && len(faults) > 0 {
		err = fmt.Errorf("the pace was broken: %s", strings.Join(faults, "; "))
	}
	if err == nil && slices.ContainsFunc(w.nodeIDs(), func(id string) bool { return slices.Contains(before, id) }) {
		err = fmt.Errorf("the rollout kept an old node:\n%s", got.output)
	}
	return got, err
}

// prepareReference measures one run whatever -long-runs says, because each needs a control plane of its own.
func prepareReference(ctx context.Context, b *bench) (measureFunc, error) {
	canaryTime := time.Duration(float64(scaling.DefaultPolicy().CanaryTime) / b.speed)
	w, pool, running, err := b.openReference(ctx, 1, canaryTime.String())
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, b *bench, s *section) error {
		defer w.close()
		w.slowPods()
		got, err := w.changeReference(ctx, pool, running)
		if err != nil {
			return err
		}
		const work = "new type for the reference cluster"
		// A pool is in transition before its new nodes are listed, and while it is deleted.
		transitions := got.timeline.inTransition(kapsule.StatusReady, kapsule.KindPool, kapsule.KindNode, kindPod)
		path := transitions.Seconds()/b.speed + canaryTime.Seconds()
		s.measured(work, b.ours, samples{got})
		s.note(work+": its transitions, pod starts and one canary_time, seconds", path)
		s.atMost(work+": time over that", seconds(got)/path, 1.15)
		return nil
	}, nil
}

// scaleRollouts compares the reference cluster with ten times its nodes and pods. The cloud answers and
// ends each transition at once, so that what is measured is the work of the provider and of Kubernetes.
func scaleRollouts(ctx context.Context, b *bench, s *section) error {
	var runs []samples
	for _, copies := range []int{1, 10} {
		w, pool, running, err := b.openReference(ctx, copies, "0s")
		if err != nil {
			return err
		}
		w.cloud.SetLatency(0)
		w.cloud.SetStep(10 * time.Minute)
		got, err := w.changeReference(ctx, pool, running)
		w.close()
		if err != nil {
			return err
		}
		runs = append(runs, samples{got})
		s.measured(fmt.Sprintf("new type for %d nodes of the reference cluster, on a fast cloud", pool.Nodes), b.ours, samples{got})
	}
	const work = "new type for 120 nodes"
	s.growsLinearly(work, runs[0], runs[1])
	s.atMost(work+": CPU time over that of a tenth", ratio(runs[1], runs[0], cpuSeconds), 10)
	s.atMost(work+": requests to Kubernetes over those of a tenth", ratio(runs[1], runs[0], kubernetesRequests), 10)
	return nil
}
